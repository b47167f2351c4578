"""The gRPC channel to a service that a read waits for."""

import json

import grpc

from fanfold_server.infra.setting_files import Reloading, parse_certificates
from fanfold_server.infra.settings import Settings

_OPTIONS: dict[str, int | str] = {
    "grpc.enable_retries": 0,
    "grpc.enable_http_proxy": 0,
    # Use every address of the name. Unlike the default, this also reconnects between calls.
    "grpc.service_config": json.dumps({"loadBalancingConfig": [{"round_robin": {}}]}),
    "grpc.service_config_disable_resolution": 1,
    # With gRPC's 120 s and 30 s, the breaker's trials would fail long after a service is back.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.dns_min_time_between_resolutions_ms": 2_000,
    # These also set TCP_USER_TIMEOUT, which drops the connection to a machine that has gone.
    "grpc.keepalive_time_ms": 360_000,
    "grpc.keepalive_timeout_ms": 10_000,
    # Never go idle, since a new handshake may not fit in a call's deadline.
    "grpc.client_idle_timeout_ms": 2**31 - 1,
}


def services_tls(settings: Settings) -> Reloading[grpc.ChannelCredentials] | None:
    def trusting(authorities: bytes) -> grpc.ChannelCredentials:
        parse_certificates("services_ca_file", authorities)
        return grpc.ssl_channel_credentials(authorities)

    path = settings.services_ca_file
    return Reloading({"services_ca_file": path}, trusting) if path else None


def open_channel(address: str, tls: grpc.ChannelCredentials | None) -> grpc.aio.Channel:
    """Begins to connect, and does not wait: a server must start while the service is down."""
    target, options = f"dns:///{address}", list(_OPTIONS.items())
    if tls:
        channel = grpc.aio.secure_channel(target, tls, options)
    else:
        channel = grpc.aio.insecure_channel(target, options)
    channel.get_state(try_to_connect=True)
    return channel
