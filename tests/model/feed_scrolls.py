"""Scrolls and refreshes of the home feed and of named feeds, in their usual order."""

from fanfold.v1 import feed_pb2
from tests.model.model import MAX_OUTBOXES, REFRESH_MEMORY, REPOST_MEMORY, TIMELINE_CAP
from tests.model.scrolls import Scroll
from tests.model.sight import sights

_SOURCE_OUTAGES = {
    feed_pb2.DEGRADED_REASON_TIMELINE_UNAVAILABLE,
    feed_pb2.DEGRADED_REASON_OUTBOX_UNAVAILABLE,
}


class FeedScroll(Scroll):
    guarantee = "G2"
    description = "a scroll"

    def __init__(self, view, reached, owed=None, start=None):
        """`start` is the post at a saved reading position."""
        world = view.world
        if owed is None:
            posts = [it for it in world.live_posts() if not start or it.order <= start.order]
            owed = {post: view.as_due(post) for post in posts}
        super().__init__(world, view.reader, owed, reached)
        self.view, self.method, self.filter = view, view.method, view.filter
        self.entry, self.place = view.entry, view.place
        self.start = start
        if start:
            self.whole_from = start.order + 1
        self.latest_refresh_token = ""
        # The place of each entry that had been fanned out when the scroll began.
        self.fanned_out_before = {
            view.entry(it): view.place(it)
            for it in world.posts.values()
            if not view.is_in_flight(it)
        }
        # The posts that have shown as reposts, in that order.
        self.reposted = []

    @property
    def named_users(self):
        return self.view.named_users

    def request(self):
        start = {"start_post_id": self.start.post_id} if self.start else {}
        return super().request() | self.view.request() | start

    def shows(self, sight, post):
        return self.view.holds(sight, post) and self.view.allows(sight, post)

    def grounds(self, post):
        return self.view.grounds(self.must, post)

    def feed_ids_for(self, post):
        may, must = (self.view.feed_ids_for(sight, post) for sight in (self.may, self.must))
        # If it is in doubt whether the author brings it, a group may have.
        return [*may, *must, *(post.feeds if may == [""] != must else ())]

    def leaves_out_sources(self, page):
        return bool(page.deferred_outboxes or _SOURCE_OUTAGES.intersection(page.degraded))

    def may_be_not_found(self, server):
        _, must = sights(self.world, self.reader, server)
        return not self.view.can_be_read(must)

    def check(self, page, size, server):
        is_first = not self.tokens
        may, _ = sights(self.world, self.reader, server)
        assert self.view.can_be_read(may), f"G4: {self.reader} read {self.view.feed_id}"
        super().check(page, size, server)
        assert page.refresh_token, "G3: every page has a refresh token"
        self.latest_refresh_token = page.refresh_token
        self.reached[f"{self.view.name} items in {self.description}"] += len(page.items)
        if self.start:
            newer = [post for post in self.given if post.order > self.start.order]
            assert not newer, f"G2: a scroll from {self.start} gave {newer}"
        if not self.view.follower or self.is_popular:
            assert not page.deferred_outboxes, "G9: the deferred outboxes are miscounted"
        elif is_first:
            self._check_outboxes(page)
        if self.ended and self.view.follower:
            pushed = sum(not self.view.outboxes_with(post) for post in self.given)
            self.reached["scrolls past the cap"] += pushed > TIMELINE_CAP

    def check_items(self, items, partial):
        """A page may collapse into any of its own reposts, however many it has."""
        collapsing = dict.fromkeys(self.reposted[-REPOST_MEMORY:])
        for item in items:
            post = self.world.posts[item.post.post_id]
            self._collapse(collapsing, above=post.order, must_credit=not partial)
            self._take(item, post, partial)
            remembered = self.reposted[-REPOST_MEMORY:]
            assert post.subject not in remembered, f"G2: {post} came after a repost of the same"
            self.reached["copies shown once forgotten"] += post.subject in self.reposted
            self._check_reposters(item, post)
            if post.is_repost:
                self.reposted.append(post.original)
                collapsing[post.original] = item
        # It may have gone on past its last item, but not past a post that it still owes.
        ahead = [post.order for post in self.owed if post.subject not in collapsing]
        self._collapse(collapsing, -1 if partial else max(ahead, default=-1), must_credit=False)

    def _collapse(self, collapsing, above, must_credit):
        """`collapsing` has each post whose copies may not show, and its item if on this page."""
        if not collapsing:
            return
        copies = [it for it in self.world.live_posts() if it.subject in collapsing]
        copies = [copy for copy in copies if copy.order > above]
        for copy in filter(self.owed.__contains__, copies):
            item = collapsing[copy.subject]
            if item and must_credit and copy.is_repost:
                assert copy.author in item.reposted_by, f"G2: reposted_by leaves out {copy}"
            self.reached[f"copies collapsed {'on one page' if item else 'across pages'}"] += 1
        self._excuse(copies)

    def _check_reposters(self, item, post):
        reposts = self.world.reposts_of(post.original) if post.is_repost else []
        older = [it for it in reposts if it.order < post.order and self.gives(self.may, it)]
        others = [it.author for it in older[::-1] if it.author in item.reposted_by]
        expected = [post.author, *others] if post.is_repost else []
        assert item.reposted_by == expected, f"G4: {post} was reposted by {item.reposted_by}"

    def _check_outboxes(self, page):
        follower = self.view.follower
        surely, maybe = (sight.of(follower).celebrities() for sight in (self.must, self.may))
        least, most = (max(0, len(it) - MAX_OUTBOXES) for it in (surely, maybe))
        assert least <= page.deferred_outboxes <= most, "G9: the deferred outboxes are miscounted"
        # A post that is in several does not tell which was read.
        read = {min(it) for it in map(self.view.outboxes_with, self.given) if len(it) == 1}
        assert len(read) <= MAX_OUTBOXES, f"G9: a first page read the outboxes of {read}"
        self.reached["pages with deferred celebrities"] += bool(page.deferred_outboxes)

        if len(surely) > MAX_OUTBOXES:
            ranks = {it: self.world.follows[follower, it].rank for it in surely | read}
            cut = sorted(ranks[it] for it in surely)[-MAX_OUTBOXES]
            outranked = [source for source in read if ranks[source] < cut]
            assert not outranked, f"G9: a first page read {outranked} ahead of closer accounts"
            self.reached["outboxes left out by rank"] += min(ranks.values()) < cut
            self._count_late_sources(surely, ranks)

    def _count_late_sources(self, celebrities, ranks):
        """Only for the run's report, so it overlooks the affinity that the reader has earned."""
        newest_first = [it for who, it in self.world.follows if who == self.view.follower][::-1]
        in_order = sorted(
            filter(celebrities.__contains__, newest_first), key=ranks.get, reverse=True
        )
        late = set(in_order[MAX_OUTBOXES:])
        self.reached["posts with an early and a late source"] += sum(
            len(post.sources) > 1 and bool(post.pulled & late) for post in self.given
        )


class Refresh(FeedScroll):
    """Follows a scroll, which may have been left half read, or a refresh that was read in full."""

    guarantee = "G3"
    description = "a refresh"

    def __init__(self, previous, view=None):
        view = view or previous.view
        self.refresh_token = previous.latest_refresh_token
        self.delivered = set(previous.given_entries)
        self.newest_delivered = max(map(view.place, previous.given), default=-1)
        if isinstance(previous, Refresh):
            self.delivered |= previous.delivered
            self.newest_delivered = max(self.newest_delivered, previous.newest_delivered)
            waived = previous.waived
        else:
            # The reader gave up what the scroll had yet to reach, but not what was still in flight.
            before = previous.fanned_out_before
            waived = {entry for entry, place in before.items() if place < previous.whole_from}
        self.waived = waived | previous.excused
        settled = self.delivered | self.waived
        unseen = [it for it in view.world.live_posts() if view.entry(it) not in settled]
        # Above a saved position, it also owes what the scroll would have.
        self.above_start = {
            it for it in unseen if previous.start and it.order > previous.start.order
        }
        owed = {it: (view.as_due if it in self.above_start else view.as_news)(it) for it in unseen}
        super().__init__(view, previous.reached, owed)
        self.reposted = [*previous.reposted]

    def request(self):
        return super().request() | {"refresh_token": self.refresh_token}

    def check(self, page, size, server):
        super().check(page, size, server)
        posts = [self.world.posts[item.post.post_id] for item in page.items]
        repeated = [post for post in posts if self.entry(post) in self.delivered]
        if page.may_repeat and len(self.delivered) > REFRESH_MEMORY:
            self.reached["repeats under may_repeat"] += len(repeated)
        else:
            starts_again = feed_pb2.DEGRADED_REASON_RANKING_EXPIRED in page.degraded
            assert page.may_repeat == starts_again, "G3: the token had room to remember"
            assert not repeated, f"G3: {repeated} came again with no cause or no warning"
        if page.not_modified:
            assert not (posts or page.degraded), "G3: not_modified came with news, or in doubt"
            self.reached["not_modified replies"] += 1
        news = [it for it in posts if it not in repeated and self.entry(it) not in self.waived]
        late = [post for post in news if self.place(post) < self.newest_delivered]
        self.reached["late posts in a refresh"] += len(late)
        self.reached["posts above a saved position"] += len(self.above_start.intersection(posts))
