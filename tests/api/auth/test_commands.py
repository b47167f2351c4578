"""The manual's examples and the demo, as real processes."""

import os
import subprocess
import sys

import pytest

from tests.client.manuals import examples
from tests.support.processes import FANFOLD, environment, running


@pytest.mark.extended
def test_the_examples_in_the_manual_run(site, tmp_path):
    set_up, commands = examples("production.md#auth-and-tls", "sh")
    (python,) = examples("production.md#auth-and-tls", "python")
    env = environment(**site.urls, listen="127.0.0.1:0")
    env["PATH"] = f"{FANFOLD.parent}{os.pathsep}{env['PATH']}"

    def run(*command):
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    exported = run("bash", "-aeuc", f"{set_up}env -0").stdout
    env = dict(pair.split("=", 1) for pair in exported.split("\0") if pair)
    with running(FANFOLD, "serve", env=env, cwd=tmp_path) as (_, line):
        env["FANFOLD_ADDRESS"] = line.split()[-1]
        for done in (run("bash", "-euc", commands), run(sys.executable, "-Werror", "-c", python)):
            assert done.returncode == 0, done.stderr

        (tmp_path / "fanfold.toml").write_text("server_ca_file = 'server.pem'")
        assert "set FANFOLD_TOKEN" in run(FANFOLD, "status", "--config", "fanfold.toml").stderr


@pytest.mark.extended
def test_the_demo_works_whatever_auth_variables_are_set(tmp_path):
    nonsense = ["read_keys", "jwt_secrets", "jwt_keys_file", "jwt_issuer", "tls_cert_file"]
    nonsense += ["tls_client_ca_file", "token", "server_ca_file", "client_key_file"]
    env = environment(**dict.fromkeys(nonsense, "not usable"), use_tls=True, listen="127.0.0.1:0")

    with running(FANFOLD, "demo", "--data-dir", tmp_path, env=env) as (demo, _):
        assert any("FANFOLD_USE_TLS=false" in line for line in demo.stdout)
