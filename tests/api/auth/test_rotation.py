"""JWT keys change under a running server."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from fanfold import AsyncClient, FanfoldError
from fanfold_server.api.auth import published_keys
from fanfold_server.api.auth.security import load_security
from fanfold_server.app.server import run_server
from fanfold_server.infra import setting_files
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from tests.api.auth.credentials import token_for
from tests.api.auth.test_user_tokens import jwk, jwks, pem, verifier
from tests.support.waiting import eventually, until

KEYS = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("old", "new")}
OLD, NEW = (token_for("reader", key, "ES256", {"kid": name}) for name, key in KEYS.items())
STRANGERS = [token_for("reader", KEYS["new"], "ES256", {"kid": str(n)}) for n in range(50)]
INVALID, NOT_YET = "CREDENTIAL_INVALID", "JWT_KEYS_UNAVAILABLE"


def published(*names, also=()):
    return jwks(*(jwk("ES256", KEYS[name].public_key(), kid=name) for name in names), *also)


@pytest.fixture
def provider():
    """Answers with `reply`, and counts its `fetches`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.reply
            server.fetches += 1
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()
            self.wfile.write(published("new") if self.path == "/moved" else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply, server.fetches = (200, published("old")), 0
        server.url = f"http://127.0.0.1:{server.server_port}/jwks.json"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


async def outcome(server, token, max_attempts=1):
    async with AsyncClient(server.address, token=token, max_attempts=max_attempts) as client:
        try:
            await client.get_home_feed("reader")
        except FanfoldError as error:
            return error.reason
    return "OK"


def test_a_replaced_file_brings_new_keys_and_ends_removed_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(setting_files, "RECHECK_SECONDS", 0)
    (path := tmp_path / "keys").write_bytes(published("old"))
    verify = verifier(jwt_keys_file=path)
    both_as_pem = pem(KEYS["old"]) + pem(KEYS["new"])

    for content, accepted in [
        (published("old"), [OLD]),
        (published("old", "new")[:-9], [OLD]),
        (b"", [OLD]),
        (None, [OLD]),
        (published("old", "new"), [OLD, NEW]),
        (both_as_pem[:-40], [OLD, NEW]),
        (published("new", also=[{"kty": "of the future"}]), [NEW]),
        (both_as_pem, [OLD, NEW]),
        (published(), []),
    ]:
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content)
        assert [token for token in (OLD, NEW) if verify(token) == "reader"] == accepted, content


def test_unknown_key_ids_do_not_make_the_file_be_read(tmp_path, monkeypatch):
    (path := tmp_path / "keys").write_bytes(published("old"))
    verify, reads, read = verifier(jwt_keys_file=path), [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda it: reads.append(it) or read(it))
    with monkeypatch.context() as patched:
        patched.setattr(setting_files, "RECHECK_SECONDS", 3600)
        assert set(map(verify, STRANGERS)) == {INVALID} and not reads

    path.write_bytes(published("new"))

    until(lambda: verify(NEW) == "reader")
    assert reads == [path]


async def test_a_providers_new_key_works_at_once_and_strangers_cause_no_more_fetches(
    site, provider, monkeypatch
):
    monkeypatch.setattr(published_keys, "REST_SECONDS", 3600)
    async with run_server(site.settings(jwt_keys_url=provider.url)) as server:
        assert await outcome(server, OLD) == "OK"
        provider.reply = 200, published("new")

        assert await outcome(server, NEW, max_attempts=10) == "OK"

        refused = await asyncio.gather(*(outcome(server, it) for it in [OLD, *STRANGERS]))
        assert set(refused) == {NOT_YET} and provider.fetches == 2


async def test_a_key_id_is_called_invalid_only_after_a_good_fetch_that_began_since(
    site, provider, monkeypatch
):
    """An app signs its user out on UNAUTHENTICATED."""
    monkeypatch.setattr(published_keys, "REST_SECONDS", 0.2)
    async with run_server(site.settings(jwt_keys_url=provider.url)) as server:
        assert await outcome(server, STRANGERS[0], max_attempts=10) == INVALID
        provider.reply, before = (503, b""), provider.fetches

        assert await outcome(server, NEW) == NOT_YET
        await eventually(lambda: provider.fetches > before)
        assert await outcome(server, NEW) == NOT_YET

        provider.reply = 200, published("new")
        assert await outcome(server, NEW, max_attempts=10) == "OK"
        assert await outcome(server, OLD, max_attempts=10) == INVALID


async def test_a_failed_fetch_keeps_the_keys_and_a_good_one_removes_them_unasked(
    site, provider, monkeypatch
):
    monkeypatch.setattr(published_keys, "REST_SECONDS", 0.01)
    monkeypatch.setattr(published_keys, "REFRESH_SECONDS", 0.01)

    async def answer_with(*reply):
        provider.reply, before = reply, provider.fetches
        await eventually(lambda: provider.fetches > before + 2)

    provider.reply = 503, b""
    async with run_server(site.settings(jwt_keys_url=provider.url)) as server:
        assert await outcome(server, OLD) == NOT_YET
        for reply in [
            (200, published("old")),
            (500, published("new")),
            (302, published("new")),
            (200, published("new")[:-9]),
            (200, b'{"error": "busy"}'),
        ]:
            await answer_with(*reply)
            assert await outcome(server, OLD) == "OK", reply

        await answer_with(200, published("new"))

        assert await outcome(server, OLD) in (INVALID, NOT_YET)
        assert await outcome(server, NEW) == "OK"


@pytest.mark.parametrize("url", ["http://login.example/jwks", "http://127.0.0.1.example:80/"])
def test_keys_are_not_fetched_over_a_network_in_the_clear(url):
    with pytest.raises(SetupError, match="jwt_keys_url must be an https URL"):
        load_security(Settings(jwt_keys_url=url))
