import asyncio
import inspect
import pickle
import re
from unittest.mock import Mock, create_autospec

import pytest
from google.protobuf.descriptor_pb2 import MethodOptions
from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError
from fanfold.v1 import admin_pb2, feed_pb2, testing_pb2

RPCS = [
    method
    for module in (feed_pb2, admin_pb2, testing_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
each_rpc = pytest.mark.parametrize("rpc", RPCS, ids=lambda rpc: rpc.name)


def name_of(rpc):
    return re.sub(r"(?<=.)(?=[A-Z])", "_", rpc.name).lower()


# StreamHomeFeeds has no method of its own: `get_home_feed` uses it for its batches.
@pytest.mark.parametrize(
    "rpc", [rpc for rpc in RPCS if rpc.name != "StreamHomeFeeds"], ids=lambda rpc: rpc.name
)
def test_both_clients_have_a_method_that_takes_every_request_field(rpc):
    name = name_of(rpc)
    # An edit's mask is made from the arguments that are given.
    fields = {*rpc.input_type.fields_by_name} - {"update_mask"}
    for method in (getattr(Client, name), getattr(AsyncClient, name)):
        parameters = set(inspect.signature(method).parameters)
        assert parameters == {"self", "timeout", *fields}
        assert method.__name__ == name and method.__doc__
    assert inspect.iscoroutinefunction(getattr(AsyncClient, name)) != rpc.server_streaming


@each_rpc
def test_every_rpc_is_safe_to_retry(rpc):
    writes = [rpc.input_type]
    if rpc.name == "BatchWrite":
        writes = [field.message_type for field in feed_pb2.Write.DESCRIPTOR.fields]
    assert (
        all("request_id" in write.fields_by_name for write in writes)
        or rpc.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN
    )


def test_each_method_sends_its_own_rpc_and_each_write_gets_a_new_request_id():
    client = Mock(_send=lambda call: call)
    for rpc in (rpc for rpc in RPCS if not rpc.server_streaming):
        method = getattr(Client, name_of(rpc))
        _, *parameters = inspect.signature(method).parameters.values()
        required = {it.name: it.name for it in parameters if it.default is it.empty}
        fields = rpc.input_type.fields_by_name
        strings = {
            name: sample_of(fields[name])
            for name in required
            if fields[name].type == fields[name].TYPE_STRING
        }
        empty = {name: 0 if fields[name].message_type is None else {} for name in required}
        first, second = (method(client, **empty | strings) for _ in range(2))

        assert first.request.DESCRIPTOR is rpc.input_type
        assert first.reply_type.DESCRIPTOR is rpc.output_type
        assert {name: getattr(first.request, name) for name in strings} == strings
        if "request_id" in rpc.input_type.fields_by_name:
            assert len({"", first.request.request_id, second.request.request_id}) == 3


def test_every_text_number_and_flag_that_a_method_takes_reaches_its_request():
    client = Mock(_send=lambda call: call)
    moderators = {"Moderate", "GetModeration", "ListModerations", "ReviewPosts"}
    for rpc in (
        it for it in RPCS if it.containing_service.name == "FeedService" or it.name in moderators
    ):
        fields = [it for it in rpc.input_type.fields if it.name != "update_mask"]
        if (
            rpc.server_streaming or rpc.name == "SetFeatures"
        ):  # It refuses two of its fields together.
            continue
        given = {it.name: sample_of(it) for it in fields if it.message_type is None}
        method = getattr(Client, name_of(rpc))
        _, *parameters = inspect.signature(method).parameters.values()
        required = {it.name: () for it in parameters if it.default is it.empty}

        request = method(client, **required | given).request

        assert {name: getattr(request, name) for name in given} == given


def sample_of(field):
    samples = {field.TYPE_STRING: field.name, field.TYPE_BYTES: b"1", field.TYPE_BOOL: True}
    sample = samples.get(field.type, 1)
    return [sample] if field.is_repeated else sample


def test_each_write_of_a_batch_gets_a_request_id_unless_it_has_one():
    follow = feed_pb2.FollowRequest(user_id="reader", target_id="bakery")
    block = feed_pb2.Write(block={"request_id": "given"})

    call = Client.batch_write(Mock(_send=lambda call: call), [follow, follow, block])

    first, second, third = call.request.requests
    assert len({"", first.follow.request_id, second.follow.request_id}) == 3
    assert (third, follow.request_id) == (block, "")
    with pytest.raises(TypeError, match="GetUserRequest"):
        Client.batch_write(Mock(), [feed_pb2.GetUserRequest()])


def test_a_mock_of_the_client_holds_callers_to_its_signatures():
    client = create_autospec(Client, instance=True)
    client.block("reader", "bakery")
    with pytest.raises(TypeError, match="target_id"):
        client.block("reader")


def test_the_two_clients_offer_the_same_names():
    def public(client):
        return {name for name in dir(client) if not name.startswith("_")}

    assert public(Client) == public(AsyncClient)


def test_the_address_is_the_argument_then_the_variable_then_the_default(monkeypatch):
    monkeypatch.delenv("FANFOLD_ADDRESS", raising=False)
    assert Client().address == "127.0.0.1:50051"
    monkeypatch.setenv("FANFOLD_ADDRESS", "127.0.0.1:7")
    assert Client().address == "127.0.0.1:7"
    assert Client("127.0.0.1:8").address == "127.0.0.1:8"


@pytest.mark.parametrize("options", [{"timeout": float("inf")}, {"max_attempts": 0}])
def test_options_that_leave_a_call_unbounded_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        Client(**options)


def test_a_post_is_written_read_and_deleted(client, bakery):
    post = client.create_post(bakery, "Rye is out.").post
    assert client.get_post(post.post_id).post == post

    client.delete_post(bakery, post.post_id)
    with pytest.raises(FanfoldError) as failed:
        client.get_post(post.post_id)
    assert failed.value.code is StatusCode.NOT_FOUND


def test_an_error_names_its_code_field_and_reason_even_after_pickling(client, reader):
    with pytest.raises(FanfoldError, match=r"^INVALID_ARGUMENT: target_id") as failed:
        client.follow(reader, "")
    error = pickle.loads(pickle.dumps(failed.value))
    assert error.code is StatusCode.INVALID_ARGUMENT
    assert (error.field, error.reason) == ("target_id", "INVALID_FIELD")


async def test_an_async_error_carries_the_same_details(async_client, bakery):
    with pytest.raises(FanfoldError) as failed:
        await async_client.create_post(bakery, "")
    assert (failed.value.field, failed.value.reason) == ("text", "INVALID_FIELD")


async def test_async_calls_run_side_by_side(async_client, reader, bakery):
    targets = {f"{bakery}-{number}" for number in range(5)}
    await asyncio.gather(*(async_client.follow(reader, target) for target in targets))
    assert {edge.target_id async for edge in async_client.iter_follows(reader)} == targets


async def test_an_async_client_can_be_made_outside_its_event_loop(served):
    async with await asyncio.to_thread(AsyncClient, served.address) as client:
        assert (await client.get_status()).service_levels


def test_a_closed_client_refuses_calls(client):
    client.close()
    with pytest.raises(ValueError, match="closed"):
        client.get_status()
