"""Reads the dates in an import. One that could mean two moments is refused, with the reason."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum, StrEnum, auto

from dateutil import parser

_LONGEST = 80
_SERIAL_DIGITS = 5
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Programs write the epoch itself to mean "no time", so real times start a second later.
_EARLIEST = _EPOCH + timedelta(seconds=1)
_DEFAULTS = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2000-03-03")
_MICROSECOND = timedelta(microseconds=1)
# The unit of a Unix time, by its number of digits. With any other number of digits, the time would
# be before 1973 or after 2286 in every unit.
_MICROSECONDS_PER_UNIT = {
    **dict.fromkeys((9, 10), Decimal(1_000_000)),
    **dict.fromkeys((12, 13), Decimal(1_000)),
    **dict.fromkeys((15, 16), Decimal(1)),
    **dict.fromkeys((18, 19), Decimal("0.001")),
}
_NUMBER = re.compile(r"([0-9]+)(?:[.,][0-9]*)?([eE][+-]?[0-9]+)?")
_DATE_AND_MINUTE = re.compile(r"(?:19|20)\d\d(?:0\d|1[012])[0-3]\d[0-2]\d[0-5]\d")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)[/., -]+(\d\d?)[/., -]+(\d{4})(?!\d)")
# The parsers would take a date's offset for its time, and 10.30 for a fraction of a second.
_MISREAD = re.compile(r"\d{4}-\d\d-\d\d(?:[+-]|.\d\d?[.,])")
_YEAR = re.compile(r"(?<![\d:])(?:19|20)\d\d(?![\d:])")
# dateutil reads GMT+3 as POSIX does, with its sign turned. JavaScript and Go mean what they write.
_NAME_BY_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])|(?<=[+-]\d{4}) (?:\(.*\)|[A-Z]{3,5}$)")
# What programs write in a column such as `deleted_at` when they mean "never".
_NEVER_YEAR = "0000|0001|1000|1753|1899|1900|1969|1970|2999|3000|9999"
_NEVER = re.compile(
    rf"(?:(?:{_NEVER_YEAR})[/.-]\d|\d\d?[/.-]\d\d?[/.-](?:{_NEVER_YEAR})\b|99991231).*"
    r"|2534022\d{5}(?:000|999)*|2534023007\d+|[+-]?infinity|none|nan|nat|nil|never|0|",
    re.IGNORECASE,
)
# A date before any social app existed is more likely a placeholder than a fact.
_IMPLAUSIBLE_BEFORE = datetime(1995, 1, 1, tzinfo=UTC).timestamp()


class Tense(Enum):
    PAST = auto()
    FUTURE = auto()
    NEVER = auto()


class DateOrder(StrEnum):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"


@dataclass(frozen=True)
class TimeReader:
    zone: tzinfo | None = None
    order: DateOrder | None = None

    def microseconds(self, text: str) -> int:
        """Returns microseconds since 1970, or raises a ValueError that reads on from the quoted
        text.
        """
        if len(text) > _LONGEST:
            raise ValueError("is not a date")
        if number := _NUMBER.fullmatch(text):
            return _unix_time(number)
        _refuse_misread(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._spelled_otherwise(text.upper())
        if moment.tzinfo is None:
            moment = self._in_zone(moment)
        if moment < _EARLIEST:
            raise ValueError("is not after the start of 1970")
        return (moment - _EPOCH) // _MICROSECOND

    def tense(self, text: str) -> Tense | None:
        """Says whether a date is past, future or "never", and returns None if that cannot be told.

        An ambiguous date such as 01/02/2020 is fine if both readings agree.
        """
        if _NEVER.fullmatch(text):
            return Tense.NEVER
        tenses = set[Tense | None]()
        for order in [self.order] if self.order else DateOrder:
            with suppress(ValueError, OverflowError):
                seconds = TimeReader(self.zone or UTC, order).microseconds(text) / 1_000_000
                is_stand_in = seconds < _IMPLAUSIBLE_BEFORE or not text.strip("9")
                past = None if is_stand_in else Tense.PAST
                tenses.add(Tense.FUTURE if seconds > time.time() else past)
        return tenses.pop() if len(tenses) == 1 else None

    def _spelled_otherwise(self, text: str) -> datetime:
        text = _YEAR_LAST.sub(self._year_first, _NAME_BY_OFFSET.sub("", text))
        _refuse_misread(text)
        names: list[str] = []

        def fixed(name: str | None, offset: int | None) -> tzinfo | None:
            if offset is None and name:
                names.append(name)
            return None if offset is None else timezone(timedelta(seconds=offset))

        try:
            # The parser fills missing parts from the default. Parsing with two defaults reveals
            # them.
            moment, other = (
                parser.parse(text, default=default, tzinfos=fixed) for default in _DEFAULTS
            )
        except (ValueError, ArithmeticError):
            raise ValueError("is not a date") from None
        if str(moment.year) not in _YEAR.findall(text):
            raise ValueError("is ambiguous: it needs a year of four digits")
        if moment != other:
            raise ValueError("lacks its day or its month")
        return self._in_named_zone(moment, names[0]) if names else moment

    def _year_first(self, date: re.Match[str]) -> str:
        first, second = int(date[1]), int(date[2])
        if self.order is None and first != second and max(first, second) <= 12:
            raise ValueError("is ambiguous: give --date-order dmy or --date-order mdy")
        day_first = self.order is DateOrder.DAY_FIRST if self.order else first > 12
        day, month = (first, second) if day_first else (second, first)
        if month > 12:
            raise ValueError(f"has no month {month}")
        return f"{date[3]}-{month:02}-{day:02}"

    def _in_zone(self, local: datetime) -> datetime:
        if self.zone is None:
            raise ValueError("is ambiguous: it has no UTC offset, so give --timezone")
        moment = local.replace(tzinfo=self.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"is ambiguous: the clocks changed then in {self.zone}")
        return moment

    def _in_named_zone(self, local: datetime, name: str) -> datetime:
        with suppress(StopIteration):
            readings = (local.replace(tzinfo=self.zone, fold=fold) for fold in (0, 1))
            return next(moment for moment in readings if moment.tzname() == name)
        raise ValueError(f"is ambiguous: give the --timezone that {name} stands for")


def _refuse_misread(text: str) -> None:
    if _MISREAD.match(text):
        raise ValueError("is ambiguous: write its time as in 2024-03-04 10:30")


def _unix_time(number: re.Match[str]) -> int:
    if number[2]:
        raise ValueError("has been rounded, as a spreadsheet does to a long number")
    if len(number[1]) == _SERIAL_DIGITS:
        raise ValueError("is ambiguous: it may be a spreadsheet's day number; format it as a date")
    unit = _MICROSECONDS_PER_UNIT.get(len(number[1]))
    if number[1][0] == "0":
        raise ValueError("is not a date")
    if unit is None or _DATE_AND_MINUTE.fullmatch(number[0]):
        raise ValueError("is ambiguous: it may be a Unix time, or a date without its separators")
    return int(Decimal(number[0].replace(",", ".")) * unit)
