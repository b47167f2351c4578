"""A thread's screen: a post, the posts above it, and a page of the replies below it.

    the cached head of the thread's walk ──▶ the rest of it, from Postgres
                     └─▶ hydrate and judge ──▶ posts, and placeholders for hidden ones above them
"""

from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.named cimport NamedRead
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.posts cimport CachedPost, Header
from fanfold_hotpath.rules cimport AMONG_REPLIES, BARE, UNKNOWN
from fanfold_hotpath.splice cimport put_items, put_number, put_numbers, put_users
from fanfold_hotpath.walks cimport IS_CLIMBED_TO, IS_DELETED, Node, ThreadCursor, Walk
from fanfold_hotpath.wire cimport (
    ITEMS, LIST_DEGRADED, THREAD_ANCESTORS, THREAD_FOCUS, THREAD_MORE_ANCESTORS
)

from cryptography.exceptions import InvalidTag

from fanfold_hotpath import need
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.tokens import ForgedToken

cdef enum:
    MAX_ANCESTORS = 100
    # A climb gives no posts, so it may as well be long.
    LEAST_STEPS_OF_A_CLIMB = 200


cdef class ThreadRead(NamedRead):
    cdef public bint shows_hidden_replies
    cdef Py_ssize_t page_size
    cdef ThreadCursor cursor
    cdef Page page
    # The walk of the whole thread's first replies, or None if the scroll has no use for it.
    cdef Walk head

    def build(self):
        context = "thread", self.viewer_id, self.name
        self.cursor = self.open(context)
        # Once the read has shrunk, its size limits the ancestors too, and may be above the page's.
        self.page_size = min(self.page_size, self.size) if self.has_shrunk else self.size
        cdef Page found = (yield from self.find_post())
        if not found.items:
            return
        cdef Item focus = found.items[0]
        if focus.post.is_repost:
            focus = (yield from found.hydrator.hydrate_at([focus.post.subject]))[0]
            if focus.verdict == UNKNOWN:
                raise Unreadable(need.POST)
            if focus.verdict > BARE:
                return
        cdef CachedPost post = focus.post
        self.page, self.head = self.new_page(AMONG_REPLIES, self.page_size), None
        self.page.hydrator.shows_hidden_replies = self.shows_hidden_replies
        if not self.cursor.is_past_head:
            self.head = yield from self.needs.fetch(need.THREAD, post.root or post.subject)

        cdef list ancestors = [], focused = []
        cdef bint has_more_ancestors = False
        if not self.page_token:
            self.cursor.below, focused = post.subject, [focus]
            ancestors, has_more_ancestors = yield from self.find_ancestors(post)
        yield from self.fill(post)
        cdef list items = self.page.items
        yield from self.finish(ancestors + focused + items)

        cdef Buffer out = Buffer()
        put_items(out, ITEMS, items)
        if not self.page.ran_out:
            # Encrypted, since a hidden reply's position would tell when it was written.
            sealed = self.builder.signer.cipher.encrypt(self.cursor.encode(), None)
            self.put_token(out, sealed, context)
        put_numbers(out, LIST_DEGRADED, self.page.degraded())
        put_items(out, THREAD_ANCESTORS, ancestors)
        put_items(out, THREAD_FOCUS, focused)
        put_number(out, THREAD_MORE_ANCESTORS, has_more_ancestors)
        put_users(out, self.page.users)
        self.require_fit(out.size, max(len(items), len(ancestors) - 1))
        self.reply = out.finish()

    cdef ThreadCursor open(self, tuple context):
        if not self.page_token:
            return ThreadCursor()
        sealed = self.payload(context)
        try:
            return ThreadCursor().decode(self.builder.signer.cipher.decrypt(sealed, None))
        except (InvalidTag, ValueError):
            raise ForgedToken("page_token") from None

    def find_ancestors(self, CachedPost post):
        """Returns their items, from the thread's first post down, and whether any are left out."""
        cdef Py_ssize_t most = self.size + 1 if self.has_shrunk else MAX_ANCESTORS
        cdef Py_ssize_t index = self.head.index_of(post.subject)
        cdef list nearest = []
        if not post.parent:
            return [], False
        if index >= 0:
            nearest = self.head.above(index)
        elif post.parent != post.root:
            nearest = yield from self.needs.fetch(need.ANCESTORS, (post.parent, MAX_ANCESTORS))
        items = yield from self.page.hydrator.hydrate_at([post.root, *nearest[: most - 1][::-1]])
        cdef Item item
        if any([item.verdict == UNKNOWN for item in items]):
            raise Unreadable(need.POST)
        return [item if item.verdict <= BARE else Item() for item in items], len(nearest) >= most

    def fill(self, CachedPost post):
        cdef Page page = self.page
        cdef ThreadCursor cursor = self.cursor
        cdef Walk walk = self.rest_of_head(post)
        cdef Py_ssize_t start = 0, end, wanted
        try:
            while page.is_open() and not page.ran_out:
                wanted = page.next_round()
                if walk is None or start == walk.count and not walk.is_whole:
                    # One node more shows whether a full page is the last.
                    steps = max(wanted + 1, LEAST_STEPS_OF_A_CLIMB if not cursor.below else 0)
                    walk = yield from self.needs.fetch(need.WALK, cursor.key(steps))
                    start, cursor.is_past_head = 0, True
                end = min(start + wanted if cursor.below else walk.count, walk.count)
                items = yield from page.hydrator.hydrate_at(posts_among(walk, start, end))
                start = self.take(walk, start, end, iter(items))
                page.ran_out = start == walk.count and walk.is_whole
        except Unreadable as error:
            page.failure = error.need

    cdef Walk rest_of_head(self, CachedPost post):
        """What the head has of the post's replies from the cursor on. None if it ends sooner."""
        if self.head is None:
            return None
        cdef Py_ssize_t top = self.head.index_of(post.subject)
        cdef Py_ssize_t index = self.head.index_of(self.cursor.below)
        if (post.parent and top < 0) or (index < 0 and self.cursor.below != post.subject):
            return None
        return self.head.after(index, self.head.at(top).depth if top >= 0 else 0)

    cdef Py_ssize_t take(self, Walk walk, Py_ssize_t start, Py_ssize_t end, items) except -1:
        """Puts the visible ones on the page, and returns the index of the first node not passed."""
        cdef Page page = self.page
        cdef ThreadCursor cursor = self.cursor
        cdef Node node
        cdef Item item
        for index in range(start, end):
            node = walk.at(index)
            item = next(items) if is_a_post(node) else None
            if item is not None and item.verdict == UNKNOWN:
                page.failure = need.POST
                return index
            if item is None or page.rejects(item):
                page.dropped += item is None
                cursor.shown_depth = min(cursor.shown_depth, node.depth - 1)
            else:
                while cursor.shown_depth + 1 < node.depth and len(page.items) < page.size:
                    self.add(Item(), cursor.shown_depth + 1)
                if len(page.items) == page.size:
                    return index
                self.add(item, node.depth)
            cursor.move_to(node)
        return end

    cdef int add(self, Item item, uint32_t depth) except -1:
        item.depth = self.cursor.shown_depth = depth
        self.page.items.append(item)

    def finish(self, list items):
        """Adds the reader's reactions and the includes to all of the screen's posts."""
        cdef Page page = self.page
        cdef Item item
        cdef Header* header
        if page.failure is not None and not page.items:
            raise Unreadable(page.failure)
        page.items = [item for item in items if item.post is not None]
        for item in page.items:
            header = &item.post.header
            is_told = (header.root_author or header.author) == self.viewer.number
            item.is_hidden_reply = header.is_hidden_reply and is_told
        if page.items:
            yield from page.finish(self.newest_reactions)
            yield from add_includes(self, page)


cdef inline bint is_a_post(Node node) noexcept:
    return not node.flags & (IS_DELETED | IS_CLIMBED_TO)


cdef list posts_among(Walk walk, Py_ssize_t start, Py_ssize_t end):
    cdef Py_ssize_t index
    return [walk.at(index).position for index in range(start, end) if is_a_post(walk.at(index))]
