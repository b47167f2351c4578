"""What becomes of a row, given what its cells say of its state."""

import shlex
from collections.abc import Sequence
from typing import Any

from fanfold.v1.feed_pb2 import AUDIENCE_FEEDS, AUDIENCE_FOLLOWERS
from fanfold_server.cli.importing.kinds import (
    BLOCKS,
    FEED_ITEMS,
    FEEDS,
    FOLLOWS,
    MODERATIONS,
    MUTED_KEYWORDS,
    MUTES,
    POSTS,
    REACTIONS,
    REPLY_HIDES,
    USERS,
    Kind,
)
from fanfold_server.cli.importing.meanings import HARMLESS, Meaning
from fanfold_server.cli.importing.names import shown
from fanfold_server.cli.importing.state_names import Form, state_of
from fanfold_server.cli.importing.states import Finding

# What `--value` may say that a cell means.
CHOICES = {
    USERS: (Meaning.LIVE, Meaning.PUBLIC, Meaning.PRIVATE, Meaning.DELETED),
    FOLLOWS: (Meaning.LIVE, Meaning.PENDING, Meaning.SKIP),
    BLOCKS: (Meaning.LIVE, Meaning.SKIP),
    MUTES: (Meaning.LIVE, Meaning.SKIP),
    MUTED_KEYWORDS: (Meaning.LIVE, Meaning.SKIP),
    FEEDS: (Meaning.LIVE, Meaning.PUBLIC, Meaning.PRIVATE, Meaning.DELETED, Meaning.SKIP),
    FEED_ITEMS: (Meaning.LIVE, Meaning.SKIP),
    MODERATIONS: (Meaning.LIVE, Meaning.SKIP),
    REPLY_HIDES: (Meaning.LIVE, Meaning.SKIP),
    POSTS: (Meaning.PUBLIC, Meaning.FOLLOWERS, Meaning.FEEDS, Meaning.DELETED, Meaning.SKIP),
    REACTIONS: (Meaning.LIVE, Meaning.SKIP),
}

_AUDIENCES = {Meaning.FOLLOWERS: AUDIENCE_FOLLOWERS, Meaning.FEEDS: AUDIENCE_FEEDS}
_OVER = frozenset([Meaning.DELETED, Meaning.ENDED, Meaning.SKIP])
_SETTLED = frozenset([Meaning.ENDED, Meaning.HIDDEN, Meaning.PENDING, Meaning.EXPIRING])
_NOT_PUBLIC = frozenset(
    [Meaning.PRIVATE, Meaning.PENDING, Meaning.HIDDEN, Meaning.ENDED, Meaning.SKIP]
)
# Rows that are understood not to count.
_LEFT_OUT = {
    USERS: frozenset([Meaning.SKIP]),
    FOLLOWS: _OVER,
    BLOCKS: _OVER,
    MUTES: _OVER,
    MUTED_KEYWORDS: _OVER,
    FEEDS: frozenset([Meaning.SKIP]),
    FEED_ITEMS: _OVER,
    MODERATIONS: frozenset([Meaning.SKIP]),
    REPLY_HIDES: frozenset([Meaning.SKIP]),
    POSTS: frozenset([Meaning.PENDING, Meaning.SKIP]),
    REACTIONS: _OVER | {Meaning.PENDING, Meaning.HIDDEN},
}
# The meanings that a record can store. Any other meaning makes the row a bad one.
_STORED = {
    USERS: HARMLESS | {Meaning.PRIVATE, Meaning.DELETED},
    FOLLOWS: HARMLESS | {Meaning.PENDING},
    BLOCKS: HARMLESS | {Meaning.PRIVATE, Meaning.EXPIRING},
    MUTES: HARMLESS | {Meaning.PRIVATE, Meaning.EXPIRING},
    MUTED_KEYWORDS: HARMLESS | {Meaning.PRIVATE, Meaning.EXPIRING},
    FEEDS: HARMLESS | {Meaning.PRIVATE, Meaning.DELETED},
    FEED_ITEMS: HARMLESS,
    MODERATIONS: HARMLESS | {Meaning.EXPIRING},
    REPLY_HIDES: HARMLESS,
    POSTS: HARMLESS | {Meaning.DELETED, *_AUDIENCES},
    REACTIONS: HARMLESS,
}


class BadState(ValueError):
    """The row may be private or deleted, but cannot be stored as it says."""


def apply_states(record: Any, kind: Kind, findings: Sequence[Finding]) -> Finding | None:
    """Applies a row's states to its record, and the most restrictive one wins.

    It returns the reason if the row is to be left out, and raises BadState if the row is bad.
    """
    by_meaning = {finding.meaning: finding for finding in reversed(findings)}
    deleted = by_meaning.get(Meaning.DELETED)
    # Most other states do not matter once a record is deleted. A post's privacy still does, since
    # replies to a private post must not become public.
    settled = _SETTLED if deleted and kind in (USERS, FEEDS, POSTS) else frozenset()
    # A row that is not public does not load, but an earlier import may have stored its post.
    if kind is POSTS and by_meaning.keys() & (_NOT_PUBLIC - settled):
        record.author_only = True
    if audiences := [by_meaning[it] for it in _AUDIENCES if it in by_meaning]:
        record.audience = _AUDIENCES[audiences[0].meaning]
    for finding in findings:
        if finding.meaning in _LEFT_OUT[kind] and finding.meaning not in settled:
            return finding
    if len(audiences) > 1:
        raise BadState(f"{audiences[0]} disagrees with {audiences[1]}; --ignore the wrong column")
    if deleted and (kept := by_meaning.get(Meaning.NOT_DELETED)):
        raise BadState(f"{deleted} disagrees with {kept}; --ignore the column that is wrong")
    # Set before any BadState is raised, so that a stored post is deleted even if its row is bad.
    if deleted and Meaning.UNKNOWN not in by_meaning:
        record.deleted = True
    for finding in findings:
        if finding.meaning not in _STORED[kind] and finding.meaning not in settled:
            raise BadState(_problem(kind, finding))
    if kind is USERS and (Meaning.PRIVATE in by_meaning or Meaning.PUBLIC in by_meaning):
        record.private = Meaning.PRIVATE in by_meaning
    if kind is FEEDS and (Meaning.PRIVATE in by_meaning or Meaning.PUBLIC in by_meaning):
        is_private = Meaning.PRIVATE in by_meaning
        record.visibility = "FEED_VISIBILITY_PRIVATE" if is_private else "FEED_VISIBILITY_PUBLIC"
    if kind is FOLLOWS and Meaning.PENDING in by_meaning:
        record.requested = True
    return None


def _problem(kind: Kind, finding: Finding) -> str:
    meaning, column, cell = finding
    form = state_of(kind, column).form
    is_date, is_deadline = form in (Form.DATE, Form.DEADLINE), form is Form.DEADLINE
    key = "true" if is_date and meaning in (Meaning.ENDED, Meaning.HIDDEN) else shown(cell)
    key = "false" if meaning is Meaning.EXPIRING else key

    def option(value: str) -> str:
        return f"--value {shlex.quote(f'{shown(column)}:{key}={value}')}"

    if meaning is Meaning.UNKNOWN:
        return (
            f"{finding} may bear on who sees the {kind.noun} or on whether it counts, and is not "
            f"understood; correct it, or give {option('MEANING')} with one of "
            f"{', '.join(it.value for it in CHOICES[kind])}, or "
            f"--ignore {shlex.quote(shown(column))} if the column bears on neither"
        )
    # Suggest only options that expose no more than the row allows.
    if kind is USERS:
        advice = f"{option('private')} loads it as private"
    else:
        advice = f"{option('skip')} leaves such rows out"
    if kind is POSTS and meaning is Meaning.PRIVATE:
        advice += "; if they are for all followers of their author, give followers in place of skip"
    if kind is POSTS and is_deadline and meaning in (Meaning.ENDED, Meaning.EXPIRING):
        renamed = shlex.quote(f"{shown(column)}=expire_time")
        advice += f"; if that is when the post disappears for good, give --rename {renamed}"
    if kind in (USERS, POSTS) and meaning is Meaning.HIDDEN:
        advice += (
            f"; to keep such {kind.name} hidden, load them with `fanfold import moderations` "
            "first, and then give this file without that column"
        )
    return (
        f"{finding} means that the {kind.noun} is {meaning.value}, which a {kind.noun}'s row "
        f"cannot say; {advice}"
    )
