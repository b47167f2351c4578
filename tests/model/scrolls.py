"""What a feed's readers are promised.

A feed has two bounds. It may show only what is visible now. It must show what it owes: the visible
posts that had finished travelling when it began. With fan-out settled, the two are the same.
"""

import math
from collections import Counter

from fanfold.v1 import feed_pb2
from tests.model.items import check_item
from tests.model.model import MAX_OUTBOXES, REFRESH_MEMORY, REPOST_MEMORY, TIMELINE_CAP, Stage
from tests.model.sight import sights

_SOURCE_OUTAGES = {
    feed_pb2.DEGRADED_REASON_TIMELINE_UNAVAILABLE,
    feed_pb2.DEGRADED_REASON_OUTBOX_UNAVAILABLE,
}


class Scroll:
    """Judges the pages of one feed, from the first to the last."""

    # Those whom the reader has asked for by name.
    named_users = ()

    def __init__(self, world, reader, owed, reached):
        self.world = world
        self.reader = reader
        self.reached = reached
        # A post stays owed for as long as the reason for owing it still applies.
        self.owed = {post: self.grounds(post) for post in owed}
        # The posts that a page may have had to skip, which the scroll need not give later.
        self.excused = set()
        self.given = []
        self.tokens = []
        # The scroll claims to have given everything from this order up.
        self.whole_from = math.inf
        self.first_page_was_partial = False
        self.may = self.must = None

    @property
    def page_token(self):
        return self.tokens[-1] if self.tokens else ""

    @property
    def ended(self):
        return self.tokens[-1:] == [""]

    def shows(self, sight, post):
        raise NotImplementedError

    def grounds(self, post):
        return None

    def leaves_out_sources(self, page):
        return False

    def may_be_not_found(self, server):
        return False

    def check(self, page, size, server):
        self.may, self.must = sights(self.world, self.reader, server)
        partial = self.leaves_out_sources(page)
        assert not (partial and self.tokens), "G8: only a first page may leave out a source"
        self._excuse(it for it in self.world.committed_posts() if not self.shows(self.must, it))
        self._excuse([post for post, grounds in self.owed.items() if self.grounds(post) != grounds])
        self.check_items(page.items, partial)
        self.first_page_was_partial |= partial

        token = page.next_page_token
        assert token not in self.tokens, "G6: the token did not move"
        self.tokens.append(token)
        assert len(page.items) <= size, "G6: the page is too long"
        if token and not (partial or page.degraded):
            assert len(page.items) == size, "G6: a short page gives no reason"
        if not token:
            self._claim_everything_from(-math.inf)

    def check_items(self, items, partial):
        for item in items:
            post = self.world.posts[item.post.post_id]
            self._take(item, post, partial)
            assert item.reposted_by == [post.author] * post.is_repost

    def _judge(self, item, post):
        assert self.shows(self.may, post), f"G4: {self.reader} was shown {post}, which is hidden"
        check_item(
            item, post, self.reader, self.may, self.must, self.world, self.reached, self.named_users
        )
        assert post not in self.given, f"G2: one scroll gave {post} twice"

    def _take(self, item, post, partial):
        self._judge(item, post)
        out_of_order = any(earlier.order < post.order for earlier in self.given)
        assert item.catch_up == out_of_order, f"G2: {post} came after {self.given}"
        self.given.append(post)
        self.owed.pop(post, None)
        if item.catch_up:
            assert self.first_page_was_partial, f"G2: {post} had no reason to come late"
            self.reached["catch_up items"] += 1
        elif not partial:
            self._claim_everything_from(post.order)

    def _claim_everything_from(self, order):
        self.whole_from = order
        skipped = [post for post in self.owed if post.order >= order]
        assert not skipped, f"{self.guarantee}: {self.reader} was never given {skipped}"

    def _excuse(self, posts):
        for post in posts:
            self.excused.add(post)
            self.owed.pop(post, None)


class ProfileScroll(Scroll):
    guarantee = "G5"
    method = "GetProfileFeed"

    def __init__(self, world, reader, author, reached):
        self.author, self.named_users = author, [author]
        super().__init__(world, reader, world.live_posts(), reached)

    def request(self):
        return {"viewer_id": self.reader, "author_id": self.author, "page_token": self.page_token}

    def shows(self, sight, post):
        return post.author == self.author and sight.on_a_profile(post)


class RepliesScroll(Scroll):
    guarantee = "G2"
    method = "ListReplies"

    def __init__(self, world, reader, named, reached):
        self.named = named
        super().__init__(world, reader, world.live_posts(), reached)

    def request(self):
        post_id = self.named.post_id
        return {"viewer_id": self.reader, "post_id": post_id, "page_token": self.page_token}

    def shows(self, sight, post):
        return post.parent is self.named.subject and sight.among_replies(post)

    def may_be_not_found(self, server):
        _, must = sights(self.world, self.reader, server)
        return not must.by_id(self.named)

    def check(self, page, size, server):
        super().check(page, size, server)
        assert self.may.by_id(self.named), f"G4: {self.reader} got the replies to {self.named}"
        self.reached["later pages of replies"] += bool(self.tokens[1:] and page.items)


class HomeScroll(Scroll):
    guarantee = "G2"
    method = "GetHomeFeed"

    def __init__(self, world, reader, reached, owed=None):
        if owed is None:
            owed = [post for post in world.live_posts() if world.is_due(reader, post)]
        super().__init__(world, reader, owed, reached)
        self.latest_refresh_token = ""
        self.fanned_out_before = [
            post for post in world.posts.values() if post.stage >= Stage.FANNED_OUT
        ]
        # The posts that have shown as reposts, in that order.
        self.reposted = []

    def request(self):
        return {"user_id": self.reader, "page_token": self.page_token}

    def shows(self, sight, post):
        return sight.at_home(post)

    def grounds(self, post):
        return self.world.follows.get((self.reader, post.author))

    def leaves_out_sources(self, page):
        return bool(page.deferred_outboxes or _SOURCE_OUTAGES.intersection(page.degraded))

    def check(self, page, size, server):
        is_first = not self.tokens
        super().check(page, size, server)
        assert page.refresh_token, "G3: every page has a refresh token"
        self.latest_refresh_token = page.refresh_token
        if is_first:
            self._check_outboxes(page)
        if self.ended and self._pulled_by_author(self.given)[None] > TIMELINE_CAP:
            self.reached["scrolls past the cap"] += 1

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
        older = [it for it in reposts if it.order < post.order and self.may.at_home(it)]
        others = [it.author for it in older[::-1] if it.author in item.reposted_by]
        expected = [post.author, *others] if post.is_repost else []
        assert item.reposted_by == expected, f"G4: {post} was reposted by {item.reposted_by}"

    def _check_outboxes(self, page):
        least, most = (max(0, len(it.celebrities()) - MAX_OUTBOXES) for it in (self.must, self.may))
        assert least <= page.deferred_outboxes <= most, "G9: the deferred outboxes are miscounted"
        read = self._pulled_by_author(self.given).keys() - {None}
        assert len(read) <= MAX_OUTBOXES, f"G9: a first page read the outboxes of {read}"
        self.reached["pages with deferred celebrities"] += bool(page.deferred_outboxes)

        follows = self.world.follows
        ranks = sorted(follows[self.reader, it].rank for it in self.must.celebrities())
        if len(ranks) > MAX_OUTBOXES:
            cut = ranks[-MAX_OUTBOXES]
            outranked = [author for author in read if follows[self.reader, author].rank < cut]
            assert not outranked, f"G9: a first page read {outranked} ahead of closer accounts"
            self.reached["outboxes left out by rank"] += ranks[0] < cut

    def _pulled_by_author(self, posts):
        """Those that came from the timeline count under None."""
        return Counter(
            post.author if post.pulled and post.author != self.reader else None for post in posts
        )


class RankedScroll(HomeScroll):
    """Any order will do, and any copy of a post. Nothing may be written while it is read."""

    def request(self):
        return super().request() | {"order": "FEED_ORDER_RANKED"}

    def check_items(self, items, partial):
        for item in items:
            post = self.world.posts[item.post.post_id]
            self._judge(item, post)
            remembered = self.reposted[-REPOST_MEMORY:]
            assert post.subject not in remembered, f"G2: {post} came after a repost of the same"
            reposts = self.world.reposts_of(post.original) if post.is_repost else []
            credited = {it.author for it in reposts if self.may.at_home(it)}
            assert credited.issuperset(item.reposted_by), f"G4: {post} credits {item.reposted_by}"
            self.reached["posts ranked above newer ones"] += not item.catch_up and any(
                earlier.order < post.order for earlier in self.given
            )
            self.given.append(post)
            self.reposted += [post.original] * post.is_repost
            self._excuse([copy for copy in self.owed if copy.subject is post.subject])


class Refresh(HomeScroll):
    """Follows a scroll, which may have been left half read, or a refresh that was read in full."""

    guarantee = "G3"

    def __init__(self, previous):
        world, reader = previous.world, previous.reader
        self.refresh_token = previous.latest_refresh_token
        if isinstance(previous, Refresh):
            self.delivered = previous.delivered | set(previous.given)
            waived = previous.waived
        else:
            self.delivered = set(previous.given)
            # The reader gave up what the scroll had yet to reach, but not what was still in flight.
            waived = {it for it in previous.fanned_out_before if it.order < previous.whole_from}
        self.waived = waived | previous.excused
        unseen = [
            it for it in world.live_posts() if not (it in self.delivered or it in self.waived)
        ]
        owed = [post for post in unseen if world.is_news(reader, post)]
        super().__init__(world, reader, previous.reached, owed)
        self.reposted = [*previous.reposted]

    def request(self):
        return super().request() | {"refresh_token": self.refresh_token}

    def check(self, page, size, server):
        super().check(page, size, server)
        posts = [self.world.posts[item.post.post_id] for item in page.items]
        repeated = self.delivered.intersection(posts)
        if page.may_repeat:
            assert len(self.delivered) > REFRESH_MEMORY, "G3: the token had room to remember"
            self.reached["repeats under may_repeat"] += len(repeated)
        else:
            assert not repeated, f"G3: {repeated} came again with no warning"
        if page.not_modified:
            assert not (posts or page.degraded), "G3: not_modified came with news, or in doubt"
            self.reached["not_modified replies"] += 1
        newest = max((post.order for post in self.delivered), default=-1)
        self.reached["late posts in a refresh"] += sum(
            post.order < newest and post not in repeated and post not in self.waived
            for post in posts
        )
