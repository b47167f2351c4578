"""A HOST:PORT setting, in the parts that a socket takes."""


def host_and_port(address: str) -> tuple[str, int]:
    """An IPv6 host loses its brackets."""
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def with_port(address: str, port: int) -> str:
    """For an address that asked for port 0, and was given this one."""
    return f"{address.rpartition(':')[0]}:{port}"
