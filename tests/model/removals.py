"""Ways to take one mechanism out of the servers that run in this process.

Each is applied before the servers start. Where the mechanism is in the compiled page builder, the
builder is handed values that leave it nothing to act on.
"""

from dataclasses import replace

from fanfold_hotpath import need
from fanfold_hotpath.segments import Source
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.graph import viewer_records
from fanfold_server.graph.viewer_records import ViewerRecords
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.cluster.state import ClusterState
from fanfold_server.infra.redis.values import Values, new_lease
from fanfold_server.notifications.badges import Badges
from fanfold_server.posts import encoding
from fanfold_server.posts.model import Audience, Post
from fanfold_server.posts.threads import Threads
from fanfold_server.timelines.segments import FLOOR, pack_segment
from fanfold_server.timelines.timelines import Claim, Timelines

_LEASE_SECONDS = 600
# Above every real position.
_ALIAS_BIT = 1 << 62

# The function that advances the watermark finds this empty view in place of Postgres's own.
HIDE_WRITERS_LOCKS = """
CREATE VIEW fanfold.pg_locks AS SELECT * FROM pg_catalog.pg_locks WHERE false;
ALTER FUNCTION fanfold.advance_watermark SET search_path = fanfold, pg_catalog
"""

# Events are numbered in the order in which they were stored, as a plain sequence would have it.
NUMBER_EVENTS_AS_THEY_ARE_STORED = """
DO $$ BEGIN
    EXECUTE replace(replace(
        pg_get_functiondef('fanfold.number_events'::regproc),
        'base + row_number() OVER (ORDER BY id, ordinal)', '(id << 10) + ordinal'),
        'base + moved', '(SELECT max(number) FROM fanfold.events)');
END $$
"""


def _around(patches, owner, name):
    """A decorator. The function gets the real one, and then the call's arguments."""
    real = getattr(owner, name)
    return lambda stand_in: patches.setattr(
        owner, name, lambda *arguments, **options: stand_in(real, *arguments, **options)
    )


def forget_floors(patches):
    """Every timeline claims to reach back to the first post."""

    @_around(patches, Timelines, "read")
    async def read(real, *arguments):
        found, missing = await real(*arguments)
        for head, source in found.items():
            found[head] = Source(
                source.kind, source.name, FLOOR.pack(0) + source.segment[FLOOR.size :]
            )
        return found, missing


def trust_bloom_filters(patches):
    @_around(patches, ViewerRecords, "confirm")
    async def confirm(real, *arguments):
        return {(reader, maybes): set(maybes) for reader, maybes in await real(*arguments)}


def push_to_missing_timelines(patches):
    """A push first creates each reader's timeline, empty and ready, if there is none."""

    @_around(patches, Timelines, "add")
    async def add(real, timelines, deliveries, *arguments):
        for reader in {reader for readers, _ in deliveries for reader in readers}:
            if await timelines.claim(reader, lease := new_lease(), _LEASE_SECONDS) is Claim.TAKEN:
                await timelines.complete(reader, lease, pack_segment([]))
        return await real(timelines, deliveries, *arguments)


def ignore_pending_jobs(patches):
    patches.setattr(clock, "LIVE_QUEUES", [])


def store_values_without_a_lease(patches):
    """A fill puts its lease back just before it stores, whatever a write has done meanwhile."""

    @_around(patches, Values, "store")
    async def store(real, values, keys, lease, *arguments):
        await values.overwrite(dict.fromkeys(keys, lease), _LEASE_SECONDS)
        await real(values, keys, lease, *arguments)


def store_viewer_records_without_a_lease(patches):
    @_around(patches, ViewerRecords, "store")
    async def store(real, records, user_id, lease, *arguments):
        key = records._keys.viewer(user_id)
        await records._redis.send(key, "SET", key, lease, "EX", _LEASE_SECONDS)
        await real(records, user_id, lease, *arguments)


def leave_blocks_out_of_viewer_records(patches):
    @_around(patches, viewer_records, "encode")
    def encode(real, following, *arguments, **options):
        # A code's lowest bit is set for a block.
        mutes = following.hidden and [code for code in following.hidden if not code & 1]
        return real(replace(following, hidden=mutes), *arguments, **options)


def call_every_author_public(patches):
    """In cached posts, and in the list of accounts that have changed since they were cached."""

    @_around(patches, encoding, "encode")
    def encode(real, post):
        return real(post and replace(post, author_is_private=False))

    @_around(patches, clock, "read_state")
    async def read_state(real, *arguments):
        reading = await real(*arguments)
        public = [(author, False, *rest) for author, _, *rest in reading.changed_accounts]
        return reading._replace(changed_accounts=public)


def call_every_audience_public(patches):
    @_around(patches, encoding, "_audience")
    def encode(real, readers):
        return real(readers and readers._replace(audience=Audience.PUBLIC))


def leave_a_threads_new_audience_to_a_job(patches):
    """A write that narrows a post's audience returns while its cached replies have the old one."""

    @_around(patches, Post, "audience_event")
    def audience_event(real, post):
        return replace(real(post), is_restricted=False)


def leave_keywords_out_of_viewer_records(patches):
    @_around(patches, viewer_records, "encode")
    def encode(real, following, *arguments, **options):
        return real(replace(following, keywords=[]), *arguments, **options)


async def _do_nothing(*_):
    pass


def keep_stale_badges(patches):
    patches.setattr(Badges, "discard", _do_nothing)


def keep_stale_threads(patches):
    patches.setattr(Threads, "discard", _do_nothing)


def leave_expiry_to_the_chore(patches):
    """The page builder is told that it is 1970."""
    patches.setattr(ClusterState, "now_ms", lambda _: 0)


def give_each_repost_its_own_original(patches):
    """A repost names its original by a position that no other uses, so none look like copies."""
    originals = {}

    @_around(patches, encoding, "encode")
    def encode(real, post):
        if not (post and post.is_repost and post.repost_of):
            return real(post)
        alias = post.position | _ALIAS_BIT
        originals[alias] = post.repost_of.position
        return real(replace(post, repost_of=post.repost_of._replace(position=alias)))

    def through_aliases(find):
        async def find_posts(positions):
            real_positions = {at: originals.get(at, at) for at in positions}
            found = await find(list(set(real_positions.values())))
            return {at: found[real] for at, real in real_positions.items() if real in found}

        return find_posts

    @_around(patches, Pipeline, "__init__")
    def make_pipeline(real, pipeline, builder, lookups, *arguments, **options):
        posts = lookups[need.POST]
        posts = posts._replace(fetch=through_aliases(posts.fetch), load=through_aliases(posts.load))
        real(pipeline, builder, {**lookups, need.POST: posts}, *arguments, **options)
