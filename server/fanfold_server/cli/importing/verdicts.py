"""What becomes of a row, given what its cells say of its state."""

import shlex
from collections.abc import Sequence
from typing import Any

from fanfold_server.cli.importing.kinds import BLOCKS, FOLLOWS, MUTES, POSTS, REACTIONS, USERS, Kind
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
    POSTS: (Meaning.PUBLIC, Meaning.DELETED, Meaning.SKIP),
    REACTIONS: (Meaning.LIVE, Meaning.SKIP),
}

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
    POSTS: frozenset([Meaning.PENDING, Meaning.SKIP]),
    REACTIONS: _OVER | {Meaning.PENDING, Meaning.HIDDEN},
}
# What a record can say. Any other meaning makes a bad row.
_STORED = {
    USERS: HARMLESS | {Meaning.PRIVATE, Meaning.DELETED},
    FOLLOWS: HARMLESS | {Meaning.PENDING},
    BLOCKS: HARMLESS | {Meaning.PRIVATE, Meaning.EXPIRING},
    MUTES: HARMLESS | {Meaning.PRIVATE, Meaning.EXPIRING},
    POSTS: HARMLESS | {Meaning.DELETED},
    REACTIONS: HARMLESS,
}


class BadState(ValueError):
    """The row may be private or deleted, but cannot be stored as it says."""


def apply_states(record: Any, kind: Kind, findings: Sequence[Finding]) -> Finding | None:
    """The one that shows least wins. Returns why the row is left out, or raises BadState."""
    by_meaning = {finding.meaning: finding for finding in reversed(findings)}
    deleted = by_meaning.get(Meaning.DELETED)
    # What is deleted needs no other state, but replies to a private post must not become public.
    settled = _SETTLED if deleted and kind in (USERS, POSTS) else frozenset()
    # Such a row does not load, but its post may have been stored while it was public.
    if kind is POSTS and by_meaning.keys() & (_NOT_PUBLIC - settled):
        record.author_only = True
    for finding in findings:
        if finding.meaning in _LEFT_OUT[kind] and finding.meaning not in settled:
            return finding
    if deleted and (kept := by_meaning.get(Meaning.NOT_DELETED)):
        raise BadState(f"{deleted} disagrees with {kept}; --ignore the column that is wrong")
    # Ahead of the refusals, since a stored post that is deleted goes though its row is bad.
    if deleted and Meaning.UNKNOWN not in by_meaning:
        record.deleted = True
    for finding in findings:
        if finding.meaning not in _STORED[kind] and finding.meaning not in settled:
            raise BadState(_problem(kind, finding))
    if kind is USERS and (Meaning.PRIVATE in by_meaning or Meaning.PUBLIC in by_meaning):
        record.private = Meaning.PRIVATE in by_meaning
    if kind is FOLLOWS and Meaning.PENDING in by_meaning:
        record.requested = True
    return None


def _problem(kind: Kind, finding: Finding) -> str:
    meaning, column, cell = finding
    is_date = state_of(kind, column).form in (Form.DATE, Form.DEADLINE)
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
    # Only the choices that show no more than the row says.
    if kind is USERS:
        advice = f"{option('private')} loads it as private"
    else:
        advice = f"{option('skip')} leaves such rows out"
    return (
        f"{finding} means that the {kind.noun} is {meaning.value}, which Fanfold cannot store; "
        f"{advice}"
    )
