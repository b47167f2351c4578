"""Which posts are reposts or replies, and of what. A post is known by its index, oldest first."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.integer[Any]]
Marks = NDArray[np.bool_]

NO_POST = -1
# A post is recent for this share of the data: an hour of two days.
RECENT_SHARE = 1 / 48
# Of all links, and of the replies. The rest go to ordinary accounts.
_TO_CELEBRITIES = _SELF_THREADS = 1 / 3


class Draft(NamedTuple):
    author: int
    target: int = NO_POST
    is_repost: bool = False


class _Pool:
    """Posts that can be linked to. Among the recent ones, popularity follows Zipf's law."""

    def __init__(self, is_member: Marks, rng: np.random.Generator) -> None:
        self._window = max(1, round(len(is_member) * RECENT_SHARE))
        self._posts = np.flatnonzero(is_member)
        ranks = rng.integers(1, is_member[-self._window :].sum() + 2, len(self._posts))
        self._bounds = np.concatenate([[0], np.cumsum(1 / ranks)])

    def draw(self, places: Numbers, rng: np.random.Generator) -> Numbers:
        first = np.searchsorted(self._posts, places - self._window)
        end = np.searchsorted(self._posts, places)
        points = rng.uniform(self._bounds[first], self._bounds[end])
        drawn = np.searchsorted(self._bounds, points, side="right") - 1
        return np.where(first < end, np.append(self._posts, NO_POST)[drawn], NO_POST)


class Links:
    """Half of `share` are reposts, and half replies. All link to plain posts."""

    def __init__(self, authors: Numbers, is_celebrity: Marks, share: float) -> None:
        # Its own generator, so that who posts when does not depend on the share.
        self._rng, self._share = np.random.default_rng(2), share
        is_linked, is_repost = self._kinds(len(authors))
        by_celebrity, plain = is_celebrity[authors], np.flatnonzero(~is_linked)
        self._celebrities = _Pool(~is_linked & by_celebrity, self._rng)
        self._ordinary = _Pool(~is_linked & ~by_celebrity, self._rng)
        # The first is nobody's, so that every search finds one below it.
        self._plain_by_author = np.append(0, np.sort(_pairs(authors[plain], plain)))

        self.targets = self._targets(np.arange(len(authors)), authors, is_linked, is_repost)
        # An author has one repost of a post, so a second is left plain.
        reposts = np.flatnonzero(is_repost & (self.targets != NO_POST))
        pairs = _pairs(authors[reposts], self.targets[reposts])
        self._seeded_reposts, firsts = np.unique(pairs, return_index=True)
        self.targets[np.delete(reposts, firsts)] = NO_POST
        self._later_reposts: set[Draft] = set()

        self.is_repost: Marks = is_repost & (self.targets != NO_POST)
        self.is_reply: Marks = ~is_repost & (self.targets != NO_POST)
        self.reposts = np.bincount(self.targets[self.is_repost], minlength=len(authors))
        self.replies = np.bincount(self.targets[self.is_reply], minlength=len(authors))
        # The other author whom each post answers, or 0.
        parents = authors[self.targets]
        self.answers = np.where(self.is_reply & (parents != authors), parents, 0)

    def drafts(self, authors: Numbers) -> Iterator[Draft]:
        """A new post by each author. They link to the seeded posts that are recent at the end."""
        is_linked, is_repost = self._kinds(len(authors))
        places = np.full(len(authors), len(self.targets))
        targets = self._targets(places, authors, is_linked, is_repost)
        targets[is_repost & np.isin(_pairs(authors, targets), self._seeded_reposts)] = NO_POST
        is_repost &= targets != NO_POST
        for draft in map(Draft, authors.tolist(), targets.tolist(), is_repost.tolist()):
            is_repeat = draft in self._later_reposts
            if draft.is_repost:
                self._later_reposts.add(draft)
            yield Draft(draft.author) if is_repeat else draft

    def _kinds(self, count: int) -> tuple[Marks, Marks]:
        """Which are linked, and which of those are reposts."""
        points = self._rng.random(count)
        return points < self._share, points < self._share / 2

    def _targets(
        self, places: Numbers, authors: Numbers, is_linked: Marks, is_repost: Marks
    ) -> Numbers:
        rng, targets = self._rng, np.full(len(places), NO_POST)
        points = rng.random(len(places))
        in_thread = is_linked & ~is_repost & (points >= 1 - _SELF_THREADS)
        targets[in_thread] = self._latest_by(authors[in_thread], places[in_thread])
        to_celebrity = is_linked & (points < _TO_CELEBRITIES)
        targets[to_celebrity] = self._celebrities.draw(places[to_celebrity], rng)
        others = is_linked & (targets == NO_POST)
        targets[others] = self._ordinary.draw(places[others], rng)
        return targets

    def _latest_by(self, authors: Numbers, places: Numbers) -> Numbers:
        at = np.searchsorted(self._plain_by_author, _pairs(authors, places))
        author, post = np.divmod(self._plain_by_author[at - 1], 1 << 32)
        return np.where(author == authors, post, NO_POST)


def _pairs(authors: Numbers, posts: Numbers) -> Numbers:
    return authors.astype(np.int64) << 32 | posts
