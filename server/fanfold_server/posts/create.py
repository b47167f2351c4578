"""Creating posts, replies, reposts and quotes."""

import uuid
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fanfold_server.events.changes import Change, Write
from fanfold_server.events.steps import post_named
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import Group, PostsModerated
from fanfold_server.infra.errors import (
    FailedPrecondition,
    PermissionDenied,
    PostIdTaken,
    PostNotFound,
    TimeIsFull,
)
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.limits import require_in_future
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.queues import Queue
from fanfold_server.posts import (
    arriving,
    attachments,
    backdating,
    deferred,
    placeholders,
    store,
    versioned,
)
from fanfold_server.posts.earnings import earn_affinity
from fanfold_server.posts.groups import Groups, routed
from fanfold_server.posts.model import Content, Draft, Link, Post, Readers
from fanfold_server.posts.reports import report_created
from fanfold_server.posts.reposts import Reposts, reposting
from fanfold_server.posts.store import PostRow, Subject

# By a post's ID and the viewer who names it.
_Subjects = Mapping[tuple[str, int], Subject]


@dataclass
class CreatePost(Change):
    """Its result is the Post, or None if it waits for a post or a feed that it names."""

    draft: Draft
    user_field = "author_id"

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[CreatePost]]") -> None:
        connection = transaction.connection
        await _answer_retries(transaction, [write for write in writes if write.earlier])
        writes = [write for write in writes if not write.earlier]
        own_ids = [write.change.draft.post_id for write in writes if write.version is not None]
        stand_ins = await placeholders.find(connection, own_ids) if own_ids else {}
        if stand_ins and len(writes) > 1:
            # A post that replaces its placeholder moves threads, which the others may name.
            for write in writes:
                await CreatePost.apply(transaction, [write])
            return

        stored = await store.lock(connection, own_ids)
        named = [(it, write.viewer) for write in writes for it in write.change.draft.named_ids]
        subjects = await store.subjects(connection, named)
        reposts = await _load_rules(transaction, writes, stored, subjects)
        posted = [
            (it.user.number, feed_id) for it in writes for feed_id in it.change.draft.feed_ids
        ]
        groups = await Groups.load(connection, posted)
        new: list[_New] = []
        for write in writes:
            if write.version is None:
                with write:
                    new += await _judge(transaction, write, subjects, reposts, groups)
            elif post := stored.get(write.change.draft.post_id):
                with write:
                    await _replay_on_stored(transaction, write, post, reposts, groups)
            else:
                new += await _replay(transaction, write, subjects, reposts, groups, stand_ins)
        if new:
            await _add(transaction, new)
        await deferred.release_for(connection, writes)

    def content(self) -> tuple[object, ...]:
        author_id, post_id, content, *links_and_time, audience, feed_ids, expire_ms = self.draft
        given = author_id, post_id, content[:3], *(it for it in links_and_time if it is not None)
        for_whom = audience, feed_ids, content.labels, content.mentioned_user_ids
        return "post", *given, *([for_whom] if any(for_whom) else []), *filter(None, [expire_ms])

    def users(self) -> dict[str, bool]:
        # A plain post changes nothing else of its author's, so it waits for no other write.
        draft = self.draft
        is_plain = not (draft.named_ids or draft.content.upload_ids or draft.feed_ids)
        others = *map(account_of, draft.feed_ids), *draft.content.mentioned_user_ids
        return dict.fromkeys(others, False) | {
            self.user_id: not is_plain or self.version is not None
        }

    def post_ids(self) -> Sequence[str]:
        return self.draft.named_ids

    def owned(self) -> Sequence[Hashable]:
        own_id = [post_named(self.draft.post_id)] if self.draft.post_id else []
        return [*own_id, reposting(self.user_id)] if self.draft.content.is_blank else own_id

    def reaches_far(self) -> bool:
        # It may bring a post back, or end an earlier repost.
        return self.version is not None


class _New(NamedTuple):
    write: Write[CreatePost]
    post_id: str
    parent: Link | None
    original: Link | None
    readers: Readers
    # False if it has lost to a higher version. It is stored as deleted, so its replies can stand.
    stands: bool = True
    stand_in: placeholders.Placeholder | None = None


async def _answer_retries(transaction: Transaction, writes: Sequence[Write[CreatePost]]) -> None:
    """With the first call's reply, however the post has been edited since."""
    positions = [int(it.earlier.outcome or it.earlier.position or 0) for it in writes if it.earlier]
    posts = await store.at_positions(transaction.connection, positions)
    for write, position in zip(writes, positions, strict=True):
        content = await attachments.filled_in(transaction.connection, write.change.draft.content)
        _reply_with(write, replace(posts[position], content=content, counts={}, edit_time=None))
        # With no position, the first call found a repost that stood, and gave it no groups.
        if write.change.draft.feed_ids and write.earlier and write.earlier.position:
            groups = [Group(0, it, 0, is_pulled=False) for it in write.change.draft.feed_ids]
            readers = write.result.readers._replace(groups=groups)
            write.result = replace(write.result, readers=readers)


def _reply_with(write: Write[CreatePost], post: Post) -> None:
    write.result = post
    if not post.deleted:
        write.confirm(post.event())


async def _load_rules(
    transaction: Transaction,
    writes: Sequence[Write[CreatePost]],
    stored: Mapping[str, Post],
    subjects: _Subjects,
) -> Reposts:
    """Loads the versions that the writes will be judged by, and the reposts that stand."""
    pairs, things = [], []
    for write in writes:
        draft, author, reposted = write.change.draft, write.user.number, None
        if draft.content.is_blank:
            subject = subjects.get((draft.repost_of_post_id, write.viewer))
            post = stored.get(draft.post_id) if write.version is not None else None
            if reposted := post.repost_of if post else subject and subject.link:
                pairs.append((author, reposted.position))
        if write.version is not None:
            things += versioned.things_of(author, draft.post_id, reposted)
    await transaction.versions.load(things)
    return await Reposts.load(transaction.connection, pairs)


async def _judge(
    transaction: Transaction,
    write: Write[CreatePost],
    subjects: _Subjects,
    reposts: Reposts,
    groups: Groups,
) -> list[_New]:
    """For a write with no version."""
    draft, author = write.change.draft, write.user.number
    require_in_future(draft.expire_ms * 1000 or None)

    def visible(field: str) -> Subject | None:
        subject = subjects.get((post_id := getattr(draft, field), author))
        if post_id and not (subject and subject.is_visible):
            raise PostNotFound(field)
        return subject

    parent, original = visible("reply_to_post_id"), visible("repost_of_post_id")
    if parent and parent.author_is_outside:
        message = "only someone who may read one of the thread's feeds can reply in it"
        raise PermissionDenied("NOT_A_MEMBER", message)
    if original and original.is_anothers_private_post:
        raise FailedPrecondition("POST_IS_PRIVATE", "only a public post can be reposted or quoted")
    groups.require_leave_to_post(author, draft)
    readers = groups.readers(draft)
    if original and draft.content.is_blank:
        standing = reposts.standing(author, original.link.position)
        if standing and draft.post_id in ("", standing.post_id):
            # Nothing is stored, and a retry must store nothing either, even after an undo.
            write.outcome = str(standing.position)
            _reply_with(write, await store.at_position(transaction.connection, standing.position))
            return []
        reposts.add(author, original.link.position)
    post_id = draft.post_id or str(uuid.uuid4())
    return [_New(write, post_id, parent and parent.link, original and original.link, readers)]


async def _replay(
    transaction: Transaction,
    write: Write[CreatePost],
    subjects: _Subjects,
    reposts: Reposts,
    groups: Groups,
    stand_ins: Mapping[str, placeholders.Placeholder],
) -> list[_New]:
    """For a write with a version, whose post is not stored yet."""
    draft = write.change.draft
    missing = [post_id for post_id in draft.named_ids if (post_id, 0) not in subjects]
    if missing := missing + list(map(account_of, groups.not_created(draft))):
        await versioned.defer_create(transaction, write, draft, missing[0])
        return []
    with write:
        readers = groups.readers(draft)
    if write.error:
        return []
    parent, original = (
        subjects[post_id, 0].link if post_id else None
        for post_id in (draft.reply_to_post_id, draft.repost_of_post_id)
    )
    reposted = original if draft.content.is_blank else None
    stands = await versioned.claim_create(transaction, write, draft.post_id, reposted, reposts)
    if stands:
        versioned.claim_content(transaction, write, draft.post_id, draft.content)
    stand_in = None
    if draft.post_id in stand_ins:
        above = [link for link in (parent, reposted) if link]
        stand_in = await arriving.make_way(transaction.connection, draft.post_id, above)
    return [_New(write, draft.post_id, parent, original, readers, stands, stand_in)]


async def _replay_on_stored(
    transaction: Transaction, write: Write[CreatePost], post: Post, reposts: Reposts, groups: Groups
) -> None:
    """For a write with a version, whose post is stored already."""
    draft = write.change.draft
    if missing := groups.not_created(draft):
        await versioned.defer_create(transaction, write, draft, account_of(missing[0]))
    else:
        await versioned.create_again(
            transaction, write, draft, groups.readers(draft), post, reposts
        )


async def _add(transaction: Transaction, new: Sequence[_New]) -> None:
    connection, settings = transaction.connection, transaction.settings
    sources = {it.write.user.number for it in new}
    sources.update(group.number for it in new for group in it.readers.groups)
    given_ids = [it.post_id for it in new if it.write.change.draft.post_id]
    places = await store.places(connection, settings, sources, len(new), given_ids)
    own_positions = await _own_positions(transaction, new)

    posts: dict[_New, Post] = {}
    for it, now in zip(new, places.positions, strict=True):
        write, draft = it.write, it.write.change.draft
        if it.post_id in places.taken_ids:
            if write.version is not None:
                # Its versions are claimed, so only a rollback can refuse it.
                raise PostIdTaken
            write.error = PostIdTaken()
            continue
        position = min(now, own_positions.get(write, now))
        write.position, write.outcome = now, str(position) if position < now else None
        posts[it] = Post(
            *(position, it.post_id, write.user.number, draft.author_id),
            content=draft.content if it.stands else Content(),
            pulled=write.user.number in places.celebrities,
            deleted=not it.stands,
            is_restorable=not it.stands,
            reply_to=it.parent,
            repost_of=it.original,
            is_repost=draft.content.is_blank,
            readers=routed(it.readers, places.celebrities),
            arrival=now if position < now else 0,
            expire_ms=draft.expire_ms,
        )
    replies, _ = await store.insert(
        connection, list(map(PostRow.of, posts.values())), places.celebrities
    )
    if moderated := places.moderated_ids - places.taken_ids:
        await store.adopt_moderations(connection, list(moderated))
    await earn_affinity(transaction, [post for post in posts.values() if not post.deleted], 1)

    for it, post in posts.items():
        if it.stand_in:
            subject = it.original if it.original and post.is_repost else post
            await arriving.join(connection, it.write, {it.stand_in.position: subject.position})
        if post.position in replies:
            replies_to, root = replies[post.position]
            post = replace(post, replies_to=replies_to, root=root)
        post = await attachments.attach_to_new(connection, post)
        has_expired = 0 < post.expire_ms <= milliseconds_of(post.arrival or post.position)
        it.write.result = replace(post, deleted=True) if has_expired else post
        if post.post_id in moderated:
            it.write.emit(PostsModerated([], [post.author_id]))
        its_sources = post.author, *(group.number for group in post.readers.groups)
        queue = Queue.SMALL if places.large_fan_outs.isdisjoint(its_sources) else Queue.LARGE
        it.write.emit(post.event(), queue, it.write.position)
        if not post.deleted:
            mentioned = (transaction.accounts[user] for user in post.content.mentioned_user_ids)
            report_created(it.write, post, [account.number for account in mentioned])


async def _own_positions(
    transaction: Transaction, new: Sequence[_New]
) -> dict[Write[CreatePost], int]:
    """For the posts that bring their own time."""
    wishes = {
        it.write: backdating.Wish(
            *(it.post_id, draft.microseconds),
            links=[link.position for link in (it.parent, it.original) if link],
            is_repost=draft.content.is_blank,
            first_reply=it.stand_in and it.stand_in.first_reply,
        )
        for it in new
        if (draft := it.write.change.draft).microseconds is not None
    }
    found = await backdating.free_positions(transaction.connection, list(wishes.values()), set())
    if None in found:
        raise TimeIsFull
    return dict(zip(wishes, filter(None, found), strict=True))
