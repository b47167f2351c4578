"""The webhook's requests. test_delivery.py has what the webhook shares with Kafka."""

import re
import ssl
from base64 import b64encode
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from google.protobuf.json_format import ParseDict
from standardwebhooks import Webhook, WebhookVerificationError
from structlog.testing import capture_logs

from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.app.delivery import Delivery
from fanfold_server.events.delivery.destinations import NotDelivered
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.settings import Settings
from tests.events.receiver import listed_events, new_secret, receiving
from tests.support.waiting import eventually

EVENT = pb.Event(event_id="a-1", type="EVENT_TYPE_POST_CREATED", time={"seconds": 1}, post_id="é")


@pytest.fixture
async def receiver():
    async with receiving() as receiver:
        yield receiver


async def send(**settings):
    async with AsyncExitStack() as stack:
        (webhook,) = Delivery(Settings(**settings), None, stack).destinations
        await webhook.send([EVENT])


async def test_the_webhook_gets_the_log_in_order_and_in_signed_batches(site, receiver):
    api = await site.start(**receiver.settings, webhook_batch_size=4, run_workers=False)
    await api.post_many("bakery", 9)
    await api.follow("ada", "bakery")
    await api.react("ada", "bakery-0")

    await site.start(**receiver.settings, webhook_batch_size=4)

    await api.settle()
    expected = await listed_events(api)
    await eventually(lambda: len(receiver.events) >= len(expected))
    assert [ParseDict(event, pb.Event()) for event in receiver.events] == expected
    assert [len(request.post_ids) for request in receiver.requests[:2]] == [4, 4]
    assert len({it.headers["webhook-id"] for it in receiver.requests}) == len(receiver.requests)


async def test_a_webhook_gets_only_the_types_that_it_asks_for(site, receiver):
    types = "post_deleted, EVENT_TYPE_BLOCKED"
    api = await site.start(**receiver.settings, webhook_event_types=types)

    await api.delete("bakery", await api.post("bakery"))
    await api.relate("Block", "ada", "bakery")

    await eventually(lambda: len(receiver.events) >= 2)
    assert [it["type"] for it in receiver.events] == [
        "EVENT_TYPE_POST_DELETED",
        "EVENT_TYPE_BLOCKED",
    ]


async def test_a_request_has_the_documented_form_and_either_secret_verifies_it(receiver):
    newer = new_secret()

    await send(webhook_url=receiver.url, webhook_secrets=f"{newer},{receiver.secret.rstrip('=')}")

    (request,) = receiver.requests
    time = "1970-01-01T00:00:01Z"
    event = {"event_id": "a-1", "type": "EVENT_TYPE_POST_CREATED", "time": time, "post_id": "é"}
    assert request.headers["Content-Type"] == "application/json"
    assert Webhook(newer).verify(request.body, request.headers) == {
        "type": "fanfold.events",
        "timestamp": time,
        "data": {"events": [event]},
    }
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(request.body, request.headers)


@pytest.mark.parametrize("status", [302, 307, 404, 410, 429, 500])
async def test_any_status_but_2xx_is_a_failure_and_no_redirect_is_followed(receiver, status):
    receiver.status = status

    with pytest.raises(NotDelivered, match=f"HTTP {status}"):
        await send(**receiver.settings)

    assert [request.path for request in receiver.requests] == ["/events"]


async def test_a_receiver_that_never_answers_is_given_up_on(receiver):
    receiver.answering.clear()

    with pytest.raises(NotDelivered, match="TimeoutError"):
        await send(**receiver.settings, webhook_timeout_seconds=0.05)


@pytest.mark.parametrize("chunk", [b"x" * 10_000, b""], ids=["endless", "stalled"])
async def test_a_reply_counts_without_its_whole_body(receiver, chunk):
    async def reply(request):
        response = web.StreamResponse()
        await response.prepare(request)
        receiver.answering.clear()
        while chunk:
            await response.write(chunk)
        await receiver.answering.wait()

    receiver.reply = reply

    await send(**receiver.settings, webhook_timeout_seconds=300)


async def test_proxy_variables_are_ignored(receiver, monkeypatch):
    async with receiving() as proxy:
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/events"))

        await send(**receiver.settings)

    assert receiver.events and not proxy.requests


async def test_a_certificate_from_an_unknown_authority_is_refused(tls):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tls / "server.pem")
    async with receiving(context) as receiver:
        with pytest.raises(NotDelivered, match="Certificate"):
            await send(**receiver.settings)

    assert not receiver.requests


async def test_a_password_in_the_url_is_sent_as_basic_auth(receiver):
    await send(**receiver.settings | {"webhook_url": receiver.url.replace("//", "//app:p%40ss@")})

    sent = receiver.requests[0].headers["Authorization"]
    assert sent == f"Basic {b64encode(b'app:p@ss').decode()}"


async def test_the_log_says_why_a_send_failed_and_holds_no_secret(site):
    (nobody,), secret = reserve_addresses(1), new_secret()
    url = f"http://app:hunter2@{nobody}/hunter2?key=hunter2"

    with capture_logs() as logs:
        api = await site.start(webhook_url=url, webhook_secrets=secret)
        await api.post("bakery")
        failure, *_ = await eventually(lambda: [it for it in logs if "destination" in it])

    assert failure["cause"].startswith("ClientConnectorError")
    assert "hunter2" not in repr(logs) and secret[6:] not in repr(logs)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"webhook_secrets": ()}, "needs a secret"),
        ({"webhook_secrets": ","}, "24 random bytes"),
        ({"webhook_secrets": "whsec_"}, "24 random bytes"),
        ({"webhook_secrets": "whsec_hunter22"}, "24 random bytes"),
        ({"webhook_secrets": "whsec_" + "A" * 44}, "24 random bytes"),
        ({"webhook_secrets": "hunter2 is a long phrase, but it is not in base64"}, "base64"),
        ({"webhook_secrets": f"{new_secret()},hunter2é"}, "base64"),
        ({"webhook_url": "127.0.0.1/hunter2"}, "http or https"),
        ({"webhook_url": "ftp://127.0.0.1/hunter2"}, "http or https"),
        ({"webhook_url": "http:///hunter2"}, "http or https"),
        ({"webhook_url": "http://127.0.0.1:hunter2/"}, "http or https"),
        ({"webhook_url": "http://app:hunter2@[::1/"}, "http or https"),
        ({"webhook_event_types": "POST_CRATED"}, "'POST_CRATED'"),
        ({"webhook_event_types": "UNSPECIFIED"}, "'UNSPECIFIED'"),
        ({"events_topic": "events"}, "needs kafka_servers"),
        ({"events_topic": "fanfold.small", "kafka_servers": "127.0.0.1:1"}, "something else"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else re.sub(r"\W", "_", value),
)
async def test_a_bad_setting_is_refused_and_no_secret_is_quoted(receiver, changes, complaint):
    settings = Settings(**receiver.settings | changes)

    async with AsyncExitStack() as stack:
        with pytest.raises(SetupError, match=complaint) as refusal:
            Delivery(settings, Brokers(settings) if settings.kafka_servers else None, stack)

    assert "hunter2" not in str(refusal.value)


async def test_a_server_does_not_start_with_a_webhook_and_no_secret(site, receiver):
    with pytest.raises(SetupError, match="webhook_secrets"):
        await site.start(webhook_url=receiver.url, run_workers=False)
