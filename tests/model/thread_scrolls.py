"""What the reader of a thread is promised: its replies depth first, each under its true parent."""

from typing import NamedTuple

from fanfold.v1.feed_pb2 import FeedItem
from tests.model.items import check_item
from tests.model.scrolls import RepliesScroll


class _Placeholder(NamedTuple):
    """It does not say which post it stands for. The next reply below it does."""

    # The replies for whose sake it may have been given.
    reasons: set


class ThreadScroll(RepliesScroll):
    method = "GetThread"
    has_full_pages = False

    def __init__(self, world, reader, named, reached, show_hidden=False):
        super().__init__(world, reader, named, reached)
        self.focus = named.subject
        self._asks_for_hidden = show_hidden
        self._began_it = reader == self.focus.root.author and not world.is_deleted(reader)
        # What a client would hold: the latest item at each depth, down to the last item.
        self._line = []
        self._last_path = []

    def request(self):
        return super().request() | {"show_hidden_replies": self._asks_for_hidden}

    def shows(self, sight, post):
        return self.focus in post.ancestors and self._allows(sight, post)

    def items_of(self, page):
        items = [*page.ancestors, page.focus, *page.items]
        return [item for item in items if item.HasField("post")]

    def check(self, page, size, server):
        is_first = not self.tokens
        super().check(page, size, server)
        if is_first:
            self._check_head(page)
        else:
            assert not (page.ancestors or page.HasField("focus")), "G2: a later page has a focus"
        if self.ended:
            self._climb_to(0)

    def check_items(self, items, partial):
        for item in items:
            assert 0 < item.depth <= len(self._line) + 1, (
                f"G2: an item at {item.depth} has no parent"
            )
            self._climb_to(item.depth - 1)
            if item.placeholder:
                self._take_placeholder(item)
            else:
                self._take_reply(item, self.world.posts[item.post.post_id])

    def _allows(self, sight, post):
        return sight.among_replies(post, with_hidden=self._asks_for_hidden and self._began_it)

    def _path(self, post):
        """From a direct reply to the focus, down to the post."""
        return [*post.ancestors, post][len(self.focus.ancestors) + 1 :]

    def _is_ahead(self, post):
        return _orders(self._path(post)) > _orders(self._last_path)

    def _fits_the_line(self, post):
        above = self._path(post)[:-1]
        return len(above) >= len(self._line) and all(
            true in self.excused if isinstance(held, _Placeholder) else true is held
            for held, true in zip(self._line, above, strict=False)
        )

    def _take_placeholder(self, item):
        assert item == FeedItem(placeholder=True, depth=item.depth), f"G4: a placeholder has {item}"
        self._line.append(placeholder := _Placeholder(set()))
        placeholder.reasons.update(
            post
            for post in self.world.live_posts()
            if self.shows(self.may, post) and self._is_ahead(post) and self._fits_the_line(post)
        )
        assert placeholder.reasons, f"G4: nothing that shows is below a placeholder in {self._line}"
        self.reached["placeholders in a thread"] += 1

    def _take_reply(self, item, post):
        self._judge(item, post, post)
        self._check_hidden_flag(item, post)
        path = self._path(post)
        assert item.depth == len(path), f"G2: {post} is not at depth {item.depth}"
        assert self._fits_the_line(post), f"G2: {post} came below {self._line}"
        assert self._is_ahead(post), f"G2: {post} came after {self._last_path[-1]}"
        for held, true in zip(self._line, path, strict=False):
            if isinstance(held, _Placeholder):
                assert self._is_ahead(true), f"G2: a placeholder stood for {true} again"
        self._line, self._last_path = list(path), path
        self.given.append(post)
        self.owed.pop(post, None)
        skipped = [it for it in self.owed if not self._is_ahead(it)]
        assert not skipped, f"G2: {self.reader} was never given {skipped}"
        self.reached["deep replies on a later page"] += bool(self.tokens) and item.depth > 2

    def _climb_to(self, depth):
        """A placeholder may be left with nothing below it only if that went between two pages."""
        for held in self._line[depth:]:
            if isinstance(held, _Placeholder):
                assert held.reasons & self.excused, f"G4: {held} had nothing below it"
                self.reached["placeholders whose replies went"] += 1
        del self._line[depth:]

    def _check_head(self, page):
        assert page.HasField("focus"), "G2: a first page has no focus"
        self._check_outside_the_items(page.focus, self.focus, named=self.world.muted_accounts())
        ancestors = self.focus.ancestors
        assert (len(page.ancestors), page.more_ancestors) == (len(ancestors), False)
        for item, post in zip(page.ancestors, ancestors, strict=True):
            if item.placeholder:
                assert item == FeedItem(placeholder=True), f"G4: a placeholder has {item}"
                assert not self._allows(self.must, post), f"G2: {self.reader} was denied {post}"
                self.reached["placeholders among ancestors"] += 1
            else:
                assert self._allows(self.may, post), f"G4: the ancestor {post}, which is hidden"
                self._check_outside_the_items(item, post)
                self.reached["ancestors"] += 1

    def _check_outside_the_items(self, item, post, named=()):
        check_item(item, post, self.reader, self.may, self.must, self.world, self.reached, named)
        self._check_hidden_flag(item, post)
        assert not item.depth, f"G2: {post} has a depth"

    def _check_hidden_flag(self, item, post):
        expected = post.is_hidden_reply and self._began_it
        assert item.hidden_reply == expected, f"G4: hidden_reply of {post} is not {expected}"
        self.reached["hidden replies shown to a thread's author"] += expected


def _orders(path):
    return [post.order for post in path]
