import hashlib
import io
import json
import os
import shutil
import socket
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from signal import SIGKILL

import pytest
import rattler
from structlog.testing import capture_logs

from fanfold_server.infra.embedded.binaries import ensure_binaries, fetch_once
from fanfold_server.infra.embedded.folders import require_only_root_can_replace
from fanfold_server.infra.errors import SetupError
from tests.infra.embedded.helpers import python_process

FETCH = """
import pathlib, sys
from fanfold_server.infra.embedded.binaries import fetch_once
fetch_once(pathlib.Path(sys.argv[1]), sys.argv[2])
"""


def write_package(folder, name, version):
    """A conda package with one file, which is named after it and holds its version."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": []}
    paths = {"paths_version": 1, "paths": [{"_path": name, "path_type": "hardlink"}]}
    files = {name: version, "info/index.json": json.dumps(index)}
    files["info/paths.json"] = json.dumps(paths)
    archive = folder / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.name, {**index, "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}


class ChannelHandler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith(".tar.bz2"):
            self.server.downloads.append(self.path)
            self.server.download_began.set()
            self.server.may_send.wait(30)
        super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def channel(tmp_path):
    offered = [("postgresql", "18.1"), ("postgresql", "19.0"), ("redis-server", "8.2")]
    for subdir, packages in {"noarch": [], str(rattler.Subdir.current()): offered}.items():
        folder = tmp_path / "channel" / subdir
        folder.mkdir(parents=True)
        records = dict(write_package(folder, *package) for package in packages)
        index = {"info": {"subdir": subdir}, "packages": records}
        (folder / "repodata.json").write_text(json.dumps(index))
    handler = partial(ChannelHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/channel"
        server.downloads = []
        server.download_began, server.may_send = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.may_send.set()
        server.shutdown()


def test_the_real_programs_are_fetched():
    folder = ensure_binaries(None, ["initdb", "postgres", "redis-server"])
    assert shutil.which(folder / "redis-cli")


def test_fetches_at_the_same_time_share_one_announced_download(channel, tmp_path):
    with capture_logs() as logs, ThreadPoolExecutor() as pool:
        fetches = [pool.submit(fetch_once, tmp_path / "cache", channel.url) for _ in range(2)]
        assert channel.download_began.wait(30)
        channel.may_send.set()
        [prefix] = {fetch.result() for fetch in fetches}
    assert (prefix / "postgresql").read_text() == "18.1"
    assert len(channel.downloads) == 2
    assert sum(entry["event"].startswith("downloading") for entry in logs) == 1

    channel.shutdown()
    channel.server_close()
    assert fetch_once(tmp_path / "cache", channel.url) == prefix


def test_a_fetch_that_was_killed_halfway_starts_again(channel, tmp_path):
    with python_process(FETCH, tmp_path / "cache", channel.url) as fetch:
        assert channel.download_began.wait(30)
        os.killpg(fetch.pid, SIGKILL)
    channel.may_send.set()
    assert (fetch_once(tmp_path / "cache", channel.url) / "redis-server").read_text() == "8.2"


def test_a_network_failure_names_the_alternatives(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/channel"
        with pytest.raises(SetupError, match=r"(?s)cannot download.*--bin-dir.*FANFOLD_REDIS_URL"):
            fetch_once(tmp_path / "cache", url)


def test_programs_missing_from_a_bin_dir_are_named(tmp_path):
    (tmp_path / "postgres").touch(0o755)
    (tmp_path / "initdb").touch(0o644)
    with pytest.raises(SetupError, match="cannot find initdb, redis-server in"):
        ensure_binaries(tmp_path, ["initdb", "postgres", "redis-server"])


def test_root_refuses_a_program_that_another_user_could_replace(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "sh").symlink_to("/bin/sh")
    (tmp_path / "sh").symlink_to(shared / "sh")
    with pytest.raises(SetupError, match="another user can change"):
        require_only_root_can_replace(tmp_path / "sh")
