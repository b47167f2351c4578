"""What a feed's readers are promised.

A feed has two bounds. It may show only what is visible now. It must show what it owes: the visible
posts that had finished travelling when it began. With fan-out settled, the two are the same.
"""

import math

from tests.model.items import check_item
from tests.model.sight import sights


class Scroll:
    """Judges the pages of one feed, from the first to the last."""

    # Those whom the reader has asked for by name.
    named_users = ()
    filter = None
    # The first page of a popular scroll merges every outbox, as later pages do.
    is_popular = False
    # The DegradedReasons of its first page that hold for the whole scroll.
    lasting_reasons = ()
    has_full_pages = True

    def __init__(self, world, reader, owed, reached):
        """`owed` has the grounds on which each post is owed: see `views`."""
        self.world = world
        self.reader = reader
        self.reached = reached
        self.owed = {post: grounds for post, grounds in owed.items() if grounds}
        # The entries that a page may have had to skip, which the scroll need not give later.
        self.excused = set()
        self.given = []
        self.given_entries = set()
        self.lowest_given = math.inf
        self.tokens = []
        # The scroll claims to have given everything from this place up.
        self.whole_from = math.inf
        self.first_page_was_partial = False
        self.may = self.must = None

    @property
    def page_token(self):
        return self.tokens[-1] if self.tokens else ""

    @property
    def ended(self):
        return self.tokens[-1:] == [""]

    def request(self):
        chosen = {"filter": self.filter._asdict()} if self.filter else {}
        return {"page_token": self.page_token, **chosen}

    def shows(self, sight, post):
        raise NotImplementedError

    def gives(self, sight, post):
        return self.shows(sight, post) and sight.passes(post, self.filter, self.named_users)

    def grounds(self, post):
        return {True}

    def entry(self, post):
        return post

    def place(self, post):
        return post.order

    def feed_ids_for(self, post):
        return [""]

    def items_of(self, page):
        return page.items

    def leaves_out_sources(self, page):
        return False

    def may_be_not_found(self, server):
        return False

    def check(self, page, size, server):
        self.may, self.must = sights(self.world, self.reader, server)
        partial = self.leaves_out_sources(page)
        assert not (partial and self.tokens), "G8: only a first page may leave out a source"
        self._excuse(it for it in self.world.committed_posts() if not self.gives(self.must, it))
        self.owed = {post: grounds & self.grounds(post) for post, grounds in self.owed.items()}
        self._excuse([post for post, grounds in self.owed.items() if not grounds])
        self.check_items(page.items, partial)
        self.first_page_was_partial |= partial

        token = page.next_page_token
        assert token not in self.tokens, "G6: the token did not move"
        self.tokens.append(token)
        assert len(page.items) <= size, "G6: the page is too long"
        if token and self.has_full_pages and not (partial or page.degraded):
            assert len(page.items) == size, "G6: a short page gives no reason"
        if not token:
            self._claim_everything_from(-math.inf)

    def check_items(self, items, partial):
        for item in items:
            post = self.world.posts[item.post.post_id]
            self._take(item, post, partial)
            assert item.reposted_by == [post.author] * post.is_repost

    def _judge(self, item, post, entry):
        assert self.shows(self.may, post), f"G4: {self.reader} was shown {post}, which is hidden"
        check_item(
            item, post, self.reader, self.may, self.must, self.world, self.reached, self.named_users
        )
        assert self.gives(self.may, post), f"G4: {post} does not pass {self.filter}"
        assert item.feed_id in self.feed_ids_for(post), f"G2: {item.feed_id!r} brought {post}"
        assert entry not in self.given_entries, f"G2: one scroll gave {post} twice"
        self.given_entries.add(entry)
        self.reached["posts that passed a filter"] += bool(self.filter)
        self.reached["posts brought home by a group"] += bool(item.feed_id)

    def _take(self, item, post, partial):
        self._judge(item, post, self.entry(post))
        out_of_order = self.lowest_given < self.place(post)
        self.lowest_given = min(self.lowest_given, self.place(post))
        assert item.catch_up == out_of_order, f"G2: {post} came after {self.given}"
        self.given.append(post)
        self.owed.pop(post, None)
        if item.catch_up:
            assert self.first_page_was_partial, f"G2: {post} had no reason to come late"
            self.reached["catch_up items"] += 1
        elif not partial:
            self._claim_everything_from(self.place(post))

    def _claim_everything_from(self, place):
        self.whole_from = place
        skipped = [post for post in self.owed if self.place(post) >= place]
        assert not skipped, f"{self.guarantee}: {self.reader} was never given {skipped}"

    def _excuse(self, posts):
        for post in posts:
            self.excused.add(self.entry(post))
            self.owed.pop(post, None)


def _every_post(world):
    return {post: {True} for post in world.live_posts()}


class ProfileScroll(Scroll):
    guarantee = "G5"
    method = "GetProfileFeed"

    def __init__(self, world, reader, author, reached, chosen=None):
        self.author, self.named_users, self.filter = author, [author], chosen
        super().__init__(world, reader, _every_post(world), reached)

    def request(self):
        return super().request() | {"viewer_id": self.reader, "author_id": self.author}

    def shows(self, sight, post):
        return post.author == self.author and sight.on_a_profile(post)


class RepliesScroll(Scroll):
    guarantee = "G2"
    method = "ListReplies"

    def __init__(self, world, reader, named, reached):
        self.named = named
        super().__init__(world, reader, _every_post(world), reached)

    def request(self):
        return super().request() | {"viewer_id": self.reader, "post_id": self.named.post_id}

    def shows(self, sight, post):
        return post.parent is self.named.subject and sight.among_replies(post)

    def may_be_not_found(self, server):
        _, must = sights(self.world, self.reader, server)
        return not must.by_id(self.named)

    def check(self, page, size, server):
        super().check(page, size, server)
        assert self.may.by_id(self.named), f"G4: {self.reader} got the replies to {self.named}"
        self.reached[f"later pages of {self.method}"] += bool(self.tokens[1:] and page.items)
