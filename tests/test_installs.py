"""Fanfold works when installed away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from fanfold import Client
from tests.support.processes import FANFOLD, ROOT, serving

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]
UV = FANFOLD.with_name("uv")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as a commit, without whatever has been built in it."""
    folder = tmp_path / "repository"
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qm.",
        cwd=folder,
    )
    return folder


def wheel_from_sdist(repository):
    # With neither --sdist nor --wheel, uv builds the wheel from the sdist.
    run(UV, "build", "--quiet", "--python", sys.executable, cwd=repository)
    (wheel,) = (repository / "dist").glob("*.whl")
    return wheel


def git_url(repository):
    return f"git+{repository.as_uri()}"


def assert_has_the_protos(folder):
    """`fanfold/v1` in the folder has each .proto file, as it is in proto/."""

    def protos(root):
        return {path.name: path.read_text() for path in root.glob("fanfold/v1/*.proto")}

    assert protos(folder) == protos(ROOT / "proto") != {}


@pytest.mark.parametrize("source", [wheel_from_sdist, git_url])
def test_an_installed_server_serves_a_feed(tmp_path, repository, source, monkeypatch):
    # Optimising takes most of the time, and `make install` has already shown that it works.
    monkeypatch.setenv("FANFOLD_CHECKED_BUILD", "1")
    run(UV, "venv", "--quiet", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--quiet", "--python", "venv", source(repository), cwd=tmp_path)
    shutil.rmtree(repository)
    monkeypatch.chdir(tmp_path)

    assert_has_the_protos(*tmp_path.glob("venv/lib/*/site-packages"))
    with (
        serving("data", executable=tmp_path / "venv/bin/fanfold") as server,
        Client(server.address) as client,
    ):
        client.follow("reader", "bakery")
        client.create_post("bakery", "Rye is ready.")
        server.settle()

        assert [item.post.text for item in client.iter_home_feed("reader")] == ["Rye is ready."]


def test_protoc_compiles_the_protos_of_an_installed_client(tmp_path, repository):
    wheel = wheel_from_sdist(repository / "clients/python")
    target = ["--python", sys.executable, "--target", "installed"]
    run(UV, "pip", "install", "--quiet", "--no-deps", *target, wheel, cwd=tmp_path)
    shutil.rmtree(repository)
    # The release that scripts/stubs uses, so that it is downloaded once.
    protoc = [UV, "tool", "run", "--quiet", "--python", sys.executable]
    protoc += ["--from", "grpcio-tools==1.71.0", "python", "-m", "grpc_tools.protoc"]

    run(*protoc, "-I", "installed", "--python_out=.", "fanfold/v1/admin.proto", cwd=tmp_path)

    assert_has_the_protos(tmp_path / "installed")
    assert (tmp_path / "fanfold/v1/admin_pb2.py").exists()
