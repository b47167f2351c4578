"""A request's filter: it leaves out posts that the reader may see, but did not ask for."""

cimport cython

from fanfold_hotpath.fields cimport has_field, next_field
from fanfold_hotpath.spans cimport Span, bytes_of
from fanfold_hotpath.wire cimport ATTACHMENTS, LABELS, REPLY_TO_POST_ID


@cython.final
cdef class Filter:
    def __cinit__(
        self,
        labels=(),
        excluded_labels=(),
        bint exclude_replies=False,
        bint exclude_reposts=False,
        bint only_media=False,
    ):
        self.labels = frozenset(map(str.encode, labels))
        self.excluded_labels = frozenset(map(str.encode, excluded_labels))
        self.exclude_replies, self.exclude_reposts = exclude_replies, exclude_reposts
        self.only_media = only_media
        flags = exclude_replies, exclude_reposts, only_media
        self.name = repr((sorted(self.labels), sorted(self.excluded_labels), flags))

    cdef Filter for_includes(self):
        """A label that is kept out of a feed is also kept out of what is shown with its posts."""
        return Filter(excluded_labels=map(bytes.decode, self.excluded_labels))

    cdef bint passes(self, CachedPost post) except -1:
        """What can be told without the original of a repost or quote."""
        if post.is_repost:
            return not self.exclude_reposts
        if self.exclude_replies and has_field(post.header.message, REPLY_TO_POST_ID):
            return False
        return self.passes_content(post)

    cdef bint passes_original(self, CachedPost post, CachedPost original) except -1:
        if post.is_repost:
            return self.passes_content(original)
        return not has_label_in(original.header.message, self.excluded_labels)

    cdef bint passes_content(self, CachedPost post) except -1:
        cdef Span message = post.header.message
        return (
            (not self.only_media or has_field(message, ATTACHMENTS))
            and (not self.labels or has_label_in(message, self.labels))
            and not has_label_in(message, self.excluded_labels)
        )


cdef bint has_label_in(Span message, frozenset labels) except -1:
    cdef Span label
    while labels and next_field(&message, LABELS, &label):
        if bytes_of(label) in labels:
            return True
    return False
