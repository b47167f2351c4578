"""Records for an import, and what became of them."""


def post(post_id, author="bakery", second=1, **fields):
    when = {"seconds": 1_700_000_000 + second}
    return {"post_id": post_id, "author_id": author, "text": "Text", "create_time": when} | fields


def pair(user, target, **fields):
    return {"user_id": user, "target_id": target} | fields


async def load(api, options=None, **records):
    return await api.call("ImportRecords", records=records, **options or {})


def tally(reply):
    return reply.loaded, reply.duplicates, {it.index: it.reason for it in reply.refused}
