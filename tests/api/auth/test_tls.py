import asyncio
from contextlib import asynccontextmanager

import pytest
import trustme

from fanfold import AsyncClient, Client, FanfoldError
from fanfold_server.api.auth.security import load_security
from fanfold_server.app.server import run_server
from fanfold_server.infra import setting_files
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from tests.api.auth.credentials import AUTH, KEYS, Certificates


@pytest.fixture
def strangers(tmp_path):
    return Certificates(trustme.CA(), tmp_path / "strangers")


@asynccontextmanager
async def outcomes(site, **settings):
    """Yields a function from a client's options to the status that both kinds of client get."""

    async def status(call):
        try:
            await call
        except FanfoldError as error:
            return error.code.name
        return "OK"

    async def outcome(copies=1, **options):
        address = ",".join([server.address] * copies)
        async with AsyncClient(address, max_attempts=1, **options) as client:
            code = await status(client.get_status())
        with Client(address, max_attempts=1, **options) as client:
            assert await status(asyncio.to_thread(client.get_status)) == code
        return code

    async with run_server(site.settings(**settings)) as server:
        yield outcome


async def test_a_tls_server_answers_only_clients_that_trust_it(site, certificates, strangers):
    async with outcomes(site, **certificates.server()) as outcome:
        assert await outcome(server_ca_file=certificates.ca) == "OK"
        assert await outcome(server_ca_file=certificates.ca, copies=2) == "OK"
        assert await outcome(server_ca_file=strangers.ca) == "UNAVAILABLE"
        assert await outcome(use_tls=True) == "UNAVAILABLE"
        assert await outcome() == "UNAVAILABLE"


async def test_a_certificate_must_hold_the_expected_name(site, certificates):
    async with outcomes(site, **certificates.server("feeds.test")) as outcome:
        trusting = {"server_ca_file": certificates.ca}
        assert await outcome(**trusting) == "UNAVAILABLE"
        assert await outcome(**trusting, server_name="feeds.test", copies=2) == "OK"


async def test_with_mutual_tls_alone_a_certificate_grants_everything(site, certificates, strangers):
    trusting = {"server_ca_file": certificates.ca}
    async with outcomes(
        site, **certificates.server(), tls_client_ca_file=certificates.ca
    ) as outcome:
        assert await outcome(**trusting, **certificates.client()) == "OK"
        assert await outcome(**trusting, **strangers.client()) == "UNAVAILABLE"
        assert await outcome(**trusting) == "UNAVAILABLE"


async def test_with_mutual_tls_and_keys_a_call_needs_both(site, certificates, monkeypatch):
    settings = AUTH | certificates.server() | {"tls_client_ca_file": certificates.ca}
    async with outcomes(site, **settings) as outcome:
        monkeypatch.setenv("FANFOLD_SERVER_CA_FILE", str(certificates.ca))
        monkeypatch.setenv("FANFOLD_TOKEN", KEYS["admin"] + "\n")
        assert await outcome() == "UNAVAILABLE"

        for name, path in certificates.client().items():
            monkeypatch.setenv(f"FANFOLD_{name.upper()}", str(path))
        assert await outcome() == "OK"
        assert await outcome(token="") == "UNAUTHENTICATED"

        monkeypatch.setenv("FANFOLD_USE_TLS", "false")
        assert await outcome() == "UNAVAILABLE"
        assert await outcome(server_ca_file=certificates.ca) == "OK"


async def test_certificates_are_replaced_with_no_restart_once_they_are_whole(
    site, certificates, strangers, monkeypatch
):
    monkeypatch.setattr(setting_files, "RECHECK_SECONDS", 0)
    settings = certificates.server() | {"tls_client_ca_file": certificates.ca}
    renewed = strangers.server() | {"tls_client_ca_file": strangers.ca}
    old_ca = certificates.ca.with_name("old.pem")
    old_ca.write_bytes(certificates.ca.read_bytes())
    old, new = certificates.client(), strangers.client()
    async with outcomes(site, **settings) as outcome:
        # The new certificate, and not yet its key.
        settings["tls_cert_file"].write_bytes(renewed["tls_cert_file"].read_bytes())
        assert await outcome(server_ca_file=old_ca, **old) == "OK"

        for name, path in settings.items():
            path.write_bytes(renewed[name].read_bytes())

        assert await outcome(server_ca_file=strangers.ca, **new) == "OK"
        assert await outcome(server_ca_file=strangers.ca, **old) == "UNAVAILABLE"
        assert await outcome(server_ca_file=strangers.ca) == "UNAVAILABLE"
        assert await outcome(server_ca_file=old_ca, **new) == "UNAVAILABLE"


async def test_a_client_takes_up_renewed_certificates(site, certificates, strangers):
    options = strangers.client() | {"server_ca_file": certificates.ca}
    settings = site.settings(**certificates.server(), tls_client_ca_file=certificates.ca)
    async with run_server(settings) as server, AsyncClient(server.address, **options) as client:
        with Client(server.address, **options) as blocking:
            for name, renewed in certificates.client().items():
                # At first with a stranger's certificate, and then with a key that is not its own.
                with pytest.raises(FanfoldError):
                    await client.get_status(timeout=0.09)
                options[name].write_bytes(renewed.read_bytes())

            assert await client.get_status() and await asyncio.to_thread(blocking.get_status)


def test_a_servers_bad_files_are_explained(certificates, strangers, tmp_path):
    good = certificates.server()
    cert, key = good.values()
    for change, problem in [
        ({"tls_key_file": None}, "needs both"),
        (dict.fromkeys(good) | {"tls_client_ca_file": cert}, "needs both"),
        ({"tls_cert_file": tmp_path / "absent"}, "cannot read tls_cert_file: No such file"),
        ({"tls_key_file": tmp_path}, "cannot read tls_key_file: Is a directory"),
        ({"tls_cert_file": key}, "tls_cert_file holds no PEM certificate"),
        ({"tls_key_file": cert}, "tls_key_file holds no PEM private key"),
        ({"tls_client_ca_file": key}, "tls_client_ca_file holds no PEM certificate"),
        ({"tls_key_file": strangers.server()["tls_key_file"]}, "is not the key of"),
    ]:
        with pytest.raises(SetupError, match=problem):
            load_security(Settings(**good | change))


def test_a_clients_bad_options_are_explained(certificates, strangers, tmp_path):
    cert, key = certificates.client().values()
    for options, problem in [
        ({"server_ca_file": tmp_path / "absent"}, "cannot read server_ca_file"),
        ({"server_ca_file": key}, "no PEM certificate"),
        ({"client_cert_file": cert}, "needs both"),
        (strangers.client() | {"client_key_file": key}, "its unencrypted key"),
        ({"token": "two\nlines"}, "^token must be printable ASCII, with no space$"),
    ]:
        with pytest.raises(ValueError, match=problem):
            Client(**options)
