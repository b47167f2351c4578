"""Renders the Helm chart."""

import json

from tests.deploy.tools import DEPLOY, attempt, run

CHART = DEPLOY / "helm/fanfold"
EVERYTHING = {
    "image": {"pullSecrets": ["registry"]},
    "settings": {
        "s3_bucket": "uploads",
        "cdn_url": "https://cdn.example",
        "bucket_events_listen": "0.0.0.0:8080",
        "max_image_pixels": 32_000_000,
        "ad_slots": [2, 9],
    },
    "mounts": {"ca": "stores-ca"},
    "pod": {"nodeSelector": {"disk": "fast"}},
    "server": {"http": {"enabled": True}},
    "pools": {"media": {"imageTag": "video", "settings": {"media_transcodes": 2}}},
    "keda": {"enabled": True, "prometheusAddress": "http://prometheus:9090", "authentication": "a"},
    "warm": {"enabled": True},
    "monitoring": {
        "podMonitor": True,
        "labels": {"release": "monitoring"},
        "rules": (DEPLOY / "prometheus/alerts.yml").read_text(),
        "dashboard": (DEPLOY / "grafana/dashboard.json").read_text(),
    },
}


def template(values):
    """The values are a dict, or YAML."""
    text = values if isinstance(values, str) else json.dumps(values)
    return attempt("helm", "template", "fanfold", CHART, "--values", "-", stdin=text)


def render(values):
    """The objects by kind and then by name, as kubectl reads them."""
    done = template(values)
    assert done.returncode == 0, done.stderr
    as_lines = ["annotate", "--local", "--filename=-", "--output=jsonpath={@}{'\\n'}", "none-"]
    objects = {}
    for found in map(json.loads, run("kubectl", *as_lines, stdin=done.stdout).splitlines()):
        objects.setdefault(found["kind"], {})[found["metadata"]["name"]] = found
    return objects


def container(workload):
    spec = workload["spec"].get("jobTemplate", workload)["spec"]
    (only,) = spec["template"]["spec"]["containers"]
    return only


def containers(objects):
    workloads = objects["Deployment"] | objects.get("CronJob", {})
    return {name: container(workload) for name, workload in workloads.items()}


def variables_of(container, secrets):
    """As the kubelet would set them, given the keys of the Secret."""
    return {
        it["name"]: it["value"]
        if "value" in it
        else secrets[it["valueFrom"]["secretKeyRef"]["key"]]
        for it in container["env"]
    }


def triggers(objects):
    """KEDA's, by queue."""
    scaled = objects["ScaledObject"].values()
    return {trigger["name"]: trigger for it in scaled for trigger in it["spec"]["triggers"]}
