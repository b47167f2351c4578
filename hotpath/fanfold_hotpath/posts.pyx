"""Decodes a cached post: a header that decides who may see it, and then its wire bytes.

    | flags: 2 | revision: 4 | author: 4 | replies to: 4 | original: 8 | its author: 4 | item |

Before the item come those of these parts that the flags name:

    a reply in another's thread   | the author of the thread's first post: 4 |
    a back-dated post             | its arrival: 8 |
    an audience, feeds, mentions  | length: 2 | its audience | length: 2 | its first post's |
    an expiry, or moderation      | when it expires: 8 | its moderation: 8 | its author's: 8 |
    for ranking                   | the counts of rank.pyx: 24 | length: 2 | the app's features |
    a reply                       | its parent: 8 | its thread's first post: 8 |

The item is a Post, framed as the `post` of one of a reply's `items`. It holds nothing that is
particular to a reader. A deleted post's value is empty: a tombstone.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fanfold_hotpath.audiences cimport take_audience
from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport bytes_of, span_of, take_number, take_span

cdef enum:
    PRIVATE_FLAG = 1
    REPOST_FLAG = 2
    PULLED_FLAG = 4
    SIGNALS_FLAG = 8
    ROOT_FLAG = 16
    PRIVATE_ROOT_FLAG = 32
    LATE_FLAG = 64
    AUDIENCE_FLAG = 128
    TIMED_FLAG = 256
    REPLY_FLAG = 512
    HIDDEN_REPLY_FLAG = 1024
    ALL_FLAGS = 2047
    COUNTS_BYTES = 24


@cython.final
@cython.no_gc
cdef class CachedPost:
    @property
    def author(self):
        return self.header.author

    @property
    def is_reply(self):
        return self.header.replies_to != 0

    @property
    def engagement(self):
        return bytes_of(self.counts)

    @property
    def features(self):
        return bytes_of(self.app_features)

    @property
    def post(self):
        return bytes_of(self.header.message)


DELETED = CachedPost()
DELETED.value, DELETED.header.is_deleted = b"", True
TOMBSTONE = DELETED


cpdef CachedPost decode(uint64_t position, bytes value):
    if not span_of(value).size:
        return DELETED
    cdef CachedPost post = decode_outline(position, value)
    cdef Span rest = post.item
    if post.counts.size:
        post.app_features = take_span(&rest, take_number(&rest, 2))
    if value[0] << 8 & REPLY_FLAG:
        post.parent, post.root = take_number(&rest, 8), take_number(&rest, 8)
        if not (post.parent and post.root) or (post.parent | post.root) >> 63:
            raise ValueError("the reply has no thread")
    post.item, post.is_outline = rest, False
    post.header.message = only_field(only_field(rest))
    # A Post starts with its ID and its author's.
    rest = post.header.message
    take_field(&rest, 1)
    post.author_id = take_field(&rest, 2)
    return post


cdef CachedPost decode_outline(uint64_t position, bytes value):
    """Decodes up to the end of the counts. Whatever follows them is left in `item`."""
    cdef Span rest = span_of(value)
    cdef CachedPost post = CachedPost.__new__(CachedPost)
    post.value, post.size = value, rest.size
    cdef int flags = take_number(&rest, 2)
    post.revision = take_number(&rest, 4)
    post.header.author = take_number(&rest, 4)
    post.header.replies_to = take_number(&rest, 4)
    cdef uint64_t original = take_number(&rest, 8)
    post.header.original_author = take_number(&rest, 4)
    if flags & ROOT_FLAG:
        post.header.root_author = take_number(&rest, 4)
    if flags & LATE_FLAG:
        post.arrival = take_number(&rest, 8)
    if flags & AUDIENCE_FLAG:
        post.header.audience = take_audience(&rest)
        post.header.root_audience = take_audience(&rest)
    if flags & TIMED_FLAG:
        post.header.expire_ms = take_number(&rest, 8)
        post.header.moderation = take_number(&rest, 8)
        post.header.author_moderation = take_number(&rest, 8)
    post.header.is_hidden_reply = flags & HIDDEN_REPLY_FLAG
    post.header.author_is_private = flags & PRIVATE_FLAG
    post.header.root_is_private = flags & PRIVATE_ROOT_FLAG
    post.is_repost, post.is_pulled = flags & REPOST_FLAG != 0, flags & PULLED_FLAG != 0
    if (
        flags > ALL_FLAGS
        or not post.header.author
        or max(post.header.author, post.header.replies_to, post.header.original_author) > INT32_MAX
        or post.header.root_author > INT32_MAX
        or (post.header.root_is_private and not post.header.root_author)
        or (original | post.arrival) >> 63
        or (original == 0) != (post.header.original_author == 0)
        or (post.is_repost and not original)
    ):
        raise ValueError("the post has no header")
    post.original = original
    post.subject = post.original if post.is_repost else position

    if flags & SIGNALS_FLAG:
        post.counts = take_span(&rest, COUNTS_BYTES)
    post.item, post.is_outline = rest, True
    return post


def as_items(list posts not None):
    """See posts.pyi."""
    cdef Buffer items = Buffer()
    for post in posts:
        items.put((<CachedPost?>post).item)
    return items.finish()


def features_of(list posts not None):
    """See posts.pyi."""
    cdef Buffer features = Buffer()
    for post in posts:
        features.put((<CachedPost?>post).app_features)
    return features.finish()


cdef Span only_field(Span message) except *:
    cdef Span field = take_field(&message, 1)
    if message.size:
        raise ValueError("the post has bytes after its end")
    return field


cdef Span take_field(Span* rest, int number) except *:
    """The body of a length-delimited protobuf field."""
    cdef uint64_t size = 0, digit
    cdef int shift
    if take_number(rest, 1) == <uint64_t>(number << 3 | 2):
        for shift in range(0, 28, 7):
            digit = take_number(rest, 1)
            size |= (digit & 0x7F) << shift
            if digit < 0x80:
                return take_span(rest, size)
    raise ValueError("the post is not framed")
