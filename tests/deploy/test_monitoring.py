"""The alerts, the dashboard, KEDA's queries and the runbooks, on a server that has every fault."""

import itertools
import json
import re
import socket
from contextlib import suppress

import pytest

from fanfold import FanfoldError
from fanfold.v1.feed_pb2 import FEED_ORDER_RANKED
from fanfold_loadtest.fleet.ports import reserve_addresses
from tests.deploy.chart import EVERYTHING, render, triggers
from tests.deploy.installation import settle
from tests.deploy.pages import runbook
from tests.deploy.prometheus import JOB, scraping
from tests.deploy.tools import DEPLOY
from tests.events.receiver import new_secret
from tests.support.waiting import until

pytestmark = pytest.mark.extended
DASHBOARD = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
_SERIAL = itertools.count()


def test_real_faults_show_in_every_alert_panel_and_runbook(installation):
    enter = installation.stack.enter_context
    prometheus = enter(scraping(installation))
    alerts = prometheus.alerts()

    def raised():
        return {name for name, condition in alerts.items() if prometheus.query(condition)}

    assert raised() == {"FanfoldMetricsMissing"}

    hung_ranker = enter(socket.create_server(("127.0.0.1", 0)))
    ranker_address = f"127.0.0.1:{hung_ranker.getsockname()[1]}"
    client = enter(installation.server("--no-workers", ranker_address=ranker_address))
    dead_webhook = f"http://{reserve_addresses(1)[0]}"
    with installation.worker(webhook_url=dead_webhook, webhook_secrets=new_secret()):
        client.follow("reader", "bakery")
        until(lambda: len(prometheus.query("up == 1")) == 2)
        assert raised() == set()

        def unanswered():
            cause_trouble(client, installation.redis)
            return [query for query in every_query(alerts) if not prometheus.query(query)]

        with suppress(AssertionError):
            until(lambda: not unanswered())
        assert unanswered() == []
        assert_the_dashboard_names_real_labels(prometheus)
        assert_each_objective_is_a_buckets_bound(prometheus, alerts)
        settle(client)

    client.create_post("bakery", "No worker will deliver this.", mentioned_user_ids=["reader"])
    for table in "events", "new_acts":
        installation.sql(f"UPDATE fanfold.{table} SET time_ms = time_ms - 60000")
    # So large that the share stays put as buffers come and go.
    installation.redis.setrange("ballast", 20 << 20, "x")
    installation.redis.config_set("maxmemory", int(installation.redis.info()["used_memory"] / 0.85))
    with suppress(AssertionError):
        until(lambda: len(raised()) == 6)
    assert raised() == alerts.keys() - {"FanfoldMetricsMissing"}
    for queue, trigger in triggers(render(EVERYTHING)).items():
        assert prometheus.query(trigger["metadata"]["query"]) == [({}, int(queue == "small"))]

    assert_its_queries_have_data(prometheus, runbook("FanfoldFanoutLagging")[0])

    enter(installation.worker())
    typed = installation.shell(PROMETHEUS=prometheus.url)
    for alert in sorted(alerts.keys() - {"FanfoldFanoutLagging"}):
        for block in runbook(alert):
            typed.run(block)
            assert_its_queries_have_data(prometheus, block)
    until(lambda: "FanfoldRedisMemoryHigh" not in raised())


def cause_trouble(client, redis):
    """A little of all that is counted: errors, drops, cold reads, slow reads and fallbacks."""
    serial = next(_SERIAL)
    client.create_post("bakery", "Rye.")
    client.create_post("bakery", "Burnt.", post_id=f"burnt-{serial}")
    settle(client)
    client.delete_post("bakery", f"burnt-{serial}")
    with pytest.raises(FanfoldError):
        client.get_post(f"burnt-{serial}")
    client.get_home_feed(f"newcomer-{serial}")
    assert client.get_home_feed("reader", order=FEED_ORDER_RANKED).degraded
    for _ in range(30):
        client.get_home_feed("reader")
    redis.client_pause(150)
    client.get_home_feed("reader")


def panel_queries():
    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"].replace("$job", JOB).replace("$__rate_interval", "1m")
            yield query, target["legendFormat"]


def every_query(alerts):
    """An alert's selectors are tried one by one, since an `or` would hide one that is wrong."""
    selectors = re.findall(r"fanfold_\w+(?:{.*?})?", " ".join(alerts.values()))
    rates = [alerts["FanfoldReadsSlow"], alerts["FanfoldRankerSlow"]]
    return [*selectors, *rates, *(query for query, _ in panel_queries())]


def assert_its_queries_have_data(prometheus, block):
    for query in re.findall(r"""\$PROMETHEUS" '(.+?)'""", block, re.S):
        assert prometheus.query(query), query


def assert_the_dashboard_names_real_labels(prometheus):
    for query, legend in panel_queries():
        for labels, _ in prometheus.query(query):
            assert set(labels) == set(re.findall(r"{{(\w+)}}", legend)), query
    _, jobs = DASHBOARD["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", jobs["query"]).groups()
    assert {labels[label] for labels, _ in prometheus.query(metric)} == {JOB}


def assert_each_objective_is_a_buckets_bound(prometheus, alerts):
    objectives = re.findall(r"(fanfold_\w+_bucket).*?\) > ([\d.]+)", " ".join(alerts.values()))
    assert len(objectives) == 3
    for metric, objective in objectives:
        # A quantile never exceeds the last finite bound, so that one could raise no alert.
        *bounds, _, _ = sorted({float(labels["le"]) for labels, _ in prometheus.query(metric)})
        assert float(objective) in bounds, metric
