"""Scrolls and refreshes in ranked or popular order. The model predicts only their contents."""

from fanfold.v1.feed_pb2 import DEGRADED_REASON_RANKING_EXPIRED, DEGRADED_REASON_RANKING_UNAVAILABLE
from tests.model.feed_scrolls import FeedScroll, Refresh
from tests.model.model import REPOST_MEMORY


class _AnyOrder:
    """Any order will do, and any copy of a post.

    Only a popular scroll may be left open while something is written.
    """

    def __init__(self, *arguments, order):
        super().__init__(*arguments)
        self.order, self.description = order, f"{order} order"
        self.is_popular = order == "POPULAR"

    def request(self):
        return super().request() | {"order": f"FEED_ORDER_{self.order}"}

    def check(self, page, size, server):
        if not self.tokens and DEGRADED_REASON_RANKING_UNAVAILABLE in page.degraded:
            self.lasting_reasons = [DEGRADED_REASON_RANKING_UNAVAILABLE]
        if DEGRADED_REASON_RANKING_EXPIRED in page.degraded:
            assert page.may_repeat, "G8: a scroll started again with no warning"
            self.given_entries.clear()
            self.reached["popular scrolls that started again"] += 1
        super().check(page, size, server)

    def check_items(self, items, partial):
        # A refresh goes on collapsing the reposts that its token remembers.
        self._excuse_copies_of(self.reposted[-REPOST_MEMORY:])
        for item in items:
            post = self.world.posts[item.post.post_id]
            self._judge(item, post, self.entry(post))
            remembered = self.reposted[-REPOST_MEMORY:]
            assert post.subject not in remembered, f"G2: {post} came after a repost of the same"
            reposts = self.world.reposts_of(post.original) if post.is_repost else []
            credited = {it.author for it in reposts if self.gives(self.may, it)}
            assert credited.issuperset(item.reposted_by), f"G4: {post} credits {item.reposted_by}"
            is_lifted = not item.catch_up and self.lowest_given < self.place(post)
            self.reached["posts ranked above newer ones"] += is_lifted
            self.lowest_given = min(self.lowest_given, self.place(post))
            self.given.append(post)
            self.reposted += [post.original] * post.is_repost
            self._excuse_copies_of([post.subject])

    def _excuse_copies_of(self, subjects):
        self._excuse([copy for copy in self.world.live_posts() if copy.subject in subjects])


class RankedScroll(_AnyOrder, FeedScroll):
    pass


class RankedRefresh(_AnyOrder, Refresh):
    pass
