"""The client's own record of its writes, and the rules that replies are held to.

It never looks in Postgres, so it also notices a write that was acknowledged and then not stored.
A post goes by its text, which is unique: a retry that made a second post is then a repeat.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass
class Write:
    """A write, which took effect at some time between being sent and being acknowledged."""

    sent: float = math.inf
    acknowledged: float = math.inf


class Life(NamedTuple):
    """The writes that began and ended a post or a follow."""

    begin: Write
    end: Write

    @property
    def stands(self) -> bool:
        return self.begin.acknowledged < math.inf and self.end.sent == math.inf

    def may_overlap(self, asked: float, answered: float) -> bool:
        return self.begin.sent <= answered and asked <= self.end.acknowledged


class Shown(NamedTuple):
    """One item of a reply."""

    post: str
    asked: float
    answered: float
    catch_up: bool = False
    may_repeat: bool = False


class Ledger:
    def __init__(self, follows: Iterable[tuple[str, str]]) -> None:
        self.posts: dict[str, Life] = {}
        self._author_of: dict[str, str] = {}
        # Posts whose deletes a restore undid. A refresh may have skipped them while they were
        # deleted.
        self._restored: set[str] = set()
        self._follows: defaultdict[str, dict[str, list[Life]]] = defaultdict(dict)
        for user, target in follows:
            self.add_follow(user, target, sent=-math.inf).begin.acknowledged = -math.inf

    def add_post(self, author: str, post: str, sent: float) -> Life:
        self._author_of[post] = author
        self.posts[post] = Life(Write(sent), Write())
        return self.posts[post]

    def add_follow(self, user: str, target: str, sent: float) -> Life:
        life = Life(Write(sent), Write())
        self._follows[user].setdefault(target, []).append(life)
        return life

    def go_back(self, to: float, now: float) -> Write:
        """Undoes the writes sent since then. None may be under way, now or at that time.

        Returns the undoing, for the caller to acknowledge.
        """
        undoing = Write(now)
        for post, (begin, end) in self.posts.items():
            if begin.sent > to:
                self.posts[post] = Life(begin, undoing)
            elif to < end.sent < math.inf:
                self.posts[post] = Life(begin, Write())
                self._restored.add(post)
        for lives in (it for targets in self._follows.values() for it in targets.values()):
            stood = any(life.begin.sent <= to < life.end.sent for life in lives)
            if stood and lives[-1].end.sent < math.inf:
                lives.append(Life(undoing, Write()))
            elif not stood and lives[-1].stands:
                lives[-1] = Life(lives[-1].begin, undoing)
        return undoing

    def standing_follows(self, user: str) -> dict[str, Life]:
        latest = {target: lives[-1] for target, lives in self._follows[user].items()}
        return {target: life for target, life in latest.items() if life.stands}

    def may_follow(self, user: str, target: str, asked: float, answered: float) -> bool:
        lives = self._follows[user].get(target, ())
        return user == target or any(life.may_overlap(asked, answered) for life in lives)

    def judge_page(self, user: str, items: Sequence[Shown]) -> list[str]:
        """Checks a home page that was read while writes were under way."""
        leaked = [item.post for item in items if not self._may_show(user, item)]
        return describe(f"a page of {user}", leaked=leaked)

    def judge_feed(self, user: str, items: Sequence[Shown]) -> list[str]:
        """Checks a whole feed.

        This and the next two methods need every write to be acknowledged, and fan-out to have
        settled.
        """
        return self._judge_scroll(
            f"the feed of {user}", {user, *self.standing_follows(user)}, items
        )

    def judge_profile(self, author: str, items: Sequence[Shown]) -> list[str]:
        return self._judge_scroll(f"the profile of {author}", {author}, items)

    def judge_refreshes(self, user: str, items: Sequence[Shown]) -> list[str]:
        """`items` is all that the reader was given, from their first scroll to a last refresh."""
        given: set[str] = set()
        repeated = []
        for item in items:
            if item.post in given and not item.may_repeat:
                repeated.append(item.post)
            given.add(item.post)
        # A post from before its author was followed belongs to a new scroll instead.
        since = {to: life.begin.acknowledged for to, life in self.standing_follows(user).items()}
        since[user] = -math.inf
        lost = [
            post
            for post, life in self.posts.items()
            if life.stands
            and life.begin.sent > since.get(self._author_of[post], math.inf)
            and post not in given
            and post not in self._restored
        ]
        return describe(f"the refreshes of {user}", lost=lost, repeated=repeated)

    def _may_show(self, user: str, item: Shown) -> bool:
        return (
            item.post in self.posts
            and self.posts[item.post].may_overlap(item.asked, item.answered)
            and self.may_follow(user, self._author_of[item.post], item.asked, item.answered)
        )

    def _judge_scroll(self, where: str, authors: set[str], items: Sequence[Shown]) -> list[str]:
        served = Counter(item.post for item in items)
        owed = {
            post: life.begin
            for post, life in self.posts.items()
            if self._author_of[post] in authors and life.stands
        }
        # Two posts have a known order only if one was acknowledged before the other was sent.
        misplaced, earliest_above = [], math.inf
        for post in dict.fromkeys(item.post for item in items if not item.catch_up):
            if write := owed.get(post):
                if write.sent > earliest_above:
                    misplaced.append(post)
                earliest_above = min(earliest_above, write.acknowledged)
        return describe(
            where,
            lost=[post for post in owed if post not in served],
            repeated=[post for post, times in served.items() if times > 1],
            leaked=[post for post in served if post not in owed],
            misplaced=misplaced,
        )


def describe(where: str, **found: list[str]) -> list[str]:
    return [
        f"{where}: {len(posts)} {fault}, first {posts[0]}"
        for fault, posts in found.items()
        if posts
    ]
