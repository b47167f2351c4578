"""Gives the page builder the values of a world, each by way of its encoding in Redis."""

import struct
from dataclasses import replace
from random import Random

from fanfold_hotpath import need, posts
from fanfold_hotpath.segments import Source, packed_timeline, unknown_timeline, zset_timeline
from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_hotpath.walks import Walk
from fanfold_server.accounts import cache as cached_users
from fanfold_server.feeds.ranking import signals
from fanfold_server.feeds.ranking.features import ReaderFeatures
from fanfold_server.graph import viewer_records as viewers
from fanfold_server.graph.model import Following
from fanfold_server.infra.settings import Settings
from fanfold_server.posts import encoding as cached_posts
from fanfold_server.reactions import encoding as reaction_lists
from fanfold_server.timelines.segments import ENTRY, FLOOR, entry_of, pack_segment
from tests.hotpath.world import USERS, name_of, number_of

WEIGHTS = signals.Weights.of(Settings())
_NODE = struct.Struct(">QII")


def as_packed(segment, free_entries=1):
    floor, entries = segment[: FLOOR.size], segment[FLOOR.size :]
    free, newest = bytes(ENTRY.size * free_entries), entries[:8] or bytes(8)
    return struct.pack(">I8s8s9x", 29 + len(free), newest, floor) + free + entries


def as_members(value):
    """Of a sorted set, from 0xFF and then a segment."""
    return [value[:9], *(value[at : at + ENTRY.size] for at in range(9, len(value), ENTRY.size))]


def decode_post(position, value):
    post = posts.decode(position, value)
    if not cached_posts.all_parse([post]):
        raise ValueError("the post does not parse")
    return post


def pack_walk(nodes, is_whole):
    """Each node is a position, a depth and its flags."""
    return is_whole.to_bytes(8) + b"".join(_NODE.pack(*node) for node in nodes)


def _segment(entries, cap, since=0):
    floor = FLOOR.unpack_from(entries[cap])[0] + 1 if len(entries) > cap else since
    return pack_segment([], floor) + b"".join(entries[:cap])


class Values:
    """Each method is named after a need, and takes its key."""

    def __init__(self, world):
        self.world, self.chance = world, Random(world.seed)
        choose = self.chance.choice
        self.cap, self.reaction_cap = choose([1, 4, 12, 800]), choose([1, 500])
        self.is_packed, self.lists_hidden = choose([True, False]), choose([True, False])
        self.bloom_error_rate = choose([None, None, 0.01, 0.9])
        self.orders, self.kept_signals = {}, {}
        # The share of values that cannot be read.
        self.outages = 0
        # What happens to the bytes of each value in Redis.
        self.damage = lambda value: value

    def find(self, kind, keys):
        find = getattr(self, kind.replace(" ", "_"))
        # A set's order differs from run to run, and the chances must not.
        keys = sorted(keys, key=repr) if kind in (need.POST, need.OUTBOX) else keys
        return {key: find(key) for key in keys if self.chance.random() >= self.outages}

    def viewer(self, user_id):
        world, reader = self.world, number_of(user_id)
        heard, (blocked, muted) = self._heard_by(reader), self._hidden_from(reader)
        codes = sorted([2 * it for it in muted] + [2 * it + 1 for it in blocked])
        following = Following(
            reader,
            heard,
            [it for it in heard if it in world.celebrities],
            len(world.celebrities),
            [it for it in sorted(muted) if (reader, it) in world.follows],
            codes if self.lists_hidden else None,
            no_reposts=sorted(it for user, it in world.no_reposts if user == reader),
            keywords=["spoiler"] * (reader in world.spoiler_shy),
            follows_groups=max(heard, default=0) not in (0, *USERS),
            requested=sorted(it for user, it in world.requests if user == reader),
        )
        value = viewers.encode(following, self.bloom_error_rate if heard else None)
        return self._decoded(lambda it: ViewerRecord(user_id, it), value)

    def follows(self, key):
        return set(self._heard_by(number_of(key[0]))).intersection(key[1])

    def hidden(self, key):
        return [it.intersection(key[1]) for it in self._hidden_from(number_of(key[0].user_id))]

    def timeline(self, key):
        if self.chance.random() < 3 * self.outages:
            return unknown_timeline(key[0], is_being_rebuilt=self.chance.random() < 0.8)
        (user_id, depth), reader = key, number_of(key[0])
        # It has the posts of some whom the reader has since unfollowed, muted or blocked.
        authors = {*self._heard_by(reader), *USERS[reader % 2 :: 2]}
        segment = _segment(self._entries(reader, pushed_by=authors), self.cap)
        is_whole = not depth or len(segment) < ENTRY.size * depth
        head = segment if is_whole else segment[: FLOOR.size + ENTRY.size * depth]
        if self.is_packed:
            return self._decoded(lambda it: packed_timeline(user_id, it, is_whole), as_packed(head))
        return self._decoded(
            lambda it: zset_timeline(user_id, as_members(it), is_whole), b"\xff" + head
        )

    rebuilt_timeline = timeline

    def outbox(self, author):
        return self._source(need.OUTBOX, author, self._entries(pulled_from=[author]))

    def overflow(self, key):
        return self._source(need.OVERFLOW, key[2], self._entries(pulled_from=key[2]))

    def profile(self, user_id):
        return self._source(need.PROFILE, user_id, self._entries(number_of(user_id)))

    def replies(self, parent):
        return self._source(need.REPLIES, parent, self._replies_to(parent))

    def thread(self, root):
        return self._decoded(lambda it: Walk(it).as_head(), self._walk(root, 0, self.cap))

    def walk(self, key):
        """It needs no forks, since it has the whole thread. None here is so deep that it climbs."""
        below, depth, *_, steps = key
        return Walk(self._walk(below, depth, steps))

    def ancestors(self, key):
        reply = self.world.posts.get(key[0])
        return [it.position for it in [reply, *self.world.above(reply)][:-1]] if reply else []

    def user(self, user_id):
        known = {name_of(user): user for user in USERS}
        value = (
            cached_users.encode(self.world.profile_of(known[user_id])) if user_id in known else b""
        )
        return self._decoded(lambda it: cached_users.decode(user_id, it), value)

    def archive(self, key):
        sources, below, since, count, except_by = key
        entries = [entry for source in sources.members for entry in self._all_of(source)]
        wanted = [
            ENTRY.pack(position, author, flags)
            for position, author, flags in sorted(map(ENTRY.unpack, entries), reverse=True)
            if since <= position < below and author not in except_by
        ]
        return _segment(wanted, count, since)

    def post(self, position):
        post, erased = self.world.posts.get(position), self.world.deleted - self.world.just_deleted
        if post and post.thread_readers and self.world.above(post)[-1].author in erased:
            post = replace(post, thread_readers=post.thread_readers._replace(mentioned=()))
        value = cached_posts.encode(None if post and post.author in erased else post)
        return self._decoded(lambda it: decode_post(position, it), value)

    def position(self, post_id):
        return sum(it.position for it in self.world.posts.values() if it.post_id == post_id)

    def newest_reactions(self, user_id):
        newest = sorted(self.world.reactions[number_of(user_id)].items(), reverse=True)
        return self.damage(reaction_lists.encode(newest, self.reaction_cap)[:100])

    def reactions(self, key):
        made = self.world.reactions[number_of(key[0])]
        return {position: made[position] for position in key[1] if position in made}

    def signals(self, user_id):
        affinities = [(it, float(it * self.world.seed % 9), it % 3 == 0) for it in USERS]
        seen = b"".join(map(FLOOR.pack, list(self.world.posts)[::4]))
        value = signals.encode(ReaderFeatures(number_of(user_id), affinities, seen, {"age": 30}))
        decoded = self._decoded(lambda it: signals.Signals(it, WEIGHTS), value)
        # Scores depend on the clock, which stops for a reader at their first ranked page.
        return self.kept_signals.setdefault(user_id, decoded)

    def kept_order(self, key):
        self.orders[key[:2]] = key[2]
        return True

    def order(self, key):
        return self.damage(self.orders.get(key, b""))

    def refresh_limit(self, _):
        return False

    def renewal(self, _):
        return True

    def pull_set(self, size):
        return size <= len(self.world.celebrities) or None

    def _decoded(self, decode, value):
        """A value that is refused, or passes for a lease, is filled again."""
        try:
            return decode(self.damage(value)) or decode(value)
        except ValueError:
            return decode(value)

    def _source(self, kind, name, entries):
        return self._decoded(lambda it: Source(kind, name, it), _segment(entries, self.cap))

    def _walk(self, below, depth, steps):
        """From after the post `below`, which is at this depth under the post that was asked for."""
        world, last = self.world, self.world.posts.get(below)
        line = [last, *world.above(last)] if last else []
        thread = world.below(line[depth]) if depth < len(line) else []
        youngest = {it.reply_to.position: it for _, it in thread}
        nodes = [
            (it.position, at, (it is not youngest[it.reply_to.position]) + 2 * it.deleted)
            for at, it in thread
        ]
        rest = nodes[thread.index((depth, last)) + 1 :] if thread and depth else nodes
        return pack_walk(rest[:steps], is_whole=len(rest) <= steps)

    def _all_of(self, source):
        match source.kind:
            case need.TIMELINE:
                reader = number_of(source.name)
                return self._entries(reader, pushed_by=self._heard_by(reader))
            case need.PROFILE:
                return self._entries(number_of(source.name))
            case need.OUTBOX:
                return self._entries(pulled_from=[source.name])
            case need.OVERFLOW:
                return self._entries(pulled_from=source.name)
        return self._replies_to(source.name)

    def _entries(self, written_by=0, pushed_by=(), pulled_from=()):
        return [
            entry_of(replace(it, deleted=False).event(), is_own=it.author == written_by)
            for it in self.world.newest_first()
            if it.author == written_by
            or it.author in (pulled_from if it.pulled else pushed_by)
            or any(group.number in pushed_by for group in it.readers.groups)
        ]

    def _replies_to(self, parent):
        replies = [it for it in self.world.newest_first() if it.reply_to]
        return [ENTRY.pack(it.position, it.author, 0) for it in replies if it.reply_to[0] == parent]

    def _heard_by(self, reader):
        return sorted(it for user, it in self.world.follows - self.world.mutes if user == reader)

    def _hidden_from(self, reader):
        blocked = {it for it in USERS if self.world.has_block(reader, it)}
        return blocked, {it for user, it in self.world.mutes if user == reader}
