"""What became of an import's rows."""

from bisect import insort
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from fanfold.v1.admin_pb2 import RefusedRecord
from fanfold_server.cli.importing.rows import BadRow, Remark, Skipped
from fanfold_server.cli.render import counted, note, print_json, say

BAD_ROWS_SHOWN = 20
_MOST_REMARKS = 50


@dataclass
class Report(Skipped):
    """Its fields are the keys of the JSON output."""

    loaded: int = 0
    duplicates: int = 0
    self_follows: int = 0
    refused: int = 0
    out_of_date: int = 0
    left_out: int = 0
    bad_rows: int = 0
    conflicts: int = 0
    missing_parents: int = 0
    precautions: int = 0
    hidden_posts: int = 0
    first_bad_rows: list[BadRow] = field(default_factory=list)
    doubts: list[Remark] = field(default_factory=list)
    left_out_for: list[Remark] = field(default_factory=list)
    dry_run: bool = False
    complete: bool = False

    def add_refusal(self, line: int, kind_name: str, refusal: RefusedRecord) -> None:
        if refusal.reason == "SAME_USER" and kind_name == "follows":
            self.self_follows += 1
        elif refusal.reason in ("BLOCKED", "USER_DELETED", "FEED_DELETED"):
            self.refused += 1
        elif refusal.reason == "NEWER_WRITE":
            self.out_of_date += 1
        else:
            self.conflicts += refusal.reason in ("CONFLICT", "POST_ID_TAKEN")
            self.add_bad_row(BadRow(line, refusal.message))

    def add_bad_row(self, row: BadRow) -> None:
        self.bad_rows += 1
        insort(self.first_bad_rows, row, key=lambda it: it.line)
        del self.first_bad_rows[BAD_ROWS_SHOWN:]

    def add_doubt(self, line: int, remark: Remark) -> None:
        _tally(self.doubts, line, remark)

    def add_left_out(self, line: int, remark: Remark) -> None:
        self.left_out += 1
        _tally(self.left_out_for, line, remark)

    @property
    def rows(self) -> int:
        skipped = self.duplicates + self.self_follows + self.refused + self.out_of_date
        return self.loaded + skipped + self.left_out + self.bad_rows

    def show(self, noun: str, as_json: bool) -> None:
        for line in self._notes():
            note(line)
        if as_json:
            print_json(asdict(self))
            return
        verb = "Stored nothing. Checked" if self.dry_run else "Loaded"
        loaded = counted(self.loaded, noun)
        if self.missing_parents:
            loaded += f", {self.missing_parents:,} with a missing parent that counts as deleted"
        say(f"{verb} {loaded}. Skipped {', '.join(self._skipped(noun))}.")

    def _notes(self) -> Iterator[str]:
        for row in self.first_bad_rows:
            yield f"line {row.line}: {row.problem}"
        if unshown := self.bad_rows - len(self.first_bad_rows):
            yield f"... and {counted(unshown, 'more bad row')}"
        for it in (*self.doubts, *self.left_out_for):
            yield f"line {it.line}: {it.problem} ({counted(it.rows, 'such row')} in all)"
        if self.precautions:
            yield (
                f"To be safe, {counted(self.precautions, 'bad row')} "
                f"{'would load' if self.dry_run else 'loaded'} in part: an account or a feed "
                "as private, a block or a moderation without its dates, or only a post's deletion. "
                "Correct the file and import it again."
            )
        if self.hidden_posts:
            yield (
                f"Hid {counted(self.hidden_posts, 'stored post')} that the file gives as not "
                "public. Importing a post as public shows it again."
            )
        # Empty input often means that an earlier command in a pipe failed.
        if not self.rows:
            yield "The file holds no rows."
        if self.ignored_columns:
            yield f"These columns were not read: {', '.join(self.ignored_columns)}"

    def _skipped(self, noun: str) -> Iterator[str]:
        if not self.dry_run:
            yield counted(self.duplicates, "duplicate")
        if noun == "follow" or self.self_follows:
            yield counted(self.self_follows, "self-follow")
        conflicts = f" ({counted(self.conflicts, 'conflict')})" if self.conflicts else ""
        yield counted(self.bad_rows, "bad row") + conflicts
        if self.refused:
            yield f"{self.refused:,} refused for a block or a deleted user"
        if self.out_of_date:
            yield f"{self.out_of_date:,} that would undo a later write"
        if self.left_out:
            yield f"{self.left_out:,} that the file says not to count"
        if self.comments:
            yield counted(self.comments, "comment")
        if self.header_line:
            yield f"the header on line {self.header_line}"


def _tally(remarks: list[Remark], line: int, remark: Remark) -> None:
    """Keeps the first remark about each column, and counts the rows that it applies to."""
    first = next((it for it in remarks if it.column == remark.column), None)
    if first is None and len(remarks) < _MOST_REMARKS:
        remarks.append(first := replace(remark, line=line))
    if first:
        first.rows += 1
