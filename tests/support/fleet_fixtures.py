"""Servers that a test has to itself, or that only some tests need."""

import uuid

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from fanfold_loadtest.fleet.kafka import Kafka
from fanfold_loadtest.fleet.redis_server import RedisServer


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """A folder with ca.pem, and server.pem for 127.0.0.1."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    server = authority.issue_cert("127.0.0.1")
    key = load_pem_private_key(server.private_key_pem.bytes(), None)
    # Java reads only PKCS #8.
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "server.pem").write_bytes(pem + server.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, tls):
    with Kafka(tmp_path_factory.mktemp("kafka"), tls) as kafka:
        yield kafka


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as redis:
        yield redis


@pytest.fixture
def on_kafka(kafka):
    """Settings for topics of the test's own."""
    prefix = f"test-{uuid.uuid4().hex[:8]}"
    return {"kafka_servers": kafka.address, "kafka_prefix": prefix, "kafka_partitions": 2}
