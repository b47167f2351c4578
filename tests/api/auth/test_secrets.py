import secrets
import subprocess

import pytest

from fanfold import Client, FanfoldError
from fanfold_server.api.auth.security import load_security
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import load_settings
from tests.api.auth.credentials import AUTH, KEYS, token_for
from tests.support.processes import FANFOLD, environment, running

SHORT = secrets.token_hex(8)


def test_keys_come_from_toml_or_a_variable_and_no_repr_shows_them(tmp_path, monkeypatch):
    keys = list(KEYS.values())
    (tmp_path / "fanfold.toml").write_text(f"read_keys = {keys}\ntoken = '{keys[0]}'")
    monkeypatch.setenv("FANFOLD_WRITE_KEYS", ", ".join(keys) + ",")

    settings = load_settings(tmp_path / "fanfold.toml")

    for loaded in (settings.read_keys, settings.write_keys):
        assert [key.get_secret_value() for key in loaded] == keys
    shown = repr([settings, load_security(settings), Client(token=keys[0])])
    assert not any(key in shown for key in keys)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("read_keys = ['SECRET']", "read_keys: key 1"),
        ("write_keys = 'SECRET SECRET SECRET'", "write_keys: key 1"),
        ("admin_keys = ','", "admin_keys: key 1"),
        ("admin_keys = { SECRET = 'SECRET' }", "admin_keys"),
        ("admin_keys = SECRET", "line 1"),
        ("admin_key = 'SECRET'", "admin_key"),
        ("jwt_secrets = 'SECRET'", "jwt_secrets"),
        ("jwt_keys_file = 'SECRET'", "jwt_keys_file"),
        ("jwt_issuer = 'login'", "need jwt_secrets"),
    ],
)
def test_a_bad_secret_is_named_and_not_shown(tmp_path, text, named):
    (tmp_path / "fanfold.toml").write_text(text.replace("SECRET", SHORT))

    with pytest.raises(SetupError, match=named) as failed:
        load_security(load_settings(tmp_path / "fanfold.toml"))

    assert SHORT not in str(failed.value)


@pytest.mark.extended
async def test_no_secret_reaches_a_real_servers_output_or_its_callers(site, certificates):
    password, tls = secrets.token_hex(16), certificates.server()
    env = environment(
        postgres_url=site.urls["postgres_url"].replace("@", f":{password}@", 1),
        redis_url=site.urls["redis_url"].replace("://", f"://default:{password}@", 1),
        listen="127.0.0.1:0",
        **AUTH,
        **tls,
    )
    tokens = [*KEYS.values(), SHORT, token_for("reader"), token_for("reader", exp=1)]
    replies = []

    with running(FANFOLD, "serve", env=env, stderr=subprocess.STDOUT) as (server, output):
        # So that the calls that are let in fail inside the server, and are logged.
        await site.sql.execute("ALTER TABLE fanfold.posts RENAME TO elsewhere")
        for token in tokens:
            client = Client(output.split()[-1], token=token, server_ca_file=certificates.ca)
            with client, pytest.raises(FanfoldError) as failed:
                client.create_post("reader", "text")
            replies.append(failed.value)
        server.terminate()
        output += server.stdout.read()

    assert "a call failed" in output
    assert {reply.message for reply in replies if reply.reason == "INTERNAL"} == {
        "internal error; see the server's log"
    }
    key_line = tls["tls_key_file"].read_text().splitlines()[1]
    for secret in (password, key_line, *AUTH.values(), *tokens):
        assert secret not in output + repr(replies)
