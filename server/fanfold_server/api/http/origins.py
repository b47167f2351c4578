"""Keeps web pages from calling, unless their site was named.

A browser lets any page send requests to any address, this machine's included. It adds an Origin
header, which the page cannot change. A page can also point its own host name at this machine, so
that the two seem to be one site. The Host header then has that name.
"""

from ipaddress import ip_address

from fanfold_server.infra.errors import PermissionDenied
from fanfold_server.infra.settings import Settings


class Origins:
    def __init__(self, settings: Settings, has_keys: bool) -> None:
        self._named = frozenset(settings.http_origins)
        # A page that borrows a name has no key, and the server has no certificate for that name.
        self._trusts_names = has_keys or bool(settings.tls_cert_file)
        self._is_for_this_machine = not (self._trusts_names or settings.insecure)

    def check(self, origin: str | None, host: str) -> None:
        # A browser always sends a host, and some health checks do not.
        if self._is_for_this_machine and host and not _cannot_be_borrowed(host):
            problem = "a server with no auth answers only to localhost and IP addresses"
            raise PermissionDenied("HOST_NOT_ALLOWED", problem)
        if origin is None or origin in self._named or "*" in self._named:
            return
        is_own_page = origin.partition("://")[2] == host
        if not (is_own_page and (self._trusts_names or _cannot_be_borrowed(host))):
            raise PermissionDenied("ORIGIN_NOT_ALLOWED", "this origin is not in http_origins")


def _cannot_be_borrowed(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    # Clients mostly call by these two, and parsing an address is slow.
    if name.lower() in ("127.0.0.1", "localhost"):
        return True
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
