"""Adds to a full page what a screen needs: quoted posts, parents, newest replies and users.

Each is judged for the reader. One that cannot be read is left out, and the page says so.
"""

from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.posts cimport CachedPost
from fanfold_hotpath.rules cimport AMONG_REPLIES, AS_QUOTED, BARE, SHOW, UNKNOWN, Surface
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport TOP
from fanfold_hotpath.viewer cimport Viewer
from fanfold_hotpath.wire cimport INCLUDE_PARENT, INCLUDE_REPLY_PREVIEW, INCLUDE_USERS

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.users import visible_users

cdef enum:
    PREVIEW_SIZE = 3
    # Enough for 50 candidates, even if every other round reads Postgres.
    PREVIEW_ROUNDS = 7
    LISTED_REPOSTERS = 10


def add_includes(Read read not None, Page page not None):
    cdef Item item
    cdef list reposted_quotes = [
        item for item in page.items if item.post.is_repost and item.original.original
    ]
    try:
        if reposted_quotes:
            yield from add_quoted(read, page, reposted_quotes)
        if read.includes >> INCLUDE_PARENT & 1:
            yield from add_parents(read, page)
        if read.includes >> INCLUDE_REPLY_PREVIEW & 1:
            yield from add_previews(read, page)
        if read.includes >> INCLUDE_USERS & 1:
            page.users, is_whole = yield from visible_users(read, page.viewer, authors_on(page))
            page.lacks_includes |= not is_whole
    except Unreadable:
        page.lacks_includes = True


cdef Hydrator hydrator_for(Read read, Viewer viewer, Surface surface):
    cdef Hydrator hydrator = Hydrator.__new__(Hydrator, read.builder, read.needs, viewer, surface)
    if read.filter is not None:
        hydrator.filter = read.filter.for_includes()
    return hydrator


def add_quoted(Read read, Page page, list items):
    cdef Item item, quoted
    positions = [item.original.original for item in items]
    found = yield from hydrator_for(read, page.viewer, AS_QUOTED).hydrate_at(positions)
    for item, quoted in zip(items, found):
        item.quoted = quoted.post if quoted.verdict == SHOW else None
        page.lacks_includes |= quoted.verdict == UNKNOWN


def add_parents(Read read, Page page):
    cdef Item item, parent
    cdef list replies = [item for item in page.items if item.subject().parent]
    if replies:
        positions = [item.subject().parent for item in replies]
        found = yield from hydrator_for(read, page.viewer, AMONG_REPLIES).hydrate_at(positions)
        for item, parent in zip(replies, found):
            item.parent = parent.post if parent.verdict <= BARE else None
            page.lacks_includes |= parent.verdict == UNKNOWN


def add_previews(Read read, Page page):
    """Each is a small page of replies. They are filled side by side, and share round trips."""
    cdef Item item, reply
    cdef Page preview
    cdef Viewer viewer
    cdef dict previews = {}
    cdef list fills = [], subjects = list({item.post.subject for item in page.items})
    read.needs.ask_all(need.REPLIES, subjects)
    yield
    for subject in subjects:
        source = read.needs.get(need.REPLIES, subject)
        if source is None:
            page.lacks_includes = True
            continue
        # A viewer of its own, since a viewer has one set of open questions.
        viewer = Viewer.__new__(Viewer, page.viewer.record)
        previews[subject] = preview = Page(hydrator_for(read, viewer, AMONG_REPLIES), PREVIEW_SIZE)
        preview.max_rounds = PREVIEW_ROUNDS
        fills.append(preview.fill(Sources(read.needs, [source]), TOP, 0))
    while fills := [fill for fill in fills if next(fill, fill) is not fill]:
        yield
    for item in page.items:
        preview = previews.get(item.post.subject)
        if preview is not None:
            item.replies = [reply.post for reply in preview.items]
            page.lacks_includes |= preview.failure is not None


cdef list authors_on(Page page):
    cdef list posts = []
    cdef Item item
    cdef CachedPost post
    for item in page.items:
        posts.append(item.post)
        if item.original is not None:
            posts.append(item.original)
        if item.quoted is not None:
            posts.append(item.quoted)
        if item.parent is not None:
            posts.append(item.parent)
        if item.replies is not None:
            posts += item.replies
        if item.reposts is not None:
            posts += item.reposts[:LISTED_REPOSTERS]
    return [(<const char*>post.author_id.data)[: post.author_id.size].decode() for post in posts]
