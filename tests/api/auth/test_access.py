"""Every method that the server offers, tried with every kind of caller."""

import asyncio
import secrets
import time
from datetime import UTC, datetime
from functools import partial
from unittest.mock import Mock

import grpc
import pytest
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fanfold import AsyncClient, FanfoldError
from fanfold._errors import error_from
from fanfold.v1.feed_pb2 import (
    FOLLOW_STATE_FOLLOWING,
    FOLLOW_STATE_NONE,
    FOLLOW_STATE_REQUESTED,
    BatchWriteRequest,
)
from fanfold_server.api.auth import security
from fanfold_server.api.auth.access import ACCESS
from tests.api.auth.credentials import AUTH, KEYS, bearer, token_for
from tests.support.site import refusal

CALLERS = {
    "nobody": None,
    "stranger": secrets.token_hex(16),
    "forger": token_for("reader", secrets.token_hex(32)),
    **KEYS,
    "same user": token_for("reader"),
    "other user": token_for("bakery"),
}
UNKNOWN = {"nobody", "stranger", "forger"}
FOR_THE_APP = {"SetFeatures", "BatchWrite"}
MALFORMED = b"\xff\xff\xff"


def expected_callers(method):
    """From the API's own declarations, and not from the table that is being tested."""
    match method.containing_service.name:
        case "Health":
            return set(CALLERS)
        case "ServerReflection":
            return set(CALLERS) - UNKNOWN
        case "AdminService" | "TestingService":
            return {"admin"}
    options = method.GetOptions()
    scope = "read" if options.idempotency_level == options.NO_SIDE_EFFECTS else "write"
    if method.name in FOR_THE_APP:
        return {scope}
    return {scope, "same user"}


def as_reader(request):
    """Fills in the acting field alone, so that a check of any other field fails."""
    fields = request.DESCRIPTOR.fields_by_name
    if "requests" in fields:
        as_reader(request.requests.add())
    elif acting := [
        name for name in ("viewer_id", "user_id", "author_id", "owner_id") if name in fields
    ]:
        setattr(request, acting[0], "reader")
    return request


async def offered_methods(api):
    stub = reflection_pb2_grpc.ServerReflectionStub(api.channel)
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    call = stub.ServerReflectionInfo([question], metadata=bearer(KEYS["read"]))
    (reply,) = [reply async for reply in call]
    find = descriptor_pool.Default().FindServiceByName
    services = [find(service.name) for service in reply.list_services_response.service]
    return [method for service in services for method in service.methods]


async def denial(api, method, credential, request=None):
    """The error if auth refused the call, and otherwise None."""
    request = request or as_reader(GetMessageClass(method.input_type)()).SerializeToString()
    kind = api.channel.unary_stream if method.server_streaming else api.channel.unary_unary
    send = kind(f"/{method.containing_service.full_name}/{method.name}")
    call = send(request, metadata=bearer(credential), timeout=30)
    try:
        await (call.read() if method.server_streaming else call)
    except grpc.aio.AioRpcError as error:
        failure = error
    else:
        call.cancel()
        return None
    assert not credential or credential not in repr(failure)
    refused = failure.code() in (StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED)
    return error_from(failure) if refused else None


async def test_every_method_admits_its_own_callers_and_no_others(site):
    guarded = await site.start(can_reset=True, **AUTH)
    methods = await offered_methods(guarded)
    assert {method.full_name for method in methods} == ACCESS.keys()

    for method in methods:
        denials = {name: await denial(guarded, method, CALLERS[name]) for name in CALLERS}

        admitted = {name for name, error in denials.items() if error is None}
        assert admitted == expected_callers(method), method.full_name
        for name in denials.keys() - admitted:
            code = StatusCode.UNAUTHENTICATED if name in UNKNOWN else StatusCode.PERMISSION_DENIED
            assert denials[name].code is code and denials[name].reason, (method.full_name, name)


@pytest.mark.parametrize("settings", [AUTH, {}], ids=["auth on", "auth off"])
async def test_a_method_that_is_not_in_the_table_is_refused(site, monkeypatch, settings):
    closed = ["fanfold.v1.FeedService.GetHomeFeed", "grpc.health.v1.Health.Watch"]
    for name in closed:
        monkeypatch.delitem(ACCESS, name)
    api = await site.start(**settings)

    for method in map(descriptor_pool.Default().FindMethodByName, closed):
        for credential in CALLERS.values():
            assert (await denial(api, method, credential)).reason == "METHOD_CLOSED"


async def test_a_refusal_comes_before_the_request_is_parsed(guarded):
    method = descriptor_pool.Default().FindMethodByName("fanfold.v1.AdminService.RetryJobs")
    names = ["nobody", "stranger", "write", "same user"]

    reasons = [(await denial(guarded, method, CALLERS[name], MALFORMED)).reason for name in names]

    assert reasons == ["CREDENTIAL_MISSING", "CREDENTIAL_INVALID", "SCOPE_MISSING", "SCOPE_MISSING"]


async def test_an_end_user_can_neither_backdate_a_post_nor_send_a_version(guarded):
    async with AsyncClient(guarded.parts.address, token=token_for("reader")) as reader:
        for attempt in (
            reader.create_post("reader", "Early.", create_time=datetime(2020, 1, 1, tzinfo=UTC)),
            reader.follow("reader", "bakery", source_version=0),
        ):
            with pytest.raises(FanfoldError, match="an end user cannot set"):
                await attempt


async def test_an_end_user_acts_as_themselves_and_sees_what_is_public(guarded):
    async with (
        AsyncClient(guarded.parts.address, token=token_for("bakery")) as bakery,
        AsyncClient(guarded.parts.address, token=token_for("reader")) as reader,
    ):
        post = (await bakery.create_post("bakery", "Rye is out.")).post
        for attempt in (reader.delete_post("bakery", post.post_id), reader.follow("", "bakery")):
            with pytest.raises(FanfoldError) as failed:
                await attempt
            assert failed.value.reason == "SUBJECT_MISMATCH"

        assert (await reader.get_user("bakery")).user.user_id == "bakery"
        assert (await reader.get_post(post.post_id)).post == post
        assert (await reader.get_profile_feed("bakery")).items[0].post == post


async def test_a_batch_moderates_only_with_a_key_that_is_an_admins_too(site):
    both = secrets.token_hex(16)
    keys = {"write_keys": f"{KEYS['write']},{both}", "admin_keys": f"{KEYS['admin']},{both}"}
    api = await site.start(**{**AUTH, **keys})
    method = descriptor_pool.Default().FindMethodByName("fanfold.v1.FeedService.BatchWrite")
    hide = {"moderate": {"user_id": "bakery", "state": "MODERATION_STATE_HIDDEN"}}
    batch = BatchWriteRequest(
        requests=[{"delete_user": {"user_id": "a"}}, hide]
    ).SerializeToString()

    for key in KEYS["write"], KEYS["admin"]:
        assert (await denial(api, method, key, batch)).reason == "SCOPE_MISSING"
    assert await site.number("a") is None
    assert await denial(api, method, both, batch) is None


async def test_an_end_user_cannot_approve_their_own_follow(guarded):
    async with (
        AsyncClient(guarded.parts.address, token=KEYS["write"]) as gateway,
        AsyncClient(guarded.parts.address, token=token_for("reader")) as reader,
    ):
        await gateway.update_user("bakery", private=True)
        with pytest.raises(FanfoldError) as failed:
            await reader.follow("reader", "bakery", approved=True)
        assert failed.value.reason == "SUBJECT_MISMATCH"
        assert (await reader.get_relationship("reader", "bakery")).following == FOLLOW_STATE_NONE

        assert (await reader.follow("reader", "bakery")).state == FOLLOW_STATE_REQUESTED
        approved = await gateway.follow("reader", "bakery", approved=True)
        assert approved.state == FOLLOW_STATE_FOLLOWING


async def test_a_watch_sends_nothing_more_once_its_jwt_has_expired(site, monkeypatch):
    clock = Mock(return_value=int(time.time()))
    expiry = clock() + 3600
    monkeypatch.setattr(security, "UserTokens", partial(security.UserTokens, clock=clock))
    api = await site.start(**AUTH, watch_seconds=0.01)
    async with (
        AsyncClient(api.parts.address, token=KEYS["write"]) as gateway,
        AsyncClient(api.parts.address, token=token_for("reader", exp=expiry)) as reader,
    ):
        await gateway.follow("reader", "bakery")
        token = (await reader.get_home_feed("reader")).refresh_token
        watch = reader.watch_home_feed("reader", token)
        assert (await anext(watch)).count == 0
        await gateway.create_post("bakery", "Rye is out.")
        assert (await anext(watch)).count == 1

        clock.return_value = expiry
        await gateway.create_post("bakery", "So is spelt.")
        with pytest.raises(FanfoldError) as failed:
            await anext(watch)
        assert failed.value.reason == "CREDENTIAL_EXPIRED"


async def test_an_end_user_must_be_the_reader_of_every_request_in_a_batch(guarded):
    async with AsyncClient(guarded.parts.address, token=token_for("reader")) as client:
        reply = await client.batch_get_home_feeds(["reader", "reader"])
        assert [result.WhichOneof("result") for result in reply.results] == ["feed", "feed"]

        for users in (["bakery", "reader"], ["reader", "reader", "bakery"], ["reader", ""]):
            with pytest.raises(FanfoldError) as failed:
                await client.batch_get_home_feeds(users)
            assert failed.value.reason == "SUBJECT_MISMATCH"


async def test_a_read_of_another_user_fails_alone_in_a_client_that_batches(guarded):
    address, token = guarded.parts.address, token_for("reader")
    async with AsyncClient(address, token=token, batch_home_feeds=True) as client:
        reads = map(client.get_home_feed, ["reader", "bakery"])
        own, other = await asyncio.gather(*reads, return_exceptions=True)

    assert own.refresh_token and other.reason == "SUBJECT_MISMATCH"


async def test_old_and_new_keys_both_work_and_a_key_can_have_two_scopes(site):
    old, new = secrets.token_hex(16), secrets.token_hex(16)
    api = await site.start(read_keys=f"{old}, {new}", write_keys=[new])

    for key in (old, new):
        async with AsyncClient(api.parts.address, token=key) as client:
            await client.get_home_feed("reader")
            if key == new:
                await client.follow("reader", "bakery")

    send = api.channel.unary_unary("/fanfold.v1.FeedService/ListFollows")
    for header, code in [
        (f"bearer  {old}", StatusCode.INVALID_ARGUMENT),
        (old, StatusCode.UNAUTHENTICATED),
        (f"Basic {old}", StatusCode.UNAUTHENTICATED),
        (f"Bearer {old[:-1]}", StatusCode.UNAUTHENTICATED),
        (f"Bearer {token_for('reader')}", StatusCode.UNAUTHENTICATED),
    ]:
        assert (await refusal(send(b"", metadata=[("authorization", header)]))).code() is code
