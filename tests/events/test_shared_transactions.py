"""Writes share transactions, and each ends as it would have alone."""

import asyncio
import random
from contextlib import asynccontextmanager

import pytest

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_server.events import writer as writer_module
from fanfold_server.events.changes import Write
from fanfold_server.events.steps import in_steps
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.writer import Writer
from fanfold_server.graph.model import Hide
from fanfold_server.graph.writes import SetHidden, StartFollow
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.model import Content, Draft
from fanfold_server.reactions.writes import SetReaction
from tests.support.holds import HELD_TEXT, commits_held
from tests.support.rows_read import counting_rows_read
from tests.support.site import code_of
from tests.support.waiting import eventually

USERS = [f"user{n}" for n in range(6)]
RELATIONS = (
    *["follow"] * 6,
    *("unfollow", "remove_follower", "approve_follow_request", "reject_follow_request"),
    *("block", "unblock", "unblock", "mute", "unmute", "update_follow"),
)
GROW = """
INSERT INTO fanfold.users (user_id) SELECT n FROM generate_series(1, 5000) AS n;
INSERT INTO fanfold.follows (follower, followee, follower_id, create_time)
SELECT number, number + 1, user_id, now() FROM fanfold.users WHERE number > 10;
INSERT INTO fanfold.posts (position, author, pulled, post_id, text)
SELECT number, number, false, number, '' FROM fanfold.users WHERE number > 10
"""
GROWN_TABLES = "users", "follows", "posts"
UNSTABLE_FIELDS = "create_time", "edit_time", "write_time", "defer_time", "sequence"


def random_writes(seed, count, share_with_version):
    """On so few users and posts that most writes depend on those just before them."""
    chance, writes, authors = random.Random(seed), [], {"none": "user0"}

    def some_write():
        user, target = chance.sample(USERS, 2)
        post_id, kind = chance.choice(list(authors)[-5:]), chance.randrange(20)
        owner = authors[post_id] if chance.random() < 0.9 else user
        if kind < 6:
            new_id = f"post{len(writes)}" if chance.random() < 0.85 else post_id
            forms = (
                {"text": "Text"},
                {"text": "Reply", "reply_to_post_id": post_id},
                {"text": "Quote", "repost_of_post_id": post_id},
                {"repost_of_post_id": post_id},
            )
            author = authors.setdefault(new_id, user)
            return "create_post", {"author_id": author, "post_id": new_id, **chance.choice(forms)}
        if kind < 12:
            name = chance.choice(RELATIONS)
            values = {"affinity": chance.randrange(3)} if name == "update_follow" else {}
            return name, {"user_id": user, "target_id": target, **values}
        if kind < 16:
            name = chance.choice(("react", "react", "unreact", "undo_repost"))
            return name, {"user_id": user, "post_id": post_id}
        return chance.choice(
            [
                ("edit_post", {"author_id": owner, "post_id": post_id, "text": f"{len(writes)}"}),
                ("delete_post", {"author_id": owner, "post_id": post_id}),
                ("set_features", {"post_id": post_id, "features": {"a": len(writes)}}),
                ("set_features", {"user_id": user, "features": {"a": len(writes)}}),
                ("update_user", {"user_id": user, "private": chance.random() < 0.4}),
            ]
        )

    for version in chance.sample(range(count), count):
        if writes and chance.random() < 0.05:
            writes.append(chance.choice(writes[-4:]))
            continue
        name, fields = some_write()
        is_versioned = chance.random() < share_with_version
        identity = {"source_version": version} if is_versioned else {"request_id": f"{version}"}
        writes.append({name: fields | identity})
    return writes


async def all_that_is_stored(api):
    found = []
    async for reply in api.admin.ExportSnapshot(admin_pb2.ExportSnapshotRequest()):
        for kind, records in reply.records.ListFields():
            for record in records:
                for name in set(UNSTABLE_FIELDS) & set(record.DESCRIPTOR.fields_by_name):
                    record.ClearField(name)
                if kind.name == "follows":
                    record.earned_affinity = round(record.earned_affinity)
                found.append(f"{kind.name}: {record}")
    return sorted(found)


@pytest.mark.parametrize(("seed", "share_with_version"), [(1, 0), (2, 0), (3, 0.5), (4, 1)])
async def test_a_batch_has_the_effect_of_its_writes_made_one_by_one(site, seed, share_with_version):
    # With no workers, neither makes a deferred write sooner than the other.
    settings = {"run_workers": False, "max_follows": 3}
    batched, single = await site.start(**settings), await site.start_another(**settings)
    writes = random_writes(seed, 250, share_with_version)

    results = (await batched.call("BatchWrite", requests=writes)).results
    expected = [(await single.call("BatchWrite", requests=[it])).results[0] for it in writes]

    assert list(results) == expected
    assert 100 < sum(not result.HasField("error") for result in results) < len(writes)
    assert await all_that_is_stored(batched) == await all_that_is_stored(single)


def test_writes_that_have_nothing_in_common_take_one_step_for_each_kind():
    changes = [
        change
        for n in range(30)
        for change in (
            CreatePost(f"a{n}", Draft(f"a{n}", f"new{n}", Content("Text"))),
            StartFollow(f"b{n}", "star", approved=False),
            SetReaction(f"c{n}", "old", "like"),
        )
    ]

    assert [len(step) for step in in_steps(list(map(Write, changes)))] == [30, 30, 30]


@pytest.fixture
async def together(api):
    """Hands changes to a server's write path in one tick, as calls that arrive together are."""
    parts = api.parts
    writer = Writer(
        parts.caches.database,
        parts.caches.refresher,
        lambda: None,
        parts.worker._background,
        parts.worker._settings,
    )
    return lambda *changes: [asyncio.ensure_future(writer.write(change)) for change in changes]


def post_by(author, post_id="", request_id="", **links):
    return CreatePost(
        author, Draft(author, post_id, Content("Text"), **links), request_id=request_id
    )


async def test_single_writes_share_a_transaction_and_keep_their_own_results(site, api, together):
    await api.post("bakery", "taken")

    calls = together(
        post_by("bakery", "rye"),
        post_by("bakery", "taken"),
        post_by("stranger", reply_to_post_id="missing"),
        *[post_by("dairy", request_id="once")] * 2,
    )
    rye, taken, orphan, first, retried = await asyncio.gather(*calls, return_exceptions=True)

    assert (taken.reason, orphan.reason) == ("POST_ID_TAKEN", "POST_NOT_FOUND")
    assert await api.profile("bakery") == [rye.post_id, "taken"]
    assert await api.profile("dairy") == [first.post_id] == [retried.post_id]
    commits = "SELECT count(DISTINCT xmin::text) FROM fanfold.posts WHERE post_id <> 'taken'"
    assert await site.sql.fetchval(commits) == 1
    assert await code_of(api.call("GetUser", user_id="stranger")) == "NOT_FOUND"


async def test_a_write_that_waits_for_a_lock_holds_up_no_other(site, api, together):
    await api.follow("bakery", "stuck")

    async with locked(site, "users", "user_id", "stuck"):
        waiting, free = together(StartFollow("stuck", "bakery", False), post_by("bakery", "rye"))
        assert (await free).post_id == "rye" and not waiting.done()
    await waiting

    await api.settle()
    assert "rye" in await api.scroll("stuck")


async def test_a_caller_who_gives_up_takes_no_other_write_along(site, api, together):
    held = CreatePost("slow", Draft("slow", "held", Content(HELD_TEXT)))

    async with commits_held(site):
        impatient, patient = together(post_by("bakery"), held)
        await site.someone_waits_for_a_lock()
        impatient.cancel()

    assert (await patient).post_id == "held"


async def test_a_write_that_breaks_its_statement_fails_alone(site, api, together):
    await site.sql.execute("ALTER TABLE fanfold.posts ADD CHECK (post_id <> 'poison')")
    posts = [{"author_id": "bakery", "post_id": it, "text": "T"} for it in ("a", "poison", "b")]

    batch = await api.call("BatchWrite", requests=[{"create_post": it} for it in posts])
    calls = together(post_by("bakery", "poison"), post_by("bakery", "c"))
    broken, _ = await asyncio.gather(*calls, return_exceptions=True)

    assert [result.error.reason for result in batch.results] == ["", "INTERNAL", ""]
    assert isinstance(broken, Exception)
    assert await api.profile("bakery") == ["c", "b", "a"]


async def test_without_redis_a_batch_stores_nothing_after_its_first_write(site):
    proxy = await site.proxy("redis_url")
    api = await site.start(redis_url=proxy.url)
    await api.post("bakery", "before")
    await proxy.cut()
    await eventually(lambda: not api.parts.caches.refresher.is_available())
    posts = [{"author_id": "bakery", "post_id": f"{n}", "text": "Text"} for n in range(5)]

    reply = await api.call("BatchWrite", requests=[{"create_post": it} for it in posts])

    assert [result.error.reason for result in reply.results] == ["STORED_BUT_NOT_SHOWN"] * 5
    assert await site.expected_feed("bakery") == ["0", "before"]


async def test_a_write_deferred_while_its_post_commits_is_released(site):
    api = await site.start(run_workers=False)

    async with commits_held(site):
        posting = asyncio.ensure_future(api.post("bakery", "rye", HELD_TEXT, source_version=1))
        await site.someone_waits_for_a_lock()
        await api.react("fan", "rye", source_version=2)
    await posting
    for _ in ("release", "count"):
        await site.run_jobs(api)

    assert (await api.call("GetPost", post_id="rye")).post.counts.reactions == 1


@asynccontextmanager
async def locked(site, table, column, value):
    """As if an import, or a slow transaction, had that row."""
    holder = await site.connect()
    async with holder.transaction():
        await holder.execute(
            f"SELECT FROM fanfold.{table} WHERE {column} = $1 FOR NO KEY UPDATE", value
        )
        yield


async def test_a_write_that_was_given_up_does_not_undo_a_later_one(
    site, api, together, monkeypatch
):
    monkeypatch.setattr(writer_module, "_SHARED", writer_module.PLANNED_ONCE)
    await api.post("stuck")
    await api.relate("Mute", "reader", "bakery")
    unmute = SetHidden("reader", "bakery", Hide.MUTE, is_hidden=False)

    async with locked(site, "users", "user_id", "stuck"):
        patient, given_up = together(StartFollow("stuck", "bakery", False), unmute)
        await site.someone_waits_for_a_lock()
        given_up.cancel()
        await api.relate("Mute", "reader", "bakery")
    await patient

    assert (await api.relate("GetRelationship", "reader", "bakery")).muting


async def test_a_follow_that_waited_for_its_user_finds_the_target_as_it_is_by_then(site, api):
    await api.follow("fan", "other")
    await api.post("bakery")

    async with locked(site, "users", "user_id", "fan"):
        following = asyncio.ensure_future(api.relate("Follow", "fan", "bakery"))
        await site.someone_waits_for_a_lock()
        await api.set_private("bakery")

    assert (await following).state == feed_pb2.FOLLOW_STATE_REQUESTED


async def test_a_batch_that_waits_for_one_user_keeps_no_other_locked(site, api):
    await api.follow("free", "stuck")
    follows = [{"follow": {"user_id": it, "target_id": "bakery"}} for it in ("free", "stuck")]

    async with locked(site, "users", "user_id", "stuck"):
        batch = asyncio.ensure_future(api.call("BatchWrite", requests=follows))
        await site.someone_waits_for_a_lock()
        await api.relate("Mute", "free", "stuck")
        assert not batch.done()

    assert not any(result.HasField("error") for result in (await batch).results)


async def test_posts_are_delivered_while_a_parents_counts_wait(site):
    api = await site.start(run_workers=False)
    await api.follow("reader", "bakery")
    await api.post("star", "viral")
    await site.run_jobs(api)
    await api.home("reader")
    await api.reply("fan", "viral")
    await api.post("bakery", "rye")

    async with locked(site, "posts", "post_id", "viral"):
        jobs = asyncio.ensure_future(api.parts.worker.handlers.run(*await site.take_jobs()))
        await site.someone_waits_for_a_lock()
        assert await api.scroll("reader") == ["rye"]
    await jobs


async def test_writes_to_a_post_and_to_its_repost_keep_their_order(site, api):
    await api.post("bakery", "rye")
    await api.repost("fan", "rye", "again")
    writes = [
        {"post_id": "rye", "features": {"turn": 1}},
        {"post_id": "again", "features": {"turn": 2}, "source_version": 1},
        {"post_id": "rye", "features": {"turn": 3}},
    ]

    await api.call("BatchWrite", requests=[{"set_features": it} for it in writes])

    stored = "SELECT (features -> 'turn')::float FROM fanfold.posts WHERE post_id = 'rye'"
    assert await site.sql.fetchval(stored) == 3


async def test_plans_made_for_empty_tables_read_no_more_once_the_tables_have_grown(
    site, monkeypatch
):
    api = await site.start(run_workers=False, postgres_connections=1)
    rows_read = []

    class Counted(Transaction):
        async def run(self, writes):
            async with counting_rows_read(self.connection, GROWN_TABLES, rows_read):
                return await super().run(writes)

    async def write_each_kind(post_id):
        await api.follow("reader", "bakery")
        await api.relate("UpdateFollow", "reader", "bakery", affinity=len(post_id))
        await api.post("bakery", post_id)
        await api.react("reader", post_id)
        await api.call("SetFeatures", post_id=post_id, features={"a": 1})
        await api.delete("bakery", post_id)
        await api.unfollow("reader", "bakery")

    await write_each_kind("a")
    await site.sql.execute("ANALYZE fanfold.follows, fanfold.users")
    await write_each_kind("bb")
    await site.sql.execute(GROW)
    monkeypatch.setattr(writer_module, "Transaction", Counted)
    await write_each_kind("ccc")

    assert len(rows_read) == 7
    assert 0 < max(rows_read) < 1_000
