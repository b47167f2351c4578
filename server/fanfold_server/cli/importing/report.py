"""What became of an import's rows."""

from bisect import insort
from dataclasses import asdict, dataclass, field, replace

from fanfold.v1.admin_pb2 import RefusedRecord
from fanfold_server.cli.importing.rows import BadRow, Doubt, Skipped
from fanfold_server.cli.render import counted, note, print_json, say

BAD_ROWS_SHOWN = 20


@dataclass
class Report(Skipped):
    """Its fields are the keys of the JSON output."""

    loaded: int = 0
    duplicates: int = 0
    self_follows: int = 0
    refused: int = 0
    bad_rows: int = 0
    first_bad_rows: list[BadRow] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    dry_run: bool = False
    complete: bool = False

    def add_refusal(self, line: int, kind_name: str, refusal: RefusedRecord) -> None:
        if refusal.reason == "SAME_USER" and kind_name == "follows":
            self.self_follows += 1
        elif refusal.reason in ("BLOCKED", "USER_DELETED"):
            self.refused += 1
        else:
            self.add_bad_row(BadRow(line, refusal.message))

    def add_bad_row(self, row: BadRow) -> None:
        self.bad_rows += 1
        insort(self.first_bad_rows, row, key=lambda it: it.line)
        del self.first_bad_rows[BAD_ROWS_SHOWN:]

    def add_doubt(self, line: int, doubt: Doubt) -> None:
        first = next((it for it in self.doubts if it.column == doubt.column), None)
        if first is None:
            self.doubts.append(first := replace(doubt, line=line))
        first.rows += 1

    @property
    def rows(self) -> int:
        return self.loaded + self.duplicates + self.self_follows + self.refused + self.bad_rows

    def show(self, noun: str, as_json: bool) -> None:
        for row in self.first_bad_rows:
            note(f"line {row.line}: {row.problem}")
        if unshown := self.bad_rows - len(self.first_bad_rows):
            note(f"... and {counted(unshown, 'more bad row')}")
        for doubt in self.doubts:
            note(f"line {doubt.line}: {doubt.problem} ({counted(doubt.rows, 'such row')} in all)")
        # A command that failed, earlier in a pipe, leaves just this.
        if not self.rows:
            note("The file holds no rows.")
        if self.ignored_columns:
            note(f"These columns were not read: {', '.join(self.ignored_columns)}")
        if as_json:
            print_json(asdict(self))
            return
        skipped = [] if self.dry_run else [counted(self.duplicates, "duplicate")]
        if noun == "follow" or self.self_follows:
            skipped.append(counted(self.self_follows, "self-follow"))
        skipped.append(counted(self.bad_rows, "bad row"))
        if self.refused:
            skipped.append(f"{self.refused:,} refused for a block or a deleted user")
        if self.comments:
            skipped.append(counted(self.comments, "comment"))
        if self.header_line:
            skipped.append(f"the header on line {self.header_line}")
        verb = "Stored nothing. Checked" if self.dry_run else "Loaded"
        say(f"{verb} {counted(self.loaded, noun)}. Skipped {', '.join(skipped)}.")
