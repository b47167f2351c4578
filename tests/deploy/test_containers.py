"""The Dockerfile and the Compose file, as far as they can be checked with no engine."""

import json
import re
import shutil
import tomllib

import pytest

from fanfold_server.api.auth.security import load_security
from fanfold_server.infra.queues import MEDIA_QUEUES, Queue
from tests.api.auth.credentials import JWT_SECRET, token_for
from tests.client.manuals import examples
from tests.deploy.installation import ORIGINS, assert_serves_http
from tests.deploy.pages import shell
from tests.deploy.product import options_of, settings_of
from tests.deploy.tools import DEPLOY, accepts, attempt, run
from tests.support.processes import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.extended
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"^ENV (FANFOLD_\w+)=(.+)", DOCKERFILE, re.M))
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def instruction(name):
    return re.findall(rf"^{name} (.+)", DOCKERFILE, re.M)[-1]


def port_of(address):
    return int(address.rpartition(":")[2])


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    """With the secrets that the manual's commands make."""
    folder = tmp_path_factory.mktemp("compose")
    (folder / "deploy").mkdir()
    with shell(folder) as typed:
        typed.run(*examples("production.md#compose", "sh"))
    return folder / "deploy/.env"


def render(env_file, **more):
    files = ["--file", DEPLOY / "compose.yaml", "--env-file", env_file]
    command = ["docker-compose", *files, "--profile=monitoring", "config", "--format=json"]
    return json.loads(run(*command, **more))["services"]


@pytest.fixture(scope="module")
def services(env_file):
    return render(env_file)


def ports_of(settings):
    return [port_of(settings.listen), port_of(settings.http_listen)]


def test_the_image_starts_no_database_of_its_own(tmp_path):
    command = [*json.loads(instruction("ENTRYPOINT")), *json.loads(instruction("CMD"))]
    local = {"FANFOLD_LISTEN": "127.0.0.1:0", "FANFOLD_METRICS_LISTEN": "127.0.0.1:0"}

    done = attempt(*command, **IMAGE_VARIABLES | local, FANFOLD_DATA_DIR=str(tmp_path))

    assert done.returncode == 1 and "FANFOLD_POSTGRES_URL" in done.stderr


def test_the_image_exposes_the_ports_that_it_listens_on_and_is_not_root(services):
    settings = settings_of(IMAGE_VARIABLES | services["server"]["environment"])
    ports = [*ports_of(settings), port_of(settings.metrics_listen)]
    users = [re.findall(r"^USER (\d+)", stage, re.M) for stage in DOCKERFILE.split("\nFROM ")]

    assert instruction("EXPOSE") == " ".join(map(str, ports))
    assert not settings_of(IMAGE_VARIABLES).http_listen
    assert {in_stage[-1] for in_stage in users if in_stage} == {"10001"}


def test_the_build_has_all_that_the_package_is_made_from():
    project = PYPROJECT["project"]
    (extras,) = re.findall(r"^ARG EXTRAS=(.+)", DOCKERFILE, re.M)
    sent = {ROOT / it for it in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)}
    needed = {ROOT / name for name in (project["readme"], *project["license-files"])}
    needed |= {ROOT / name for name in ("pyproject.toml", "setup.py", "constraints.txt")}
    for folder in PYPROJECT["tool"]["setuptools"]["packages"]["find"]["where"]:
        needed |= set((ROOT / folder).glob("*/__init__.py"))
        needed |= set((ROOT / folder).glob("fanfold/v1/*.proto"))

    assert set(extras.split(",")) <= set(project["optional-dependencies"])
    assert [path for path in needed if not sent & {path, *path.parents}] == []


def test_compose_gives_each_process_what_it_needs_and_every_queue_a_worker(services):
    queues = []
    for service in (it for it in services.values() if "build" in it):
        settings = settings_of(IMAGE_VARIABLES | service["environment"])
        options = options_of(service["command"])

        assert (ROOT / service["build"]["dockerfile"]).exists()
        assert service["build"]["context"] == str(ROOT)
        assert settings.postgres_url and settings.redis_url
        if service["command"][0] == "serve":
            assert load_security(settings).callers and settings.token in settings.admin_keys
            assert [port["target"] for port in service["ports"]] == ports_of(settings)
            assert not (settings.http_origins or settings.jwt_secrets)
            options_of(service["healthcheck"]["test"][2:])
        else:
            queues += options["lanes"].split(",")

    assert sorted(queues) == sorted(set(Queue) - set(MEDIA_QUEUES))


def test_the_server_of_compose_answers_web_pages_over_http(env_file, installation):
    server = render(env_file, HTTP_ORIGINS=",".join(ORIGINS), JWT_SECRETS=JWT_SECRET)["server"]
    given = IMAGE_VARIABLES | server["environment"]
    given["FANFOLD_POSTGRES_URL"] = installation.postgres_url
    given["FANFOLD_REDIS_URL"] = installation.redis_url

    installation.start_container(server["command"], given, installation.metrics)

    until(lambda: accepts(installation.http), seconds=60)
    assert_serves_http(installation.http, given["FANFOLD_READ_KEYS"])
    assert_serves_http(installation.http, token_for("stranger"))


def test_compose_publishes_only_on_loopback_and_mounts_files_that_exist(services):
    ports = [port for it in services.values() for port in it.get("ports", [])]
    volumes = [volume for it in services.values() for volume in it.get("volumes", [])]

    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert {(ROOT / it["source"]).exists() for it in volumes if it["type"] == "bind"} == {True}


def test_compose_has_no_default_passwords(tmp_path):
    done = attempt("docker-compose", "-f", shutil.copy(DEPLOY / "compose.yaml", tmp_path), "config")

    assert done.returncode and "required variable" in done.stderr


def test_the_prometheus_of_compose_scrapes_every_process(services):
    path = DEPLOY / "prometheus/prometheus.yml"
    ((names, port),) = re.findall(r"names: \[(.+)\].*port: (\d+)", path.read_text(), re.S)

    assert "1 rule files found" in run("promtool", "check", "config", path)
    assert set(names.split(", ")) == {name for name, it in services.items() if "build" in it}
    assert int(port) == port_of(settings_of(IMAGE_VARIABLES).metrics_listen)
