"""When and where the HTTP port opens, and its TLS. Nothing here binds beyond loopback."""

import asyncio
import json
import socket
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection

import psutil
import pytest
import trustme

from fanfold_server.api.auth.security import load_security
from fanfold_server.api.http import listener
from fanfold_server.cli.processes import run_processes
from fanfold_server.infra import setting_files
from fanfold_server.infra.addresses import host_and_port
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from tests.api.auth.credentials import AUTH, Certificates
from tests.api.http.wire import FEEDS, connected, request
from tests.support.processes import serving
from tests.support.waiting import eventually


def listening_ports(process):
    return {it.laddr.port for it in process.net_connections() if it.status == "LISTEN"}


def test_an_address_beyond_loopback_needs_auth_as_for_grpc():
    def warning(**settings):
        return load_security(Settings(http_listen="0.0.0.0:0", **settings)).warning

    with pytest.raises(SetupError, match=r"0\.0\.0\.0:0 is not a loopback address"):
        warning()
    assert "no auth" in warning(insecure=True)
    assert "no TLS" in warning(**AUTH)


async def test_a_port_that_is_taken_is_explained(site):
    site.http_encoding = ""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(SetupError, match=f"cannot listen for HTTP on {address}"):
            await site.start(http_listen=address)


def test_with_http_off_no_port_is_open_and_none_of_its_code_is_loaded(served):
    server = psutil.Process(served.process.pid)

    assert listening_ports(server) == {host_and_port(served.address)[1]}
    assert not any(
        "httptools" in it.path or "protobuf_ext" in it.path for it in server.memory_maps()
    )


async def is_answered(api, trusting, client=None):
    context = ssl.create_default_context(cafile=trusting) if trusting else None
    if client:
        context.load_cert_chain(*client.values())
    try:
        async with connected(api, ssl=context) as connection:
            return (await connection.ask(request())).status == 200
    except (OSError, EOFError):
        return False


async def test_tls_and_mutual_tls_use_the_same_files_and_follow_them(site, tmp_path, monkeypatch):
    monkeypatch.setattr(setting_files, "RECHECK_SECONDS", 0)
    old, new, live = (Certificates(trustme.CA(), tmp_path / it) for it in ("old", "new", "live"))
    files = live.server() | {"tls_client_ca_file": live.ca}

    def install(certificates):
        for name, path in (certificates.server() | {"tls_client_ca_file": certificates.ca}).items():
            files[name].write_bytes(path.read_bytes())

    install(old)
    api = await site.start(**files)
    assert await is_answered(api, old.ca, old.client())
    for trusting, client in (None, None), (old.ca, None), (old.ca, new.client()):
        assert not await is_answered(api, trusting, client)

    files["tls_cert_file"].write_bytes(new.server()["tls_cert_file"].read_bytes())
    assert await is_answered(api, old.ca, old.client())
    install(new)

    assert await is_answered(api, new.ca, new.client())
    assert not await is_answered(api, new.ca, old.client())


async def test_an_idle_tls_connection_does_not_hold_up_a_stop(site, tmp_path, caplog):
    certificates = Certificates(trustme.CA(), tmp_path)
    context = ssl.create_default_context(cafile=certificates.ca)

    async with site.serving(**certificates.server()) as api:
        # A blocking client, which reads nothing while it is idle.
        idle = HTTPSConnection(api.parts.http_address, context=context)
        await asyncio.to_thread(idle.request, "GET", "/health")
        assert (await asyncio.to_thread(idle.getresponse)).read()

    idle.close()
    assert "graceful shutdown exceeded" not in caplog.text


@pytest.mark.parametrize(
    "sent",
    [b"", request(), request(connection="close"), request()[:-1]],
    ids=["silent", "idle", "its last call", "refused"],
)
async def test_nor_does_one_that_the_server_has_closed(site, tmp_path, caplog, monkeypatch, sent):
    monkeypatch.setattr(listener, "_IDLE_SECONDS", 0.2)
    certificates = Certificates(trustme.CA(), tmp_path)
    context = ssl.create_default_context(cafile=certificates.ca)

    def read_to_the_end_and_stay(address):
        plain = socket.create_connection(host_and_port(address))
        caller = context.wrap_socket(plain, server_hostname="127.0.0.1")
        caller.sendall(sent)
        while caller.recv(4_096):
            pass
        return caller

    async with site.serving(**certificates.server(), http_request_seconds=0.2) as api:
        caller = await asyncio.to_thread(read_to_the_end_and_stay, api.parts.http_address)

    caller.close()
    assert "graceful shutdown exceeded" not in caplog.text


@pytest.mark.parametrize("connection", ["keep-alive", "close"])
async def test_a_stop_lets_a_large_reply_over_tls_reach_a_slow_reader(site, tmp_path, connection):
    certificates = Certificates(trustme.CA(), tmp_path)
    context = ssl.create_default_context(cafile=certificates.ca)
    plain = await site.start()
    post = {"create_post": {"author_id": "author", "text": "\x01" * 16_000}}
    for _ in range(4):
        await plain.call("BatchWrite", requests=[post] * 25)
    serving = site.serving(**certificates.server())
    address = (await serving.__aenter__()).parts.http_address

    with closing(HTTPSConnection(address, context=context)) as slow:
        asked = f"{FEEDS}/GetProfileFeed", '{"authorId": "author", "pageSize": 100}'
        headers = {"content-type": "application/json", "connection": connection}
        await asyncio.to_thread(slow.request, "POST", *asked, headers)
        reply = await asyncio.to_thread(slow.getresponse)
        stopping = asyncio.create_task(serving.__aexit__(None, None, None))
        _, port = host_and_port(address)
        await eventually(lambda: port not in listening_ports(psutil.Process()))

        assert len(json.loads(await asyncio.to_thread(reply.read))["items"]) == 100
    await stopping


async def test_several_processes_cannot_have_one_port_for_both_protocols():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    with pytest.raises(SetupError, match="different ports"):
        async with run_processes(Settings(listen=address, http_listen=address, processes=2)):
            pass


@pytest.mark.extended
def test_several_processes_share_the_port(tmp_path):
    with serving(tmp_path, "--http-listen", "127.0.0.1:0", "--processes", "2") as served:
        url = served.process.stdout.readline().split()[-1]
        _, port = host_and_port(url)
        listeners = [
            child
            for child in psutil.Process(served.process.pid).children()
            if any(it.laddr.port == port for it in child.net_connections("tcp"))
        ]
        curl = ["curl", "-fsS", "--json", '{"userId": "reader"}', f"{url}{FEEDS}/GetHomeFeed"]

        assert len(listeners) == 2
        assert b"refreshToken" in subprocess.check_output(curl)
