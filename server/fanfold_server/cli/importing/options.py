"""The options of `fanfold import`, and the hints that they give."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer

from fanfold_server.cli.importing.hints import DELIMITERS, Hints
from fanfold_server.cli.importing.kinds import FEEDS, KINDS, Kind
from fanfold_server.cli.importing.lines import NOT_TEXT
from fanfold_server.cli.importing.meanings import Meaning, keyword
from fanfold_server.cli.importing.names import plain_name
from fanfold_server.cli.importing.shapes import is_known, shape_of
from fanfold_server.cli.importing.times import DateOrder
from fanfold_server.cli.importing.values import FEED_KINDS
from fanfold_server.cli.importing.verdicts import CHOICES

File = Annotated[str, typer.Argument(metavar="FILE", help="Plain or gzip; - is standard input.")]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether it has a header. Default: detected."),
]
Delimiter = Annotated[
    str | None,
    typer.Option(help="space, tab, comma, semicolon, bar or one character. Default: detected."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Each column's field, or - to skip it. For pairs of users, also their columns: 2,1.",
    ),
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=FIELD", help="Read a column or a JSON key as this. Repeatable."),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Do not read this column or JSON key. Repeatable."),
]
Value = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME:CELL=MEANING",
        help="What a cell says of its row, as in status:2=pending. Repeatable.",
    ),
]
Whose = Annotated[
    str | None, typer.Option(metavar="ID", help="The account whose export the file is.")
]
FeedKind = Annotated[
    str | None,
    typer.Option("--kind", help="For feeds with no such column: group, list or collection."),
]
KeepIds = Annotated[
    bool,
    typer.Option("--keep-ids", help="Take an ID such as 101.0 as it is, though it looks damaged."),
]
Zone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="Of times with no offset: UTC, Europe/Paris...")
]
Order = Annotated[
    DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/2024.")
]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Let the file undo later writes. It can make a private account public."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check every row, and store nothing.")]


def parse_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = {**DELIMITERS, r"\t": "\t"}.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        expected = f"expected {', '.join(DELIMITERS)} or one character other than a quote"
        raise typer.BadParameter(expected, param_hint="--delimiter")
    return delimiter


def parse_pair(given: str | None, kind: Kind | None) -> tuple[int, int] | None:
    numbers = re.fullmatch(r"([1-9][0-9]{0,3}), ?([1-9][0-9]{0,3})", given or "")
    if kind and kind.is_pair and numbers and numbers[1] != numbers[2]:
        return int(numbers[1]) - 1, int(numbers[2]) - 1
    return None


def parse_names(given: str, kind: Kind | None, hints: Hints) -> tuple[str, ...]:
    if kind is None:
        raise typer.BadParameter("JSON Lines name their own fields", param_hint="--columns")
    names = tuple(name.strip() for name in given.split(","))
    try:
        if not (ignored := shape_of(kind, names, hints).ignored):
            return names
        problem = f"{ignored[0]} is no field of a {kind.noun}"
    except ValueError as error:
        problem = str(error).partition(";")[0]
    either = "two column numbers, such as 2,1, or " if kind.is_pair else ""
    expected = f"expected {either}a dash, a state such as status, or a field for each"
    raise typer.BadParameter(
        f"{problem}; {expected}: {', '.join(kind.aliases)}", param_hint="--columns"
    )


def parse_renames(given: Sequence[str], kind: Kind | None) -> dict[str, str]:
    renames = {}
    for rename in given:
        name, _, field = rename.rpartition("=")
        if not plain_name(name) or not any(is_known(it, field) for it in _kinds(kind)):
            fields = f": {', '.join(kind.aliases)}" if kind else ""
            expected = f"expected NAME=FIELD, with a state such as status, or a field{fields}"
            raise typer.BadParameter(expected, param_hint="--rename")
        renames[plain_name(name)] = field.strip()
    return renames


def parse_ignored(given: Sequence[str]) -> frozenset[str]:
    return frozenset(plain_name(name) for it in given for name in [it, *it.split(",")]) - {""}


def parse_meanings(given: Sequence[str], kind: Kind | None) -> dict[str, dict[str, Meaning]]:
    choices = {it.value: it for one in _kinds(kind) for it in CHOICES[one]}
    meanings = defaultdict[str, dict[str, Meaning]](dict)
    for value in given:
        found = re.fullmatch(r"([^:]+):(.*)=(\w+)", value, re.DOTALL)
        if not found or found[3].lower() not in choices:
            expected = f"expected NAME:CELL=MEANING, with one of {', '.join(choices)}"
            raise typer.BadParameter(expected, param_hint="--value")
        meanings[plain_name(found[1])][keyword(found[2].strip())] = choices[found[3].lower()]
    return dict(meanings)


def parse_user(given: str | None, kind: Kind | None) -> str | None:
    if given is None:
        return None
    if not given or NOT_TEXT.search(given):
        raise typer.BadParameter("expected a user's ID", param_hint="--user")
    if kind is None or len(kind.required) == 1 or kind.owner not in kind.aliases:
        raise typer.BadParameter("these rows name their own users", param_hint="--user")
    return given


def parse_feed_kind(given: str | None, kind: Kind | None) -> str | None:
    if given is not None and (kind is not FEEDS or given.lower() not in FEED_KINDS):
        expected = f"it is for a file of feeds, and takes {', '.join(FEED_KINDS)}"
        raise typer.BadParameter(expected, param_hint="--kind")
    return given and given.lower()


def parse_zone(given: str | None) -> ZoneInfo | None:
    if given is None:
        return None
    if name := {it.lower(): it for it in available_timezones()}.get(given.lower()):
        return ZoneInfo(name)
    raise typer.BadParameter("expected a name such as UTC or Asia/Tokyo", param_hint="--timezone")


def _kinds(kind: Kind | None) -> Sequence[Kind]:
    return [kind] if kind else KINDS
