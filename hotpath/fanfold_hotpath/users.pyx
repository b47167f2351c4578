"""Finds users, and has the rules judge each one for the reader."""

from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.moderation cimport state_at
from fanfold_hotpath.rules cimport may_see_account
from fanfold_hotpath.spans cimport holds
from fanfold_hotpath.splice cimport put_number
from fanfold_hotpath.user_cache cimport CachedUser, UserCache
from fanfold_hotpath.viewer cimport Viewer
from fanfold_hotpath.wire cimport FOLLOWING, NOT_FOLLOWING, REQUESTED, USER_FOLLOWING, USER_PRIVATE

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable


cdef class UsersRead(Read):
    cdef str viewer_id
    cdef list user_ids

    def __init__(self, str viewer_id not None, user_ids):
        self.viewer_id, self.user_ids = viewer_id, list(user_ids)

    def build(self):
        record = yield from self.needs.fetch(need.VIEWER, self.viewer_id)
        self.reply, is_whole = yield from visible_users(self, Viewer(record), self.user_ids)
        if not is_whole:
            raise Unreadable(need.USER)


def visible_users(Read read not None, Viewer viewer not None, list user_ids not None):
    """Returns a serialised User for each that the viewer may see, and whether all could be read."""
    cdef UserCache cache = read.builder.posts.users
    cdef dict users = {user_id: cache.get(user_id, read.builder.now) for user_id in user_ids}
    cdef list missing = [user_id for user_id, user in users.items() if user is None]
    cdef bint is_whole = True
    if missing:
        read.needs.ask_all(need.USER, missing)
        yield
        for user_id in missing:
            users[user_id] = user = read.needs.get(need.USER, user_id)
            is_whole &= user is not None
    shown = judged(read, viewer, users)
    while viewer.ask(read.needs):
        yield
        viewer.learn(read.needs)
        shown = judged(read, viewer, users)
    return shown, is_whole


cdef dict judged(Read read, Viewer viewer, dict users):
    cluster = read.builder.cluster
    cdef dict shown = {}, privacy = cluster.new_privacy
    cdef Buffer out = Buffer.__new__(Buffer)
    cdef CachedUser user
    cdef uint64_t moderation
    cdef bint is_private
    viewer.just_deleted = cluster.just_deleted or None
    for user_id, user in users.items():
        if user is None or not user.number:
            continue
        is_private, moderation = user.is_private, user.moderation
        if privacy and user.number in privacy:
            is_private, moderation = privacy[user.number], cluster.new_moderation[user.number]
        if may_see_account(viewer, user.number, state_at(moderation, read.builder.now_ms)):
            out.size = 0
            out.put(user.message)
            put_number(out, USER_PRIVATE, is_private)
            if viewer.record.user_id and viewer.record.user_id != user_id:
                put_number(out, USER_FOLLOWING, follow_state(viewer, user))
            shown[user_id] = out.finish()
    return shown


cdef int follow_state(Viewer viewer, CachedUser user) except -1:
    if viewer.follows_even_if_muted(user.number):
        return FOLLOWING
    return REQUESTED if holds(viewer.record.requested, user.number) else NOT_FOLLOWING
