"""Decodes cached users, and keeps them in the process for as long as its posts.

    | is private: 1 | number: 4 | moderation: 8 | User |

The User lacks `private`, which the cluster state may overrule, and holds nothing that is particular
to a reader. A deleted user's value is empty.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fanfold_hotpath.spans cimport bytes_of, span_of, take_number

cdef enum:
    # A user's memory besides its value: three objects, and a slot of the dict.
    USER_BYTES = 280


@cython.final
@cython.no_gc
cdef class CachedUser:
    def __cinit__(self, bytes value not None):
        self.value, self.message = value, span_of(value)
        if not value:
            return
        cdef uint64_t is_private = take_number(&self.message, 1)
        self.is_private, self.number = is_private, take_number(&self.message, 4)
        self.moderation = take_number(&self.message, 8)
        if is_private > 1 or not 0 < self.number <= INT32_MAX:
            raise ValueError("the user has no header")

    @property
    def user(self):
        return bytes_of(self.message)


@cython.final
cdef class UserCache:
    def __cinit__(self, Py_ssize_t size_bytes, double lifetime_seconds):
        self.size_bytes, self.lifetime_seconds = size_bytes, lifetime_seconds
        self.clear()

    cdef CachedUser get(self, str user_id, double now):
        cdef CachedUser user = self.users.get(user_id)
        if user is None or not user.number or user.asked_at + self.lifetime_seconds <= now:
            return None
        return user

    def put_all(self, dict users not None, double asked_at):
        cdef CachedUser kept
        for user_id, user in users.items():
            kept = self.users.get(user_id)
            if kept is None or kept.asked_at < asked_at:
                self.hold(user_id, user, asked_at)

    def drop(self, user_ids, double now):
        """An empty user takes each one's place, so that a slow fetch cannot put it back."""
        for user_id in user_ids:
            self.hold(user_id, CachedUser(b""), now)

    def clear(self):
        self.users, self.free_bytes = {}, self.size_bytes

    cdef int hold(self, str user_id, CachedUser user, double asked_at) except -1:
        if self.free_bytes < 0:
            # Most have expired by now, and the others are fetched again in a few batches.
            self.clear()
        cdef CachedUser old = self.users.get(user_id)
        self.free_bytes -= len(user.value) + (USER_BYTES if old is None else -len(old.value))
        self.users[user_id], user.asked_at = user, asked_at
