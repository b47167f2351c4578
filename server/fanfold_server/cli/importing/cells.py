"""Splits a line into cells, by CSV's rules for quotes.

The csv module does not say which cells were quoted. That matters here: padding around a bare cell
is layout, but inside quotes it is part of an ID.
"""

import re
from functools import cache

# As a delimiter, this stands for any run of spaces and tabs.
BLANKS = " "
NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")


class BadQuotes(ValueError):
    def __init__(self, column: int, *, unclosed: bool) -> None:
        super().__init__("a quote is never closed" if unclosed else "text follows a closing quote")
        self.column = column
        self.unclosed = unclosed


_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Its groups are a quoted cell, a bare cell, and the delimiter if one follows."""
    padding = " *+" if delimiter == "\t" else r"[ \t]*+"
    stop = r"[ \t]" if delimiter == BLANKS else re.escape(delimiter)
    end = rf"({stop}|\Z)" if delimiter == BLANKS else rf"{padding}({stop}|\Z)"
    bare = rf'(?!")((?:(?!{stop}).)*+)'
    return re.compile(rf"{padding}(?:{_QUOTED.pattern}|{bare}){end}", re.S)


def split_cells(line: str, delimiter: str) -> list[str]:
    """The line's cells, without the empty ones at its end."""
    if '"' in line:
        cells = _split_quoted(line, delimiter)
    elif delimiter == BLANKS:
        # Not str.split(), which would also cut an ID at a no-break or ideographic space.
        cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
    else:
        cells = [cell.strip(" \t") for cell in line.split(delimiter)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split_quoted(line: str, delimiter: str) -> list[str]:
    cell = _cell_pattern(delimiter)
    cells: list[str] = []
    position = 0
    while match := cell.match(line, position):
        quoted, bare, more = match.groups()
        cells.append(bare.rstrip(" \t") if quoted is None else quoted.replace('""', '"'))
        if not more:
            return cells
        position = match.end()
    opening = line[position:].lstrip(" \t")
    raise BadQuotes(len(cells), unclosed=not _QUOTED.match(opening))
