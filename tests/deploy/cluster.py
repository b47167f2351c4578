"""A real Kubernetes API server on loopback. It has no nodes and no controllers, so no pod runs."""

import json
import secrets
from contextlib import contextmanager

import trustme

from fanfold_loadtest.fleet.ports import reserve_addresses
from tests.deploy.tools import attempt, daemon, run
from tests.support.waiting import until

# These take any fields, since their real definitions come with their operators.
_CUSTOM_KINDS = [
    ("keda.sh", "v1alpha1", "ScaledObject"),
    ("monitoring.coreos.com", "v1", "PodMonitor"),
    ("monitoring.coreos.com", "v1", "PrometheusRule"),
]


@contextmanager
def api_server(folder):
    """Yields the variables that point kubectl and helm at it."""
    etcd, peer, address = reserve_addresses(3)
    _write_credentials(folder, address)
    access = {
        "KUBECONFIG": str(folder / "kubeconfig"),
        "KUBECACHEDIR": str(folder / "cache"),
        "HELM_CACHE_HOME": str(folder / "cache"),
    }
    with (
        daemon(
            folder,
            "etcd",
            f"--listen-client-urls=http://{etcd}",
            f"--advertise-client-urls=http://{etcd}",
            f"--listen-peer-urls=http://{peer}",
        ),
        daemon(
            folder,
            "kube-apiserver",
            f"--etcd-servers=http://{etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={address.split(':')[1]}",
            "--tls-cert-file=server.pem",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=test",
            "--service-account-key-file=server.key",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        ),
    ):
        until(lambda: attempt("kubectl", "get", "namespace/default", **access).returncode == 0, 90)
        definitions = "".join(json.dumps(_definition(*kind)) for kind in _CUSTOM_KINDS)
        run("kubectl", "create", "--filename=-", stdin=definitions, **access)
        run("kubectl", "wait", "--for=condition=Established", "crd", "--all", **access)
        yield access


def _write_credentials(folder, address):
    authority, token = trustme.CA(), secrets.token_hex(16)
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "server.pem")
    certificate.private_key_pem.write_to_path(folder / "server.key")
    (folder / "tokens.csv").write_text(f"{token},test,1,system:masters\n")
    cluster = {"server": f"https://{address}", "certificate-authority": "ca.pem"}
    configuration = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(configuration))


def _definition(group, version, kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
