"""Reads the cells that affect who sees a row, or whether it counts. It never ignores one."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.json_values import as_cell, is_wrapper
from fanfold_server.cli.importing.kinds import FEEDS, MEMBERSHIPS, POSTS, USERS, Kind
from fanfold_server.cli.importing.meanings import (
    ALARMING_IN_MEMBERSHIPS,
    ALARMING_IN_POSTS,
    ALARMING_WORDS,
    AUTHORS_FOLLOWERS,
    HARMLESS,
    MEMBERSHIP_WORDS,
    STATUS_WORDS,
    Meaning,
    keyword,
    truth_of,
)
from fanfold_server.cli.importing.names import LONGEST_NAME, plain_name, shown
from fanfold_server.cli.importing.rows import NULLS, Shape, cell_at
from fanfold_server.cli.importing.state_names import OWN_WORDS, Form, State, state_of
from fanfold_server.cli.importing.times import Tense

_ANY_OTHER_CELL = "*"
_LONGEST_KEYWORD = 40
_WORD = re.compile(r"[A-Za-z_]+")


class Finding(NamedTuple):
    meaning: Meaning
    column: str
    cell: str

    def __str__(self) -> str:
        return f'{shown(self.column)} "{shown(self.cell)}"'


class StateReader:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._cached = lru_cache(maxsize=512)(self._read)

    def findings(self, shape: Shape, cells: Sequence[str]) -> tuple[Finding, ...]:
        found: tuple[Finding, ...] = ()
        for at, state in shape.states.items():
            cell = cell_at(cells, at)
            if len(cell) > _LONGEST_KEYWORD:
                found += self._read(shape, at, cell)
            # Numbers and dates in other columns would only crowd the cache.
            elif state.form is not Form.OTHER or not cell[:1].isdigit() or self._hints.meanings:
                found += self._cached(shape, at, cell)
        return found

    def says_whose_followers(self, finding: Finding) -> bool:
        """Whether the cell, or `--value`, says that the followers are the author's."""
        given = self._hints.meanings.get(plain_name(finding.column), {})
        word = keyword(finding.cell)
        meanings = [given.get(it) for it in (word, "true", _ANY_OTHER_CELL)]
        return word in AUTHORS_FOLLOWERS or Meaning.FOLLOWERS in meanings

    def _read(self, shape: Shape, at: int, cell: str) -> tuple[Finding, ...]:
        name = shape.names[at] or f"column {at + 1}"
        try:
            return tuple(self._in_cell(shape.vocabulary, name, shape.states[at], cell))
        except RecursionError:
            return (Finding(Meaning.UNKNOWN, name, cell),)

    def _in_cell(self, kind: Kind, name: str, state: State, cell: str) -> Iterator[Finding]:
        cell = "" if cell.strip() in NULLS else cell.strip()
        if cell.startswith(("{", "[")):
            try:
                yield from self._within(kind, name, state, json.loads(cell))
                return
            except ValueError:
                # As Python prints a dict, or Postgres an array.
                if state.form is Form.OTHER and _mentions_a_state(kind, cell):
                    state = State(Form.UNKNOWN)
        meaning = self._meaning(kind, name, state, cell)
        if meaning is not Meaning.LIVE:
            yield Finding(meaning, name, cell)

    def _within(self, kind: Kind, name: str, state: State, value: Any) -> Iterator[Finding]:
        if isinstance(value, list) and value:
            for item in value:
                yield from self._within(kind, name, state, item)
        elif isinstance(value, dict) and value and not is_wrapper(value):
            for key, item in value.items():
                path = f"{name}.{key}"[-LONGEST_NAME:]
                if plain_name(path) not in self._hints.ignored:
                    known_as = self._hints.renames.get(plain_name(path), path)
                    yield from self._within(kind, path, state_of(kind, known_as), item)
        else:
            cell = "" if value in ([], {}) else as_cell(value).strip()
            if (meaning := self._meaning(kind, name, state, cell)) is not Meaning.LIVE:
                yield Finding(meaning, name, cell)

    def _meaning(self, kind: Kind, name: str, state: State, cell: str) -> Meaning:
        given = self._hints.meanings.get(plain_name(name), {})
        if given and keyword(cell) in given:
            return given[keyword(cell)]
        if state.form in (Form.FLAG, Form.DATE, Form.DEADLINE):
            truth = self._truth(state, cell)
            if given and truth is not None and str(truth).lower() in given:
                return given[str(truth).lower()]
            meaning = _by_truth(kind, state, cell, truth)
            if state.form is Form.DEADLINE and self._hints.times.tense(cell) is Tense.NEVER:
                meaning = Meaning.LIVE
        else:
            meaning = _by_word(kind, state, cell)
        if kind is not POSTS and meaning in (Meaning.FOLLOWERS, Meaning.FEEDS):
            meaning = Meaning.PRIVATE if meaning is Meaning.FOLLOWERS else Meaning.UNKNOWN
        if kind in (USERS, FEEDS) and meaning is Meaning.LIVE and _says_active(name, state, cell):
            # A deletion cannot be undone, so "active" must conflict with a "deleted".
            meaning = Meaning.NOT_DELETED
        if state.is_indirect:
            meaning = Meaning.LIVE if meaning in HARMLESS else Meaning.UNKNOWN
        if given and (meaning is Meaning.UNKNOWN or (cell and state.form is Form.OTHER)):
            return given.get(_ANY_OTHER_CELL, Meaning.UNKNOWN) if cell else meaning
        return meaning

    def _truth(self, state: State, cell: str) -> bool | None:
        if not cell:
            return None if state.form is Form.FLAG else False
        truth = truth_of(cell)
        if truth is False or (truth and state.form is Form.FLAG):
            return truth
        tense = self._hints.times.tense(cell)
        # In a flag column, a past date means true, and anything else is unknown. Even "None" may be
        # a value that was lost.
        if tense is None or (state.form is Form.FLAG and tense is not Tense.PAST):
            return None
        return tense is Tense.PAST


def _says_active(name: str, state: State, cell: str) -> bool:
    if state.form is Form.FLAG:
        return plain_name(name) in ("active", "isactive") and bool(truth_of(cell))
    return state.form is Form.STATUS and keyword(cell) == "active"


def _word_meaning(kind: Kind, cell: str) -> Meaning | None:
    return (MEMBERSHIP_WORDS if kind is MEMBERSHIPS else STATUS_WORDS).get(keyword(cell))


def _by_truth(kind: Kind, state: State, cell: str, truth: bool | None) -> Meaning:
    if state.form is Form.FLAG and (word := _word_meaning(kind, cell)) in (state.yes, state.no):
        return word
    if truth is None:
        # An empty `private` is harmless, but an empty `approved` may mean "not approved".
        return Meaning.LIVE if not cell and state.no in HARMLESS else Meaning.UNKNOWN
    if truth:
        return state.yes
    # Only an explicit false, and not an empty date, makes an account public or denies a deletion.
    return Meaning.LIVE if state.form is not Form.FLAG and state.no in HARMLESS else state.no


def _by_word(kind: Kind, state: State, cell: str) -> Meaning:
    if state.form is Form.UNRELATED:
        return Meaning.LIVE
    if state.form is Form.OTHER:
        word = keyword(cell) if len(cell) <= _LONGEST_KEYWORD else ""
        alarms = word in ALARMING_WORDS and word not in OWN_WORDS[kind]
        alarms = alarms or (kind is POSTS and word in ALARMING_IN_POSTS)
        alarms = alarms or (kind is MEMBERSHIPS and word in ALARMING_IN_MEMBERSHIPS)
        return Meaning.UNKNOWN if alarms else Meaning.LIVE
    if not cell:
        return state.no
    if state.form is Form.WEIGHT:
        is_positive = re.fullmatch(r"\+?(?=[0.,]*[1-9])[\d.,]+(?:[eE][+-]?\d+)?", cell)
        return Meaning.LIVE if is_positive else Meaning.UNKNOWN
    if state.form is Form.UNKNOWN:
        return Meaning.UNKNOWN
    if keyword(cell) in OWN_WORDS[kind]:
        return Meaning.LIVE
    return _word_meaning(kind, cell) or Meaning.UNKNOWN


def _mentions_a_state(kind: Kind, cell: str) -> bool:
    forms = (state_of(kind, word).form for word in _WORD.findall(cell))
    return any(form not in (Form.OTHER, Form.UNRELATED, Form.WEIGHT) for form in forms)
