"""A real Prometheus that has the alert rules, and scrapes an installation."""

import json
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from fanfold_loadtest.fleet.ports import reserve_addresses
from tests.deploy.tools import DEPLOY, accepts, daemon
from tests.support.waiting import until

# What the chart's PodMonitor would call it.
JOB = "default/fanfold"


def http_get(address, path):
    connection = HTTPConnection(address, timeout=30)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


class Prometheus:
    def __init__(self, address):
        self._address = address
        self.url = f"http://{address}"

    def get(self, path, **parameters):
        status, body = http_get(self._address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def query(self, expression):
        """The labels and the value of each series that has a number."""
        found = self.get("query", query=expression)["result"]
        return [(it["metric"], float(it["value"][1])) for it in found if it["value"][1] != "NaN"]

    def alerts(self):
        """Each alert's condition, by name."""
        groups = self.get("rules")["groups"]
        return {rule["name"]: rule["query"] for group in groups for rule in group["rules"]}


@contextmanager
def scraping(installation):
    folder, (address,) = installation.folder, reserve_addresses(1)
    targets = [installation.metrics, installation.worker_metrics]
    configuration = {
        "global": {"scrape_interval": "500ms"},
        "rule_files": [str(DEPLOY / "prometheus/alerts.yml")],
        "scrape_configs": [{"job_name": JOB, "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(configuration))
    paths = ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    with daemon(folder, "prometheus", *paths, f"--web.listen-address={address}"):
        until(lambda: accepts(address) and http_get(address, "/-/ready")[0] == 200)
        yield Prometheus(address)
