"""Keeps the rows that named a missing post, which may be further down their file."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from fanfold_server.cli.importing.kinds import POSTS, Kind
from fanfold_server.cli.importing.rows import BadRow

_TABLES = """
CREATE TABLE orphans (line INTEGER PRIMARY KEY, kind, problem, record, post_id);
CREATE TABLE unsent (post_id PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE links (named, line, PRIMARY KEY (named, line)) WITHOUT ROWID;
CREATE INDEX links_by_line ON links (line);
CREATE TABLE withheld (post_id PRIMARY KEY, is_left_out) WITHOUT ROWID;
CREATE TABLE ready (line INTEGER PRIMARY KEY);
"""
_FIRST_READY = """
SELECT line, record, post_id FROM orphans WHERE line = (SELECT min(line) FROM ready)
"""


class Orphans:
    def __init__(self) -> None:
        # An unnamed database spills to a temporary file, so memory stays flat.
        self._sql = sqlite3.connect("")
        self._sql.executescript(_TABLES)

    def close(self) -> None:
        self._sql.close()

    def add(self, line: int, kind: Kind, record: Any, problem: str) -> None:
        row = line, kind.name, problem, record.SerializeToString(), record.post_id
        self._sql.execute("INSERT INTO orphans VALUES (?, ?, ?, ?, ?)", row)
        if kind is POSTS:
            self._sql.execute("INSERT OR IGNORE INTO unsent VALUES (?)", [record.post_id])
            for named in {record.reply_to_post_id, record.repost_of_post_id} - {""}:
                self._sql.execute("INSERT INTO links VALUES (?, ?)", (named, line))

    def withhold(self, post_id: str, *, is_left_out: bool) -> None:
        """Notes a post that is in the file, but will not be loaded."""
        self._sql.execute("INSERT OR IGNORE INTO withheld VALUES (?, ?)", (post_id, is_left_out))

    def is_left_out(self, post_id: str) -> bool | None:
        """True if the post was left out on purpose, False if its row was bad, or else None."""
        query = "SELECT is_left_out FROM withheld WHERE post_id = ?"
        row = self._sql.execute(query, [post_id]).fetchone()
        return bool(row[0]) if row else None

    def take(self, kind: Kind) -> Iterator[tuple[int, bytes]]:
        """Yields each row after the posts that it names, so one pass loads threads in any order."""
        run = self._sql.execute
        run("DELETE FROM links WHERE named NOT IN (SELECT post_id FROM unsent)")
        free = "SELECT line FROM orphans WHERE kind = ? AND line NOT IN (SELECT line FROM links)"
        run(f"INSERT INTO ready {free}", [kind.name])
        while row := run(_FIRST_READY).fetchone():
            line, record, post_id = row
            run("DELETE FROM ready WHERE line = ?", [line])
            run("DELETE FROM orphans WHERE line = ?", [line])
            if kind is POSTS:
                self._release(post_id)
            yield line, record

    def _release(self, post_id: str) -> None:
        self._sql.execute(
            "INSERT INTO ready SELECT line FROM links AS it WHERE named = :id AND NOT EXISTS "
            "(SELECT 1 FROM links WHERE line = it.line AND named <> :id)",
            {"id": post_id},
        )
        self._sql.execute("DELETE FROM links WHERE named = ?", [post_id])

    def left(self) -> Iterator[BadRow]:
        for line, problem in self._sql.execute("SELECT line, problem FROM orphans"):
            yield BadRow(line, problem)
        self._sql.executescript("DELETE FROM orphans; DELETE FROM unsent; DELETE FROM links")
