"""Which addresses need auth. Nothing here binds one that is not loopback."""

import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from fanfold_server.api.auth.security import load_security
from fanfold_server.cli.main import app
from fanfold_server.infra.embedded import services
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry import logs
from tests.api.auth.credentials import AUTH, JWT_SECRET, KEYS


@pytest.mark.parametrize(
    "host", ["localhost", "LocalHost", "127.0.0.1", "127.9.8.7", "[::1]", "[::ffff:127.0.0.1]"]
)
def test_a_loopback_address_needs_nothing(host):
    for auth in ({}, AUTH):
        assert load_security(Settings(listen=f"{host}:0", **auth)).warning is None


@pytest.mark.parametrize(
    "host",
    [
        *("0.0.0.0", "[::]", "192.0.2.1", "[::ffff:0.0.0.0]", "[::ffff:192.0.2.1]", "::1", "0"),
        *("feeds.test", "localhost.test", "127.0.0.1.test", "[localhost]", "0177.0.0.1"),
    ],
)
def test_any_other_address_is_refused_with_no_auth(host):
    with pytest.raises(SetupError, match="--insecure"):
        load_security(Settings(listen=f"{host}:0"))


def test_tls_is_not_auth_and_credentials_without_it_earn_a_warning(certificates):
    def warning(**settings):
        return load_security(Settings(listen="0.0.0.0:0", **settings)).warning

    tls = certificates.server()
    with pytest.raises(SetupError, match="--insecure"):
        warning(**tls)
    assert "no auth" in warning(insecure=True)
    assert "no TLS" in warning(read_keys=KEYS["read"])
    assert "no TLS" in warning(jwt_secrets=JWT_SECRET)
    assert warning(**tls, **AUTH) is None
    assert warning(**tls, tls_client_ca_file=certificates.ca) is None


@pytest.mark.parametrize("command", ["serve", "demo"])
def test_a_command_refuses_before_it_starts_postgres(command, monkeypatch):
    def stop_here(_):
        raise SetupError("reached Postgres")

    monkeypatch.setattr(services, "embedded_services", stop_here)
    monkeypatch.setattr(logs, "configure_logs", lambda _: None)
    arguments = [command, "--listen", "0.0.0.0:0"]

    assert "--insecure" in str(CliRunner().invoke(app, arguments).exception)
    for flags, variables in [(["--insecure"], {}), ([], {"FANFOLD_INSECURE": "true"})]:
        with capture_logs() as logged:
            allowed = CliRunner().invoke(app, arguments + flags, env=variables)
        assert str(allowed.exception) == "reached Postgres"
        assert "no auth" in logged[0]["event"]
