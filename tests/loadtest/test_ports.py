import socket

import pytest

from fanfold_loadtest.fleet.ports import reserve_ports


def test_a_reserved_port_is_given_to_nobody_else():
    reserved = set(reserve_ports(20))

    # Linux picks among about 7,000 ports, so some 30 of these would land on a released one.
    for _ in range(10_000):
        with socket.create_server(("127.0.0.1", 0)) as stranger:
            assert stranger.getsockname()[1] not in reserved


def test_a_server_can_start_and_restart_on_a_reserved_port():
    address = "127.0.0.1", *reserve_ports(1)

    for _ in range(2):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        with socket.create_server(address), socket.create_connection(address) as client:
            assert client.getpeername() == address
