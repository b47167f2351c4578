import asyncio
import math

import pytest
import trustme
from grpc import StatusCode
from structlog.testing import capture_logs

from fanfold.v1.ranker_pb2 import Candidate, RankRequest, RankResponse
from fanfold_server.api.auth.tls import load_tls
from fanfold_server.feeds.ranking.ranker_client import Ranker
from fanfold_server.infra import deadline, setting_files
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from tests.api.auth.credentials import Certificates
from tests.feeds.scripted import PATIENT, even_chances, scripted_ranker
from tests.support.waiting import eventually

REQUEST = RankRequest(user_id="reader", candidates=[Candidate(post_id="rye")])
BAD_REPLIES = {
    "an error": StatusCode.UNAVAILABLE,
    "a cancellation": StatusCode.CANCELLED,
    "not protobuf": b"\xff\xff\xff",
    "too few": RankResponse(),
    "too many": RankResponse(predictions=[{}, {}]),
    "NaN": RankResponse(predictions=[{"like": math.nan}]),
    "over 1": RankResponse(predictions=[{"reply": 1.5}]),
    "under 0": RankResponse(predictions=[{"dwell": -0.1}]),
}


@pytest.fixture
async def service():
    async with scripted_ranker() as service:
        yield service


def client_of(service, **changes):
    defaults = {"ranker_address": service.address, "breaker_failures": 1, "breaker_seconds": 3600}
    return Ranker(Settings(**PATIENT | defaults | changes))


async def test_a_healthy_ranker_is_called_directly_whatever_proxy_is_set(service, monkeypatch):
    async with scripted_ranker() as not_a_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://{not_a_proxy.address}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        async with client_of(service) as ranker:
            assert await ranker.predict(REQUEST) == list(even_chances(REQUEST).predictions)
            assert ranker.is_available and ranker.latency.p99_seconds() > 0


@pytest.mark.parametrize("reply", BAD_REPLIES.values(), ids=BAD_REPLIES)
async def test_a_bad_reply_is_a_failure_that_is_not_retried_or_quoted(service, reply):
    service.answer = lambda _: reply
    async with client_of(service) as ranker:
        with capture_logs() as logs:
            assert await ranker.predict(REQUEST) is None
            assert not ranker.is_available
            assert await ranker.predict(REQUEST) is None

    assert len(service.requests) == 1
    assert len(logs) == 1 and "secret" not in str(logs)


async def test_a_frozen_ranker_is_given_up_on_at_the_deadline(service):
    service.freeze()
    async with client_of(service, ranker_deadline_ms=40) as ranker:
        assert await ranker.predict(REQUEST) is None
        await eventually(lambda: not ranker.is_available)


async def test_a_ranker_that_comes_back_is_found_again(service):
    async with client_of(service, breaker_seconds=0.01) as ranker:
        assert await ranker.predict(REQUEST)
        await service.stop()
        assert await ranker.predict(REQUEST) is None
        await service.start()

        await eventually(lambda: ranker.predict(REQUEST))
        assert all(await asyncio.gather(*(ranker.predict(REQUEST) for _ in range(3))))


async def test_a_trial_is_alone_and_outlives_the_read_that_began_it(service):
    service.answer = lambda _: StatusCode.INTERNAL
    async with client_of(service, breaker_seconds=0.001) as ranker:
        await ranker.predict(REQUEST)
        await eventually(lambda: ranker.is_available)
        service.answer = even_chances
        service.freeze()

        trial = asyncio.create_task(ranker.predict(REQUEST))
        await eventually(lambda: len(service.requests) == 2)
        assert await ranker.predict(REQUEST) is None
        trial.cancel()
        service.thaw()

        await eventually(lambda: ranker.is_available)
        assert len(service.requests) == 2
        assert all(await asyncio.gather(*(ranker.predict(REQUEST) for _ in range(3))))


async def test_a_reader_in_a_hurry_goes_without_and_does_not_open_the_breaker(service):
    async def hasty_read():
        deadline.begin_call(0.01)
        return await ranker.predict(REQUEST)

    service.freeze()
    async with client_of(service) as ranker:
        assert await asyncio.create_task(hasty_read()) is None
        service.thaw()
        assert await ranker.predict(REQUEST)


async def test_with_a_ca_only_a_ranker_that_it_vouches_for_is_called(tmp_path, service):
    ours, theirs = (Certificates(trustme.CA(), tmp_path / name) for name in ("ours", "theirs"))
    async with scripted_ranker(load_tls(Settings(**ours.server()))) as secure:
        for called, ca, answers in [
            (secure, ours.ca, True),
            (secure, theirs.ca, False),
            (service, ours.ca, False),
        ]:
            async with client_of(called, services_ca_file=ca) as ranker:
                assert bool(await ranker.predict(REQUEST)) is answers


async def test_a_replaced_ca_file_is_used_with_no_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(setting_files, "RECHECK_SECONDS", 0)
    ours, old = (Certificates(trustme.CA(), tmp_path / name) for name in ("ours", "old"))
    async with (
        scripted_ranker(load_tls(Settings(**ours.server()))) as secure,
        client_of(secure, services_ca_file=old.ca, breaker_failures=10**6) as ranker,
    ):
        assert not await ranker.predict(REQUEST)

        old.ca.write_bytes(ours.ca.read_bytes())

        await eventually(lambda: ranker.predict(REQUEST))


@pytest.mark.parametrize("content", [None, "not PEM"])
async def test_a_bad_ca_file_is_named(tmp_path, service, content):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    with pytest.raises(SetupError, match="services_ca_file"):
        await client_of(service, services_ca_file=tmp_path / "ca.pem").__aenter__()
