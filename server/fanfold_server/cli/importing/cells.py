"""Splits a CSV file's lines into rows of cells."""

import csv
import re
from collections.abc import Iterator

from fanfold_server.cli.importing.hints import BLANKS
from fanfold_server.cli.importing.lines import MAX_LINE_CHARACTERS, Line, UnreadableFile

SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
# Lines that are not data: Excel's `sep=;`, and the code fence of a file copied from a page.
_FRAME = r"(?:sep=.|```\w*)\s*$"
# In an edge list `#` and `%` start comments, except that `%41` starts a URL-escaped ID.
EDGE_COMMENT = re.compile(
    rf"[ \t]*(?:(?!{SPREADSHEET_ERROR.pattern})#|%(?![0-9A-F]{{2}}))|{_FRAME}"
)
# In other tables a post's text may start with `#`, so a comment must be the line's only cell.
TABLE_COMMENT = re.compile(rf'# [^,;|\t"]*$|{_FRAME}')
_COMMENT_STARTS = frozenset("#%s` \t")

# A row's first line number, its text, and either its cells or the error that splitting gave.
Split = tuple[int, str, list[str] | csv.Error]


class Splitter:
    def __init__(
        self, delimiter: str, comment: re.Pattern[str], *, is_padded: bool, spans_lines: bool
    ) -> None:
        """Without `spans_lines`, a stray quote spoils only the row that it is in."""
        self.comments = 0
        self._delimiter, self._comment = delimiter, comment
        self._is_padded, self._spans_lines = is_padded, spans_lines

    def split(self, lines: Iterator[Line]) -> Iterator[Split]:
        pending: list[str] = []
        continued: list[str] = []
        size = 0

        def next_line() -> str:
            nonlocal size
            if pending:
                return pending.pop()
            if not self._spans_lines or (more := next(lines, None)) is None:
                raise csv.Error("a quote is never closed")
            size = len(more[1]) + (size if continued else 0)
            if size > MAX_LINE_CHARACTERS:
                raise UnreadableFile(
                    f"the row on line {number} is longer than {MAX_LINE_CHARACTERS:,} "
                    "characters, or has a stray quote"
                )
            continued.append(more[1])
            return more[1]

        csv.field_size_limit(2 * MAX_LINE_CHARACTERS)
        delimiter, is_comment = self._delimiter, self._comment.match
        reader = csv.reader(
            iter(next_line, None),
            delimiter=delimiter,
            skipinitialspace=self._is_padded,
            strict=True,
        )
        for number, line in lines:
            # Files that were joined together repeat their byte-order mark.
            line = line.removeprefix("\ufeff")
            if line[:1] in _COMMENT_STARTS and is_comment(line):
                self.comments += 1
                continue
            if delimiter == BLANKS and '"' not in line:
                line = line.replace("\t", " ")
            pending.append(line)
            cells: list[str] | csv.Error
            try:
                cells = next(reader)
            except csv.Error as error:
                is_text = "expected after" in str(error)
                cells = csv.Error("text follows a closing quote") if is_text else error
            if continued:
                line += "".join(continued)
                continued.clear()
            yield number, line, cells
