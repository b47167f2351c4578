import json
import re
import secrets
from collections import defaultdict
from importlib.metadata import version

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fanfold import Client
from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from tests.client.manuals import examples
from tests.deploy.chart import (
    CHART,
    EVERYTHING,
    container,
    containers,
    render,
    template,
    triggers,
    variables_of,
)
from tests.deploy.installation import ORIGINS, assert_serves_http, feed, settle
from tests.deploy.product import options_of, settings_of
from tests.deploy.prometheus import JOB, http_get
from tests.deploy.tools import accepts, run
from tests.support.processes import FANFOLD
from tests.support.waiting import until

pytestmark = pytest.mark.extended
(MANUALS_VALUES,) = examples("production.md", "yaml")
ANY_SECRET = defaultdict(lambda: secrets.token_hex(16))
PROBES = ["startupProbe", "readinessProbe", "livenessProbe"]


def settings_in(container):
    return settings_of(variables_of(container, ANY_SECRET))


def queues_in(container):
    return options_of(container["args"])["lanes"].split(",")


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_helm_finds_no_fault(values):
    run("helm", "lint", "--strict", CHART, "--values", "-", stdin=json.dumps(values))


def test_values_become_settings_and_only_servers_get_the_api_keys():
    parts = containers(render(EVERYTHING))
    server, warm = settings_in(parts["fanfold-server"]), settings_in(parts["fanfold-warm"])
    media, large = (settings_in(parts[f"fanfold-worker-{pool}"]) for pool in ("media", "large"))

    assert (server.max_image_pixels, server.ad_slots) == (32_000_000, (2, 9))
    assert (media.media_transcodes, large.media_transcodes) == (2, 1)
    assert not (server.embedded or large.embedded)
    assert server.admin_keys and not large.admin_keys
    assert warm.token and not warm.postgres_url
    assert parts["fanfold-server"]["image"] == f"fanfold:{version('fanfold')}"
    assert parts["fanfold-worker-media"]["image"] == "fanfold:video"


def test_http_is_off_until_it_is_enabled():
    objects = render({"server": {"http": {"origins": ORIGINS}}})

    assert list(objects["Service"]) == ["fanfold"]
    for part in containers(objects).values():
        assert not settings_in(part).http_listen
        assert "http" not in [port["name"] for port in part["ports"]]


@pytest.mark.parametrize(
    ("values", "protocol"), [(EVERYTHING, "http"), (MANUALS_VALUES, "https")], ids=["plain", "tls"]
)
def test_the_http_service_reaches_the_servers_from_inside_the_cluster_only(values, protocol):
    objects = render(values)
    service, parts = objects["Service"]["fanfold-http"]["spec"], containers(objects)
    pods = objects["Deployment"]["fanfold-server"]["spec"]["template"]["metadata"]
    (port,), server = service["ports"], parts.pop("fanfold-server")

    assert service.keys() == {"selector", "ports"} and service["selector"] == pods["labels"]
    assert port["appProtocol"] == protocol
    assert settings_in(server).http_listen == f"0.0.0.0:{port['port']}"
    assert {"name": "http", "containerPort": port["port"]} in server["ports"]
    assert not any(settings_in(part).http_listen for part in parts.values())


def test_every_queue_has_one_pool_that_scales_on_it():
    objects = render(EVERYTHING)
    parts, queues = containers(objects), []

    for scaled in objects["ScaledObject"].values():
        name = scaled["spec"]["scaleTargetRef"]["name"]
        assert [it["name"] for it in scaled["spec"]["triggers"]] == queues_in(parts[name])
        assert "replicas" not in objects["Deployment"][name]["spec"]
        queues += queues_in(parts[name])
    assert sorted(queues) == sorted(Queue)


def test_the_pod_monitor_selects_every_process_as_the_job_that_keda_asks_about():
    objects = render(EVERYTHING)
    monitor = objects["PodMonitor"]["fanfold"]["spec"]
    (endpoint,) = monitor["podMetricsEndpoints"]

    assert endpoint["relabelings"] == [{"targetLabel": "job", "replacement": JOB}]
    for deployment in objects["Deployment"].values():
        part, pod = container(deployment), deployment["spec"]["template"]["metadata"]
        ports = {port["name"]: port["containerPort"] for port in part["ports"]}
        assert monitor["selector"]["matchLabels"].items() <= pod["labels"].items()
        assert settings_in(part).metrics_listen == f"0.0.0.0:{ports[endpoint['port']]}"


def test_the_manuals_values_scale_on_kafka_and_probe_past_tls():
    objects = render(MANUALS_VALUES)
    parts = containers(objects)
    server, settings = parts["fanfold-server"], settings_in(parts["fanfold-server"])

    assert len(triggers(objects)) == 7
    for queue, trigger in triggers(objects).items():
        kafka = trigger["metadata"]
        assert kafka["topic"] == kafka["consumerGroup"] == f"{settings.kafka_prefix}.{queue}"
        assert kafka["bootstrapServers"] == "kafka-0:9092,kafka-1:9092"
    assert all(server[probe]["tcpSocket"] for probe in PROBES)
    for part, file in [
        (server, settings.tls_key_file),
        (parts["fanfold-warm"], settings_in(parts["fanfold-warm"]).server_ca_file),
    ]:
        assert str(file.parent) in [mount["mountPath"] for mount in part["volumeMounts"]]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"pools": {"large": None}}, "no pool has the lane large"),
        ({"pools": {"large": {"lanes": ["large", "small"]}}}, "two pools have the lane small"),
        ({"pools": {"large": {"lanes": ["huge"]}}}, "/pools/large/lanes/0"),
        ({"server": {"replica": 3}}, "replica"),
        ({"settings": {"listen": "0.0.0.0:1"}}, "the chart sets listen"),
        ({"settings": {"http_listen": "0.0.0.0:1"}}, "the chart sets http_listen"),
        ({"server": {"http": {"origins": "https://app.example"}}}, "/server/http/origins"),
        ({"settings": {"redis_url": "redis://:password@redis"}}, "redis_url is a secret"),
        ({"keda": {"enabled": True}}, "keda.prometheusAddress"),
        ({"keda": {"enabled": True, "prometheusAddress": "http://p"}}, "keda.prometheusJob"),
        (
            {"keda": {"enabled": True}, "settings": {"kafka_servers": "k:1", "kafka_tls": True}},
            "keda.authentication",
        ),
    ],
)
def test_values_that_could_not_work_are_refused(values, complaint):
    done = template(values)

    assert done.returncode and complaint in done.stderr


def test_the_chart_knows_which_settings_are_secrets():
    (listed,) = re.findall(
        r"\$private := list (.+) -}}", (CHART / "templates/_pod.tpl").read_text()
    )
    fields = Settings.model_fields.items()

    assert set(re.findall(r"\w+", listed)) == {
        name for name, field in fields if "SecretStr" in str(field.annotation)
    }


def test_the_rendered_commands_serve_a_feed_answer_their_probes_and_warm(installation):
    http = {"enabled": True, "origins": ORIGINS}
    parts = containers(render({"warm": {"enabled": True}, "server": {"http": http}}))
    warm, key, address = parts.pop("fanfold-warm"), installation.key, installation.address
    secret = dict.fromkeys(["gateway-keys", "admin-keys", "warm-token"], key)
    secret |= {"postgres-url": installation.postgres_url, "redis-url": installation.redis_url}
    metrics = dict(zip(parts, reserve_addresses(len(parts)), strict=True))
    for name, part in parts.items():
        installation.start_container(part["args"], variables_of(part, secret), metrics[name])
    until(lambda: all(map(accepts, [address, installation.http, *metrics.values()])), seconds=60)
    assert_serves_http(installation.http, key)

    server = parts.pop("fanfold-server")
    assert {f"0.0.0.0:{server[it]['grpc']['port']}" for it in PROBES} == {
        settings_in(server).listen
    }
    with grpc.insecure_channel(address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health.SERVING
    for name, worker in parts.items():
        for probe in (worker[it]["httpGet"] for it in PROBES):
            assert settings_in(worker).metrics_listen == f"0.0.0.0:{probe['port']}"
            assert http_get(metrics[name], probe["path"])[0] == 200

    with Client(address, token=key) as client:
        client.follow("reader", "bakery")
        client.create_post("bakery", "Rye is ready.", post_id="rye")
        settle(client)
        assert feed(client, "reader") == ["rye"]
        until(lambda: installation.sql("SELECT reader FROM fanfold.readers"))
        installation.redis.delete(*installation.redis.keys("*:timeline*"))

        run(FANFOLD, *warm["args"], **variables_of(warm, secret) | {"FANFOLD_ADDRESS": address})

        until(lambda: installation.redis.keys("*:timeline*reader*"))
