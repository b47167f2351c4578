"""What an end user and each key may do, as the Python client sees it."""

import asyncio
import secrets
from datetime import UTC, datetime

import pytest
from grpc import StatusCode

from fanfold import AsyncClient, FanfoldError
from fanfold.v1.feed_pb2 import (
    FOLLOW_STATE_FOLLOWING,
    FOLLOW_STATE_NONE,
    FOLLOW_STATE_REQUESTED,
)
from tests.api.auth.credentials import KEYS, token_for
from tests.support.site import refusal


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
