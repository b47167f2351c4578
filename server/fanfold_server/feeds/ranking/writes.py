"""The changes that only ranking reads: impressions, and the app's own features."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from fanfold.v1.admin_pb2 import EVENT_TYPE_FEATURES_SET, EVENT_TYPE_IMPRESSIONS_RECORDED
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import PostEdited, SignalsChanged
from fanfold_server.events.versions import Thing
from fanfold_server.feeds.ranking import features, impressions
from fanfold_server.feeds.ranking.features import Features
from fanfold_server.feeds.ranking.impressions import Impression
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.infra.queues import Queue
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Post


@dataclass
class RecordImpressions(Change):
    # By the post's position.
    seen: Mapping[int, Impression]

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[RecordImpressions]]") -> None:
        seen: dict[tuple[int, int], Impression] = {}
        for write in writes:
            seen |= {(write.user.number, post): it for post, it in write.change.seen.items()}
            if write.change.seen:
                write.emit(SignalsChanged(write.user_id))
        cap = transaction.settings.impression_cap
        _, readers = await impressions.record(transaction.connection, seen, cap)
        for write in writes:
            if write.user.number in readers:
                write.log(LogEvent(EVENT_TYPE_IMPRESSIONS_RECORDED, write.user_id))

    def owned(self) -> Sequence[Hashable]:
        return [self.user_id]


@dataclass
class SetFeatures(Change):
    """Sets a user's features or, if the user ID is empty, a post's."""

    post_id: str
    features: Features

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[SetFeatures]]") -> None:
        versions, changed = transaction.versions, {}
        named = await _admit_as_authors(transaction, [it for it in writes if it.change.post_id])
        owners = {
            write: (write.user.number, named[write].position if write in named else 0)
            for write in writes
            if (write in named or not write.change.post_id) and not write.user.deleted
        }
        stored = await features.of_owners(transaction.connection, set(owners.values()))
        await versions.load(
            (user, Thing.FEATURES, post)
            for write, (user, post) in owners.items()
            if write.version is not None
        )
        for write, (user, post) in owners.items():
            event = PostEdited(post) if post else SignalsChanged(write.user_id)
            if not write.earlier and (
                write.version is None or versions.claim(user, Thing.FEATURES, post, write.version)
            ):
                if write.change.features != stored.get((user, post)):
                    post_id = named[write].post_id if post else ""
                    write.log(LogEvent(EVENT_TYPE_FEATURES_SET, write.user_id, post_id=post_id))
                changed[user, post] = stored[user, post] = write.change.features
                write.emit(event, Queue.REACTION)
            else:
                write.confirm(event)
        await features.store(transaction.connection, changed)

    def content(self) -> tuple[object, ...]:
        return "features", *filter(None, [self.post_id]), self.features, ""

    def post_ids(self) -> Sequence[str]:
        return [self.post_id] if self.post_id else []


async def _admit_as_authors(
    transaction: Transaction, writes: Sequence[Write[SetFeatures]]
) -> dict[Write[SetFeatures], Post]:
    """Admits each write as its post's author, and returns the posts.

    A write whose post is missing is deferred if it has a version, and refused if not.
    """
    connection, found = transaction.connection, {}
    subjects = await posts.subjects(connection, [(write.change.post_id, 0) for write in writes])
    stored = await posts.at_positions(connection, [it.link.position for it in subjects.values()])
    for write in writes:
        post_id, arguments = write.change.post_id, {"features": write.change.features}
        subject = subjects.get((post_id, 0))
        if subject and not stored[subject.link.position].deleted:
            found[write] = stored[subject.link.position]
        elif write.version is None:
            write.error = PostNotFound()
        elif not subject:
            await deferred.defer(connection, write, deferred.Kind.FEATURES, post_id, arguments)
    admitted = await transaction.admit_as({write: it.author_id for write, it in found.items()})
    return {write: found[write] for write in admitted}
