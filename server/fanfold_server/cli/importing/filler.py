"""Fills a record from a row's cells."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from fanfold.v1.admin_pb2 import ImportedPost
from fanfold_server.cli.importing.groups import refuse_unread_groups, whose_followers
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.ids import checked_id
from fanfold_server.cli.importing.json_values import Null
from fanfold_server.cli.importing.kinds import FEEDS, FOLLOWS, POSTS, USERS
from fanfold_server.cli.importing.lines import NOT_TEXT
from fanfold_server.cli.importing.lists import MAYBE_COUNTS, SEPARATORS, set_list, topic_of
from fanfold_server.cli.importing.meanings import Meaning
from fanfold_server.cli.importing.names import plain_name, shown
from fanfold_server.cli.importing.rows import FEED_TARGETS, GAPS, NULLS, Remark, Shape, cell_at
from fanfold_server.cli.importing.states import Finding, StateReader
from fanfold_server.cli.importing.times import Tense
from fanfold_server.cli.importing.values import (
    SETTERS,
    Setter,
    fill_in_types,
    set_feed_kind,
    set_whole_record,
)
from fanfold_server.cli.importing.verdicts import apply_states
from fanfold_server.infra.feed_ids import is_topic

_LINKS = "comment_on", "reply_to_post_id", "repost_of_post_id"
# Values that mean "no post" in a link column, where a table or a data frame allows no NULL.
_NO_POST = frozenset(["0", "-1", "00000000-0000-0000-0000-000000000000"])
_EMPTY = frozenset([""])


class LeftOut(Exception):
    """The row is valid, but says that it does not count, as an ended follow does."""

    def __init__(self, finding: Finding) -> None:
        self.remark = Remark(shown(finding.column), f"{finding}: the row is left out")


class _Step(NamedTuple):
    field: str
    at: int
    set_field: Setter
    # The cells that stand for no value.
    nulls: frozenset[str]


class Filler:
    def __init__(self, hints: Hints) -> None:
        self._hints, self._states = hints, StateReader(hints)
        self.keeps_ids = hints.keep_ids
        self._plan = lru_cache(maxsize=256)(self._plan_for)
        # A file may have a post 0, after all.
        self._no_post = set(() if hints.keep_ids else _NO_POST)

    def fill(self, record: Any, shape: Shape, cells: Sequence[str]) -> list[Remark]:
        """Fills `record`, and returns remarks on the cells that it ignored.

        For a bad row it raises a ValueError that names the column and its problem.
        """
        kind, count, remarks = shape.kind, len(cells), []
        if not kind.aliases:
            set_whole_record(record, cells[0])
        findings = self._states.findings(shape, cells) if shape.states else ()
        if findings and (reason := apply_states(record, kind, findings)):
            raise LeftOut(reason)
        for finding in findings if "expire_time" in kind.aliases and kind is not POSTS else ():
            if finding.meaning is Meaning.EXPIRING and finding.cell:
                try:
                    self._set_end(record, "expire_time", finding.cell)
                except ValueError as error:
                    raise ValueError(f"{finding} {error}") from None
        if shape.feed_kind:
            set_feed_kind(record, "kind", shape.feed_kind)
        if shape.given:
            setattr(record, shape.given, self._hints.user)
        for field, at, set_field, nulls in self._plan(shape):
            cell = cells[at] if at < count else ""
            if cell in nulls:
                if field in kind.required:
                    raise ValueError(f"{_name(shape, field)} is missing")
                if field == "payload" and shape.is_json and not isinstance(cell, Null):
                    record.payload = b""
                continue
            # Fanfold's own exports use the API's field names, and there "0" is a real ID.
            is_exact = shape.is_json and shape.names[at] == field
            if cell in self._no_post and field in _LINKS and not is_exact:
                name = _name(shape, field)
                remarks.append(Remark(name, f'{name} "{cell}" is taken to mean no post'))
                continue
            try:
                set_field(record, field, cell)
            except ValueError as error:
                name = _name(shape, field)
                problem = f'{name} "{shown(cell)}" {error}'
                if NOT_TEXT.search(cell.replace("\0", "")):
                    problem = f"{name} is not UTF-8; save the file as UTF-8"
                if not self._can_do_without(record, shape, field):
                    raise ValueError(problem) from None
                remarks.append(Remark(name, f"{problem}; the row is taken without its {name}"))
        if kind is POSTS and record.post_id in self._no_post:
            self._no_post.remove(record.post_id)
        if kind is POSTS and "feed_ids" in shape.columns:
            refuse_unread_groups(shape, cells)
            self._refuse_unclear_followers(record, findings)
        if kind.is_pair and not (record.target_id or record.feed_id):
            field = next(it for it in FEED_TARGETS if it in shape.columns)
            raise ValueError(f"{_name(shape, field)} is missing")
        if feeds := shape.for_feeds:
            for name in (_name(feeds, it) for it in FEED_TARGETS if feeds.has(cells, it)):
                remarks.append(Remark(name, f"{name} is not read in a row that names two users"))
        return remarks

    def _refuse_unclear_followers(self, post: ImportedPost, findings: Sequence[Finding]) -> None:
        said = [it for it in findings if it.meaning is Meaning.FOLLOWERS]
        is_unclear = said and not any(map(self._states.says_whose_followers, said))
        if is_unclear and not all(map(is_topic, post.feed_ids)):
            raise ValueError(whose_followers(said[0].column, said[0].cell))

    def named_post(self, shape: Shape, cells: Sequence[str], **state: Any) -> list[ImportedPost]:
        """For a row that does not load, returns a record with only the post's IDs and `state`.

        The list is empty if the post's ID or its author cannot be read.
        """
        post = ImportedPost(in_doubt=True, **state)
        if shape.given:
            setattr(post, shape.given, self._hints.user)
        for field, at, set_field, nulls in self._plan(shape):
            cell = cell_at(cells, at)
            is_absent = cell in nulls or (field in _LINKS and cell in self._no_post)
            if field in ("post_id", "author_id", *_LINKS) and not is_absent:
                with suppress(ValueError):
                    set_field(post, field, cell)
        return [post] if post.post_id and post.author_id else []

    def _can_do_without(self, record: Any, shape: Shape, field: str) -> bool:
        hints = self._hints
        if field in (*shape.kind.required, *_LINKS, "feed_id", "feed_ids"):
            return False
        # A deleted post is stored as deleted even if, say, its picture's URL is bad.
        if shape.kind in (POSTS, USERS):
            return bool(record.deleted)
        # A user who names the columns, or says how to read dates, expects those to be loaded.
        wants_dates = field == "create_time" and (hints.times.zone or hints.times.order)
        return shape.kind is FOLLOWS and not (shape.is_json or hints.names or wants_dates)

    def _plan_for(self, shape: Shape) -> list[_Step]:
        as_it_is = shape.is_json or self._hints.keep_ids

        def set_id(record: Any, field: str, cell: str) -> None:
            field = "reply_to_post_id" if field == "comment_on" else field
            setattr(record, field, checked_id(cell, as_it_is=as_it_is))

        def list_setter(field: str) -> Setter:
            name = plain_name(shape.names[shape.columns[field]])
            may_count = name in MAYBE_COUNTS and name not in self._hints.renames
            return partial(set_list, is_json=shape.is_json, as_it_is=as_it_is, may_count=may_count)

        setters: dict[str, Setter] = {
            **SETTERS,
            **{field: list_setter(field) for field in SEPARATORS if field in shape.columns},
            "hashtag": _set_topic,
            "expire_time": self._set_end,
            **({"kind": set_feed_kind} if shape.kind is FEEDS else {}),
        }
        plan = []
        # The order matters. `comment_on` comes first so that a parent comment can replace it, and
        # an attachment's URL comes before its type.
        for field in sorted(shape.kind.aliases, key=lambda it: it != "comment_on"):
            if field in shape.columns:
                setter = setters.get(field, self._set_time if field.endswith("_time") else set_id)
                # A post's text may really be the word NULL.
                is_literal = shape.is_json or field == "text" or field in shape.kind.required
                nulls = _EMPTY if is_literal else NULLS if as_it_is else NULLS | GAPS
                plan.append(_Step(field, shape.columns[field], setter, nulls))
        for field in ("attachment_url", "attachments"):
            if field in shape.columns:
                plan.append(_Step(field, shape.columns[field], fill_in_types, NULLS))
        return plan

    def _set_time(self, record: Any, field: str, cell: str) -> None:
        seconds, microseconds = divmod(self._hints.times.microseconds(cell), 1_000_000)
        if seconds > time.time():
            raise ValueError("is in the future")
        stamp = getattr(record, field)
        stamp.seconds, stamp.nanos = seconds, microseconds * 1_000

    def _set_end(self, record: Any, field: str, cell: str) -> None:
        """A stand-in for "never", such as 0 or infinity, leaves the record without an end."""
        times, microseconds = self._hints.times, 0
        if (tense := times.tense(cell)) is Tense.NEVER:
            with suppress(ValueError):
                microseconds = times.microseconds(cell)
            if microseconds < time.time() * 1e6:
                return
        microseconds = microseconds or times.microseconds(cell)
        # A past end deletes a post, and lifts a moderation.
        if tense is None and microseconds < time.time() * 1e6:
            raise ValueError("is ambiguous: it may stand for never; if so, leave it empty")
        getattr(record, field).FromMicroseconds(microseconds)


def _set_topic(record: Any, _: str, cell: str) -> None:
    """Beside a feed, a hashtag is only a note."""
    record.feed_id = record.feed_id or topic_of(cell)


def _name(shape: Shape, field: str) -> str:
    return shown(shape.names[shape.columns[field]]) or field
