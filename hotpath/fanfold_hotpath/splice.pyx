"""Writes a reply as protobuf. A post's stored bytes are copied in, and never parsed.

    | items | length | post | length | stored bytes | original | ... | reposted_by | ... |
                      └──────────────────────────── one FeedItem ────────────────────────┘
"""

from fanfold_hotpath.fields cimport next_field, next_varint
from fanfold_hotpath.posts cimport CachedPost
from fanfold_hotpath.spans cimport bytes_of, prefetch, span_of
from fanfold_hotpath.wire cimport (
    COUNTS, ITEM_CATCH_UP, ITEM_DEPTH, ITEM_FEED_ID, ITEM_HIDDEN_REPLY, ITEM_ORIGINAL, ITEM_PARENT,
    ITEM_PLACEHOLDER, ITEM_POST, ITEM_QUOTED, ITEM_REACTION, ITEM_REPLIES, ITEM_REPOSTED_BY, KEY,
    REACTIONS, REACTIONS_BY_KIND, USERS, VALUE,
)

cdef enum:
    VARINT = 0
    LENGTH_DELIMITED = 2
    CACHE_LINE_BYTES = 64


cdef int put_items(Buffer out, int field, list items) except -1:
    cdef Buffer fields = Buffer.__new__(Buffer)
    cdef Py_ssize_t at
    cdef Item item
    for item in items:
        if item.post is not None:
            for at in range(0, item.post.header.message.size, CACHE_LINE_BYTES):
                prefetch(item.post.header.message.data + at)
    for item in items:
        fields.size = 0
        if item.post is None:
            put_number(fields, ITEM_PLACEHOLDER, True)
        else:
            put_fields_of(fields, item, ITEM_ORIGINAL, ITEM_REACTION)
        put_number(fields, ITEM_DEPTH, item.depth)
        put_field(out, field, Span(fields.data, fields.size))


cdef int put_fields_of(Buffer out, Item item, int original_field, int reaction_field) except -1:
    """GetPostResponse has its own numbers for those two fields."""
    cdef CachedPost post
    cdef bint is_repost = item.post.is_repost
    put_post(out, ITEM_POST, item.post, None if is_repost else item.reaction)
    put_number(out, ITEM_CATCH_UP, item.is_catching_up)
    if item.original is not None:
        put_post(out, original_field, item.original, item.reaction if is_repost else None)
    if item.reposts is not None:
        for post in item.reposts:
            put_field(out, ITEM_REPOSTED_BY, post.author_id)
    if item.reaction is not None:
        put_bytes(out, reaction_field, item.reaction)
    if item.explanation is not None:
        out.put(span_of(item.explanation))
    if item.via.size:
        put_field(out, ITEM_FEED_ID, item.via)
    if item.parent is not None:
        put_field(out, ITEM_PARENT, item.parent.header.message)
    if item.replies is not None:
        for post in item.replies:
            put_field(out, ITEM_REPLIES, post.header.message)
    if item.quoted is not None:
        put_field(out, ITEM_QUOTED, item.quoted.header.message)
    put_number(out, ITEM_HIDDEN_REPLY, item.is_hidden_reply)


cdef inline int put_post(Buffer out, int field, CachedPost post, bytes reaction) except -1:
    if reaction is None:
        put_field(out, field, post.header.message)
    else:
        put_bytes(out, field, counting(post.header.message, reaction))


cdef bytes counting(Span message, bytes reaction):
    """The Post, with the reader's own reaction counted if its cached counts have none of that kind.

    Protobuf merges a second `counts` into the first.
    """
    cdef Span rest = message, counts, entry, kind
    cdef uint64_t tag = 0, total = 0
    if not next_field(&rest, COUNTS, &counts):
        counts = Span(message.data, 0)
    rest = counts
    while next_field(&rest, REACTIONS_BY_KIND, &entry):
        if next_field(&entry, KEY, &kind) and bytes_of(kind) == reaction:
            return bytes_of(message)
    if next_varint(&counts, &tag) and tag == REACTIONS << 3 | VARINT:
        next_varint(&counts, &total)
    cdef Buffer own = Buffer(), more = Buffer(), out = Buffer()
    put_bytes(own, KEY, reaction)
    put_number(own, VALUE, 1)
    put_number(more, REACTIONS, total + 1)
    put_field(more, REACTIONS_BY_KIND, Span(own.data, own.size))
    out.put(message)
    put_field(out, COUNTS, Span(more.data, more.size))
    return out.finish()


cdef int put_users(Buffer out, dict users) except -1:
    """Takes serialised Users by ID, or None."""
    if not users:
        return 0
    cdef Buffer entry = Buffer.__new__(Buffer)
    for user_id, user in users.items():
        entry.size = 0
        put_bytes(entry, KEY, (<str>user_id).encode())
        put_bytes(entry, VALUE, user)
        put_field(out, USERS, Span(entry.data, entry.size))


cdef int put_bytes(Buffer out, int field, bytes body) except -1:
    put_field(out, field, span_of(body))


cdef int put_field(Buffer out, int field, Span body) except -1:
    out.put_varint(field << 3 | LENGTH_DELIMITED)
    out.put_varint(body.size)
    out.put(body)


cdef int put_number(Buffer out, int field, uint64_t number) except -1:
    """Leaves out a 0, as protobuf does."""
    if number:
        out.put_varint(field << 3 | VARINT)
        out.put_varint(number)


cdef int put_numbers(Buffer out, int field, list numbers) except -1:
    for number in numbers:
        put_number(out, field, number)
