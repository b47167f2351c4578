"""Checks IDs. Spreadsheets and data frames mistake long IDs for numbers, and round them."""

import re
from collections.abc import Sequence

from fanfold_server.cli.importing.cells import SPREADSHEET_ERROR
from fanfold_server.cli.importing.json_values import NotAString
from fanfold_server.cli.importing.lines import NOT_TEXT, UnreadableFile
from fanfold_server.cli.importing.names import shown
from fanfold_server.cli.importing.rows import Shape
from fanfold_server.cli.importing.values import GROUPED_DIGITS
from fanfold_server.infra.limits import MAX_ID_BYTES

_KEEP = "or give --keep-ids if that really is the ID"
_EXPORT = f"export the column as text, {_KEEP}"
_SPOILT = {
    r"-?[1-9](?:[.,][0-9]+[eE]\+?|[eE]\+)[0-9]{1,2}": (
        f"has been rounded, as a spreadsheet does to a long number; {_EXPORT}"
    ),
    rf"-?[0-9]+[.,]0+|{GROUPED_DIGITS}": (f"has been formatted as a number; {_EXPORT}"),
    rf'{SPREADSHEET_ERROR.pattern}|="[^"]*"': f"is a spreadsheet's error or formula; {_EXPORT}",
    r"\\N|NULL|NaN|N/A": f"stands for no value; fill it in, {_KEEP}",
    r"Total|TOTAL|Grand [Tt]otal": f"looks like a row of totals; remove it, {_KEEP}",
    r"(?i:true|false)|[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:.*": (
        "is a flag or a time, and no ID; name the columns with --columns, and give --user ID if "
        "the rows are one account's"
    ),
    r"(?s:.*[\r\n].*)": "spans lines, as after a stray quote",
}
_SUSPECT = re.compile("|".join(f"({pattern})" for pattern in _SPOILT))
_PROBLEMS = list(_SPOILT.values())
_OBJECT_ID = re.compile(r'ObjectI[dD]\("?([0-9a-f]{24})"?\)')
# A fast path: an ID that matches this needs no other check.
_SOUND = re.compile(rf"(?![tTfFN])[A-Za-z0-9_@-]{{1,{MAX_ID_BYTES}}}").fullmatch
# A spreadsheet keeps 15 digits of a number.
_ZERO_FILLED = re.compile(r"[1-9][0-9]{14}00+")


def checked_id(cell: str, *, as_it_is: bool) -> str:
    """Returns the ID, or raises a ValueError whose text reads on from the quoted cell."""
    if type(cell) is NotAString:
        if cell[0] == "{":
            raise ValueError("is an object; say which of its keys is the ID, as --rename a.b=FIELD")
        if "e+" in cell:
            raise ValueError("has been rounded; write it as a string")
        raise ValueError("is neither a string nor a whole number")
    if _SOUND(cell):
        return cell
    if NOT_TEXT.search(cell):
        raise ValueError("holds a NUL")
    if len(cell.encode()) > MAX_ID_BYTES:
        raise ValueError(f"is longer than {MAX_ID_BYTES} bytes")
    if as_it_is:
        return cell
    if found := _SUSPECT.fullmatch(cell):
        raise ValueError(_PROBLEMS[(found.lastindex or 1) - 1])
    # In CSV, mongoexport writes an ID as ObjectId(...), where its JSON has only the inner value.
    return found[1] if (found := _OBJECT_ID.fullmatch(cell)) else cell


def unspoilt(cell: str) -> str | None:
    """Recovers the original of an ID that was saved as a number, if that is possible."""
    if found := re.fullmatch(r'(-?[0-9]+)[.,]0+|="([^"]+)"', cell):
        return found[1] or found[2]
    return re.sub(r"\D", "", cell) if re.fullmatch(GROUPED_DIGITS, cell) else None


def refuse_rounded_column(shape: Shape, sample: Sequence[Sequence[str]]) -> None:
    """Refuses a column whose long IDs all end in zeros, which shows that they were rounded."""
    for field, at in shape.columns.items():
        ids = {row[at] for row in sample if field.endswith("_id") and at < len(row)}
        long = [it for it in ids if len(it) > 16 and it.isdecimal()]
        if len(long) > 2 and all(map(_ZERO_FILLED.fullmatch, long)):
            raise UnreadableFile(
                f"the IDs in {shown(shape.names[at]) or field}, such as {shown(min(long))}, have "
                f"been rounded to 15 digits, as a spreadsheet does; {_EXPORT}"
            )
