"""Every method that the server offers, tried with every kind of caller."""

import secrets
import time
from functools import partial
from unittest.mock import Mock

import grpc
import pytest
from google.protobuf import descriptor_pool
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fanfold._errors import error_from
from fanfold.v1.feed_pb2 import (
    BatchWriteRequest,
)
from fanfold_server.api.auth import security
from fanfold_server.api.auth.access import ACCESS
from tests.api.auth.credentials import AUTH, KEYS, bearer, token_for
from tests.support.site import code_of, refusal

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
    async with grpc.aio.insecure_channel(api.parts.address) as channel:
        stub = reflection_pb2_grpc.ServerReflectionStub(channel)
        question = reflection_pb2.ServerReflectionRequest(list_services="")
        call = stub.ServerReflectionInfo([question], metadata=bearer(KEYS["read"]))
        (reply,) = [reply async for reply in call]
    find = descriptor_pool.Default().FindServiceByName
    services = [find(service.name) for service in reply.list_services_response.service]
    return [method for service in services for method in service.methods]


def served_by(site, methods):
    """Health and reflection are gRPC's own."""
    return [it for it in methods if it.full_name.startswith("fanfold.") or not site.http_encoding]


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


async def test_every_method_admits_its_own_callers_and_no_others(site, guarded):
    methods = await offered_methods(guarded)
    assert {method.full_name for method in methods} == ACCESS.keys()

    for method in served_by(site, methods):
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

    for method in served_by(site, map(descriptor_pool.Default().FindMethodByName, closed)):
        for credential in CALLERS.values():
            assert (await denial(api, method, credential)).reason == "METHOD_CLOSED"


async def test_a_refusal_comes_before_the_request_is_parsed(guarded):
    method = descriptor_pool.Default().FindMethodByName("fanfold.v1.AdminService.RetryJobs")
    names = ["nobody", "stranger", "write", "same user"]

    reasons = [(await denial(guarded, method, CALLERS[name], MALFORMED)).reason for name in names]

    assert reasons == ["CREDENTIAL_MISSING", "CREDENTIAL_INVALID", "SCOPE_MISSING", "SCOPE_MISSING"]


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


async def test_a_watch_sends_nothing_more_once_its_jwt_has_expired(site, monkeypatch):
    clock = Mock(return_value=int(time.time()))
    expiry = clock() + 3600
    monkeypatch.setattr(security, "UserTokens", partial(security.UserTokens, clock=clock))
    api = await site.start(**AUTH, watch_seconds=0.01)
    app, reader = bearer(KEYS["write"]), bearer(token_for("reader", exp=expiry))
    await api.follow("reader", "bakery", metadata=app)
    token = (await api.home("reader", metadata=reader)).refresh_token
    watch = api.call("WatchHomeFeed", metadata=reader, user_id="reader", refresh_token=token)
    assert (await watch.read()).new_posts.count == 0
    await api.post("bakery", metadata=app)
    assert (await watch.read()).new_posts.count == 1

    clock.return_value = expiry
    await api.post("bakery", metadata=app)

    assert error_from(await refusal(watch.read())).reason == "CREDENTIAL_EXPIRED"


async def test_an_end_user_who_names_no_viewer_is_still_the_viewer(guarded):
    app, reader = bearer(KEYS["write"]), bearer(token_for("reader"))
    await guarded.post("bakery", "rye", metadata=app)
    await guarded.call("GetPost", post_id="rye", metadata=reader)

    await guarded.relate("Block", "bakery", "reader", metadata=app)

    assert await code_of(guarded.call("GetPost", post_id="rye", metadata=reader)) == "NOT_FOUND"
