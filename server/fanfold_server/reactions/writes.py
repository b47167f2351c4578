"""Reacting to posts, and taking that back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import Act, LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import Reacted
from fanfold_server.events.versions import Thing
from fanfold_server.graph.affinity import Earning, earn
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Link
from fanfold_server.reactions.store import Reactions

# By whether the user had a reaction, and whether they have one now.
_EVENT_TYPES = {
    (False, True): admin_pb2.EVENT_TYPE_REACTION_ADDED,
    (True, True): admin_pb2.EVENT_TYPE_REACTION_CHANGED,
    (True, False): admin_pb2.EVENT_TYPE_REACTION_REMOVED,
}
# By a post's ID and the viewer who names it.
_Subjects = Mapping[tuple[str, int], posts.Subject]


@dataclass
class SetReaction(Change):
    """With `wants_counts`, its result is the post's counts, or None if the user may not see it."""

    post_id: str
    # None takes the reaction back.
    kind: str | None
    wants_counts: bool = False

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[SetReaction]]") -> None:
        versions, earnings = transaction.versions, []
        writes = [write for write in writes if not write.user.deleted]
        named = [(write.change.post_id, write.viewer) for write in writes]
        subjects = await posts.subjects(transaction.connection, named)
        links = await _posts_of(transaction, writes, subjects)
        pairs = {write: (write.user.number, link.position) for write, link in links.items()}
        reactions = await Reactions.load(transaction.connection, set(pairs.values()))
        await versions.load(
            (user, Thing.REACTION, post)
            for write, (user, post) in pairs.items()
            if write.version is not None
        )
        for write, (user, post) in pairs.items():
            kind, author, old = write.change.kind, links[write].author, reactions.get((user, post))
            if write.version is None and kind is None:
                transaction.keep_from_imports(user, Thing.REACTION, post)
            is_latest = write.version is None or versions.claim(
                user, Thing.REACTION, post, write.version
            )
            if not (is_latest and reactions.set((user, post), kind)):
                write.confirm(Reacted(write.user_id, post, author))
                continue
            write.emit(Reacted(write.user_id, post, author))
            _report(write, links[write], had_one=old is not None)
            if old is None:
                earnings.append(Earning(user, author, 1))
            elif kind is None:
                earnings.append(Earning(user, author, -1, old.microseconds))
        await reactions.store()
        await earn(transaction, earnings)
        await _give_counts(transaction, writes, subjects, reactions)

    def content(self) -> tuple[object, ...]:
        return "react", self.post_id, self.kind, ""

    def post_ids(self) -> Sequence[str]:
        return [self.post_id]


def _report(write: Write[SetReaction], post: Link, had_one: bool) -> None:
    user, has_one = write.user.number, write.change.kind is not None
    write.log(LogEvent(_EVENT_TYPES[had_one, has_one], write.user_id, post_id=post.post_id))
    if had_one != has_one and post.author != user:
        kind = feed_pb2.NOTIFICATION_TYPE_REACTION
        write.acts.append(Act(kind, user, post.author, post.position, post.position, has_one))


async def _posts_of(
    transaction: Transaction, writes: Collection[Write[SetReaction]], subjects: _Subjects
) -> dict[Write[SetReaction], Link]:
    """The post that each write reacts to. It answers, defers or refuses the others."""
    connection, links = transaction.connection, {}
    for write in writes:
        post_id, kind = write.change.post_id, write.change.kind
        subject = subjects.get((post_id, write.viewer))
        if subject and write.earlier:
            write.confirm(Reacted(write.user_id, subject.link.position, subject.link.author))
        # A reaction can be taken back from a post that has been hidden since.
        elif subject and (subject.is_visible or kind is None):
            links[write] = subject.link
        elif write.version is None:
            write.error = PostNotFound()
        else:
            await deferred.defer(connection, write, deferred.Kind.REACT, post_id, {"kind": kind})
    return links


async def _give_counts(
    transaction: Transaction,
    writes: Collection[Write[SetReaction]],
    subjects: _Subjects,
    reactions: Reactions,
) -> None:
    asked = {
        write: subject.link.position
        for write in writes
        if write.change.wants_counts
        and (subject := subjects.get((write.change.post_id, write.viewer)))
        and subject.is_visible
    }
    counts = await posts.latest_counts(transaction.connection, set(asked.values())) if asked else {}
    for write, post in asked.items():
        write.result = counts.get(post)
        # The counts can lack the newest deltas, if there are many.
        if post in counts and (own := reactions.get((write.user.number, post))):
            write.result = {f"reaction:{own.kind}": 1} | counts[post]
