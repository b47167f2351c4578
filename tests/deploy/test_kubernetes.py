import json

import pytest

from tests.client.manuals import examples
from tests.deploy.chart import EVERYTHING, container, template, variables_of
from tests.deploy.cluster import api_server
from tests.deploy.pages import is_for_kubernetes, sections, shell
from tests.deploy.product import settings_of
from tests.deploy.tools import DEPLOY, run

pytestmark = pytest.mark.extended


def test_kubernetes_accepts_the_chart_and_the_manuals_commands(tmp_path):
    (tmp_path / "deploy").symlink_to(DEPLOY)
    urls = {
        "FANFOLD_POSTGRES_URL": "postgresql://postgres/db",
        "FANFOLD_REDIS_URL": "redis://redis",
    }

    with api_server(tmp_path) as access, shell(tmp_path, **access, **urls) as typed:

        def get(name):
            return json.loads(run("kubectl", "get", name, "--output=json", **access))

        def replicas(name):
            return get(f"deployment/fanfold-{name}")["spec"]["replicas"]

        def runbook(heading):
            return [it for it in sections("runbooks.md")[heading] if is_for_kubernetes(it)]

        typed.run("kubectl label namespace default pod-security.kubernetes.io/warn=restricted")
        strictly = ["create", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        for values in [EVERYTHING, *examples("production.md", "yaml")]:
            run("kubectl", *strictly, "--filename=-", stdin=template(values).stdout, **access)

        typed.run(*examples("production.md#kubernetes", "sh"))
        typed.run(*examples("production.md#alerts-and-the-dashboard", "sh"))
        assert len(get("prometheusrule/fanfold")["spec"]["groups"][0]["rules"]) == 7
        assert json.loads(get("configmap/fanfold-dashboard")["data"]["fanfold.json"])["panels"]

        more_workers, back = runbook("FanfoldFanoutLagging")
        typed.run(more_workers)
        assert (replicas("worker-small"), replicas("worker-large")) == (8, 8)
        typed.run(back)
        assert (replicas("worker-small"), replicas("worker-large")) == (2, 1)

        for heading in sorted(sections("runbooks.md").keys() - {"FanfoldFanoutLagging"}):
            for block in runbook(heading):
                typed.run(block)
        server = container(get("deployment/fanfold-server"))
        settings = settings_of(variables_of(server, get("secret/fanfold")["data"]))
        assert replicas("server") == 6
        assert server["image"] == "example/fanfold:0.2.0"
        assert (settings.ranker_candidates, settings.ranker_fallback) == (20, "stage1")
