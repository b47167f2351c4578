"""What a named, popular or filtered page should hold, or one with muted keywords, by plain SQL.

Nobody in this data has more celebrities than a first page reads, or posts of their own.
"""

from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.bench.stores import Stores
from fanfold_loadtest.bench.truth import PAGE_OF_SHOWN, Item

_CONTENT = "author, post_id, text, reply_to, repost_of"
_FEED = "(SELECT number FROM fanfold.users WHERE user_id = fanfold.feed_account($1))"
# `OFFSET 0` has Postgres go by author, and not scan every post.
_THEIR_POSTS = """LATERAL (
    SELECT * FROM fanfold.posts WHERE author = followee AND NOT deleted OFFSET 0
) AS post"""
# Far more than collapsing can drop.
_NEWEST = f"ORDER BY 1 DESC LIMIT {4 * PAGE_SIZE}"

# Each gives posts, with the number that orders them as `position`.
_GROUP = f"""
SELECT position, {_CONTENT} FROM fanfold.group_posts
JOIN fanfold.posts ON position = post WHERE feed = {_FEED} {_NEWEST}
"""
_LIST = f"""
SELECT position, {_CONTENT} FROM fanfold.follows, {_THEIR_POSTS} WHERE follower = {_FEED} {_NEWEST}
"""
_COLLECTION = f"""
SELECT added.position, {_CONTENT} FROM fanfold.collected_posts AS added
JOIN fanfold.posts ON posts.position = post WHERE feed = {_FEED}
"""
_POPULAR = f"""
SELECT score AS position, {_CONTENT} FROM fanfold.popularity
JOIN fanfold.posts ON position = post WHERE audience = 1 {_NEWEST}
"""
_NAMED = {
    **dict.fromkeys(("group", "private_group", "topic"), _GROUP),
    "list": _LIST,
    "collection": _COLLECTION,
}
# $2 is a label or empty, and $3 says whether keywords are heeded. A repost goes by its original.
_HOME = rf"""
WITH followed AS (SELECT followee FROM fanfold.follows WHERE follower = $1), brought AS (
    SELECT position, {_CONTENT} FROM followed, {_THEIR_POSTS}
    WHERE reply_to IS NULL OR (SELECT author FROM fanfold.posts WHERE position = post.reply_to)
                              IN (SELECT * FROM followed)
    UNION ALL
    SELECT position, {_CONTENT} FROM fanfold.group_posts JOIN fanfold.posts ON position = post
    WHERE feed IN (SELECT * FROM followed)
    ORDER BY position DESC OFFSET 0
)
SELECT position, {_CONTENT} FROM brought, LATERAL (
    SELECT text AS words, labels AS marks FROM fanfold.posts
    WHERE position = coalesce(brought.repost_of, brought.position) LIMIT 1
) AS subject
WHERE ($2 = '' OR marks ? $2) AND NOT ($3 AND coalesce(lower(words) ~ (
    SELECT '\m(' || string_agg(keyword, '|') || ')\M' FROM fanfold.muted_keywords WHERE owner = $1
), false))
{_NEWEST}
"""


async def named_page(stores: Stores, kind: str, feed_id: str) -> list[Item]:
    return await _page(stores, _NAMED[kind], feed_id)


async def popular_page(stores: Stores) -> list[Item]:
    return await _page(stores, _POPULAR)


async def home_page(
    stores: Stores, reader: int, label: str = "", heeds_keywords: bool = True
) -> list[Item]:
    return await _page(stores, _HOME, reader, label, heeds_keywords)


async def _page(stores: Stores, shown: str, *arguments: object) -> list[Item]:
    query = f"WITH shown AS ({shown}){PAGE_OF_SHOWN.format(size=PAGE_SIZE, skip=0)}"
    return list(map(Item._make, await stores.postgres.fetch(query, *arguments)))
