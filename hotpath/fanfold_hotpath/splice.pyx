"""Writes a reply as protobuf. A post's stored bytes are copied in, and never parsed.

    | items | length | post | length | stored bytes | original | ... | reposted_by | ... |
                      └──────────────────────────── one FeedItem ────────────────────────┘
"""

from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.posts cimport CachedPost
from fanfold_hotpath.spans cimport prefetch, span_of
from fanfold_hotpath.wire cimport (
    ITEM_CATCH_UP, ITEM_FEED_ID, ITEM_ORIGINAL, ITEM_POST, ITEM_REACTION, ITEM_REPOSTED_BY, ITEMS
)

cdef enum:
    VARINT = 0
    LENGTH_DELIMITED = 2
    CACHE_LINE_BYTES = 64


cdef int put_items(Buffer out, list items) except -1:
    cdef Buffer fields = Buffer.__new__(Buffer)
    cdef Py_ssize_t at
    cdef Item item
    for item in items:
        for at in range(0, item.post.header.message.size, CACHE_LINE_BYTES):
            prefetch(item.post.header.message.data + at)
    for item in items:
        fields.size = 0
        put_fields_of(fields, item)
        put_field(out, ITEMS, Span(fields.data, fields.size))


cdef int put_fields_of(Buffer out, Item item) except -1:
    cdef CachedPost repost
    put_field(out, ITEM_POST, item.post.header.message)
    put_number(out, ITEM_CATCH_UP, item.is_catching_up)
    if item.original is not None:
        put_field(out, ITEM_ORIGINAL, item.original.header.message)
    if item.reposts is not None:
        for repost in item.reposts:
            put_field(out, ITEM_REPOSTED_BY, repost.author_id)
    if item.reaction is not None:
        put_field(out, ITEM_REACTION, span_of(item.reaction))
    if item.explanation is not None:
        out.put(span_of(item.explanation))
    if item.via.size:
        put_field(out, ITEM_FEED_ID, item.via)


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
