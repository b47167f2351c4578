"""Calls that draw screens, and their replies as plain values."""

EVERYTHING = ["INCLUDE_USERS", "INCLUDE_PARENT", "INCLUDE_REPLY_PREVIEW"]


def outline(items):
    """Each item as its depth and its ID, with None for a placeholder."""
    return [(item.depth, None if item.placeholder else item.post.post_id) for item in items]


async def thread(api, post_id, viewer="", **fields):
    pages = await api.to_the_end("GetThread", None, post_id=post_id, viewer_id=viewer, **fields)
    return [line for page in pages for line in outline(page.items)]


async def user(api, user_id, viewer=""):
    """None if BatchGetUsers does not give them."""
    (result,) = (await api.call("BatchGetUsers", viewer_id=viewer, user_ids=[user_id])).results
    return result.user if result.HasField("user") else None
