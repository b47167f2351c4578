import re
from pathlib import Path

import pytest

from tests.deploy.pages import sections
from tests.deploy.tools import DEPLOY, run

pytestmark = pytest.mark.extended
CASES = Path(__file__).with_name("alert_cases.yml")
RULES = (DEPLOY / "prometheus/alerts.yml").read_text()
ALERTS = re.findall(r"- alert: (\w+)", RULES)


def test_each_alert_fires_past_its_objective_and_not_within_it():
    run("promtool", "test", "rules", CASES)

    assert set(re.findall(r"alertname: (\w+)", CASES.read_text())) == set(ALERTS)


def test_each_alert_links_to_its_runbook():
    anchors = re.findall(r"runbook: docs/runbooks.md#(\w+)", RULES)

    assert anchors == [alert.lower() for alert in ALERTS]
    others = {"Monitoring", "Routine tools", "Failovers", "Backup", "Restore", "Upgrade"}
    assert set(sections("runbooks.md")) == {*ALERTS, *others}
