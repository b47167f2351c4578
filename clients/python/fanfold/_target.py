"""Turns an address into gRPC's target, and the channel options that go with it."""

import json
from ipaddress import IPv4Address, IPv6Address

_BALANCED = {
    "grpc.service_config": json.dumps(
        {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}
    )
}


def target_of(address: str) -> tuple[str, dict[str, str]]:
    if address.startswith(("unix:", "unix-abstract:")):
        return address, {}
    if "," not in address or address.startswith(("ipv4:", "ipv6:")):
        # With one server, health checks are off: a server that is draining is better than none.
        is_one_server = _ip_version(address) or address.startswith("localhost:")
        return address, {} if is_one_server else _BALANCED
    servers = [server.strip() for server in address.split(",")]
    versions = set(map(_ip_version, servers))
    if versions not in ({4}, {6}):
        raise ValueError(
            "a list of servers takes IP:PORT addresses, all IPv4 or all IPv6; to use host names, "
            "give one name that resolves to all of the servers"
        )
    # Otherwise TLS would look for the whole list in a server's certificate.
    authority = {"grpc.default_authority": servers[0]}
    return f"ipv{versions.pop()}:{','.join(servers)}", _BALANCED | authority


def _ip_version(server: str) -> int | None:
    host, _, port = server.rpartition(":")
    if not (port.isdecimal() and int(port) <= 65535):
        return None
    try:
        if host.startswith("[") and host.endswith("]"):
            return IPv6Address(host[1:-1]).version
        return IPv4Address(host).version
    except ValueError:
        return None
