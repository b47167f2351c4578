"""Works out whom each imported post is for."""

from collections.abc import Mapping
from typing import NamedTuple

from fanfold_server.events import feeds
from fanfold_server.graph.follows import Relations
from fanfold_server.infra.errors import CallError, Conflict, FeedNotFound
from fanfold_server.infra.feed_ids import account_of, is_topic
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.posts.groups import Groups
from fanfold_server.transfer.imports import progress
from fanfold_server.transfer.records import PostRecord


class Judged(NamedTuple):
    records: Mapping[int, PostRecord]
    # By index. Each of these records is now in doubt.
    refused: Mapping[int, CallError]


def accounts_named(records: Mapping[int, PostRecord]) -> set[str]:
    """The mentioned users and the topics, which exist from their first use."""
    drafts = [record.draft for record in records.values()]
    topics = {it for draft in drafts for it in draft.feed_ids if is_topic(it)}
    mentioned = {it for draft in drafts for it in draft.content.mentioned_user_ids}
    return mentioned.union(map(account_of, topics))


async def with_readers(connection: Connection, records: Mapping[int, PostRecord]) -> Judged:
    """The accounts of `accounts_named` must be stored already."""
    asking = {
        at: record
        for at, record in records.items()
        if (record.draft.audience or record.draft.feed_ids) and not record.in_doubt
    }
    if not asking:
        return Judged(records, {})
    account_ids = {account_of(it) for record in asking.values() for it in record.draft.feed_ids}
    named = await feeds.of(connection, account_ids)
    created = {feed.feed_id for feed in named.values() if feed.kind}
    public = {it.number: it.feed_id for it in named.values() if it.owner and not it.private}
    in_doubt = {public[it] for it in await progress.in_doubt(connection, list(public))}
    groups, judged, refused = Groups(named, Relations({}, {})), dict(records), {}
    for at, record in asking.items():
        try:
            for place, feed_id in enumerate(record.draft.feed_ids):
                if feed_id not in created:
                    raise FeedNotFound(f"feed_ids[{place}]")
                if feed_id in in_doubt:
                    raise Conflict(
                        f"feed_ids[{place}] is stored as public, but an import gave it as private; "
                        "import that feed as public, or give it a new ID"
                    )
            judged[at] = record._replace(readers=groups.readers(record.draft))
        except CallError as error:
            stand_in = PostRecord.refused(record.draft, record.deleted)
            judged[at], refused[at] = stand_in._replace(author_only=record.author_only), error
    return Judged(judged, refused)


def named_readers(record: PostRecord) -> list[str]:
    """The users who may see the post because of who they are, where a stranger may not."""
    mentioned = record.draft.content.mentioned_user_ids
    return [*mentioned] if record.is_public else [record.draft.author_id, *mentioned]
