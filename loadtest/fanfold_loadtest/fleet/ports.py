"""Loopback ports for programs that must be told theirs in advance."""

import atexit
import socket
import sys


def reserve_ports(count: int) -> list[int]:
    """Each is kept from other programs until this process ends, and so across a restart too.

    Linux never picks a bound port for a connection or for port 0. A server may still listen on it
    if both sockets set SO_REUSEADDR, as servers do.
    """
    holders = [socket.socket() for _ in range(count)]
    for holder in holders:
        atexit.register(holder.close)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
    ports = [holder.getsockname()[1] for holder in holders]
    if sys.platform != "linux":
        # Other systems would refuse the port to the server as well.
        for holder in holders:
            holder.close()
    return ports


def reserve_addresses(count: int) -> list[str]:
    return [f"127.0.0.1:{port}" for port in reserve_ports(count)]
