"""Gives each field of a post's content the value of its highest create or edit."""

from collections.abc import Mapping
from typing import Any

from fanfold_server.events import versions
from fanfold_server.events.transaction import Change
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.posts import deferred, limits
from fanfold_server.posts.create import edit_content
from fanfold_server.posts.deferred import OTHER_EDITS, DeferredWrite, Kind, from_json, to_json
from fanfold_server.posts.model import Content, Post


async def claim_every_field(change: Change, post: Post, version: int) -> None:
    for name in Content._fields:
        await versions.claim(change.connection, post.author, Thing(name), post.post_id, version)


async def set_content(change: Change, post: Post, fields: Mapping[str, Any], version: int) -> Post:
    """Out of their order, edits can leave a post blank or too large. Those wait for the rest."""
    connection, author, post_id = change.connection, post.author, post.post_id
    unfit = await deferred.take_unfit_edits(connection, author, post_id)
    edits = [(version, fields), *((at, from_json(arguments)) for at, arguments in unfit)]
    values, won_at = {}, {}
    for at, given in sorted(edits, key=lambda edit: edit[0]):
        for name, value in given.items():
            if at > await versions.highest(connection, author, Thing(name), post_id):
                values[name], won_at[name] = value, at

    if not (post.is_repost or _fits(post.content._replace(**values))):
        for name, at in won_at.items():
            arguments = to_json({name: values[name]})
            await deferred.add(
                connection, DeferredWrite(OTHER_EDITS, author, Kind.EDIT, post_id, at, arguments)
            )
        return post
    for name, at in won_at.items():
        await versions.claim(connection, author, Thing(name), post_id, at)
    return await edit_content(change, post, values)


def _fits(content: Content) -> bool:
    try:
        limits.whole(content)
    except InvalidArgument:
        return False
    return True
