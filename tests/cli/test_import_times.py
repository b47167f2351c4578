from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.cli.importing.times import DateOrder, TimeReader

MOMENT = int(datetime(2024, 3, 4, 10, tzinfo=UTC).timestamp()) * 10**6
PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-04T10:00:00Z",
        "2024-03-04t10:00:00z",
        "20240304T070000-0300",
        "2024-03-04 15:30:00.000000+05:30",
        "2024-03-04 10:00:00+00",
        "2024-03-04 11:00:00 +0100 CET",
        "Mon, 04 Mar 2024 10:00:00 GMT",
        "Mon Mar 04 2024 13:00:00 GMT+0300 (MSK)",
        "1709546400",
        "1709546400.0",
        "1709546400000",
        "1709546400000000",
        "1709546400000000000",
    ],
)
def test_a_time_that_means_one_moment_needs_no_option_and_heeds_none(text):
    assert TimeReader().microseconds(text) == MOMENT
    assert TimeReader(PARIS, DateOrder.MONTH_FIRST).microseconds(text) == MOMENT


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("2024-03-04 11:00", None),
        ("4 March 2024 11:00 CET", None),
        ("04/03/2024 11:00", DateOrder.DAY_FIRST),
        ("4. 3. 2024 11:00", DateOrder.DAY_FIRST),
        ("3/4/2024 11:00 AM", DateOrder.MONTH_FIRST),
    ],
)
def test_the_options_settle_a_local_time(text, order):
    assert TimeReader(PARIS, order).microseconds(text) == MOMENT


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        ("2024-03-04 10:00", None, "--timezone"),
        ("2024-03-04 10:00 EST", PARIS, "--timezone that EST"),
        ("04/03/2024 10:00Z", None, "--date-order"),
        ("04 03 2024 10:00Z", None, "--date-order"),
        ("3/4/24", PARIS, "year of four digits"),
        ("March 2024", PARIS, "lacks its day"),
        ("2024-10-27 02:30", PARIS, "the clocks changed"),
        ("2024-03-04+01:00", PARIS, "write its time"),
        ("2024-03-04 10.30", PARIS, "write its time"),
        ("20240304", PARIS, "without its separators"),
        ("202403041000", PARIS, "without its separators"),
        ("45355.5", PARIS, "day number"),
        ("1.70955E+12", None, "rounded"),
        ("0001-01-01T00:00:00Z", None, "1970"),
        ("infinity", None, "not a date"),
    ],
)
def test_an_ambiguous_time_is_refused_by_name(text, zone, cause):
    with pytest.raises(ValueError, match=cause):
        TimeReader(zone).microseconds(text)


@given(st.integers(10**6, 4 * 10**15), st.timezones())
def test_any_iso_time_with_its_offset_is_read_to_the_microsecond(microseconds, zone):
    seconds, rest = divmod(microseconds, 10**6)
    moment = datetime.fromtimestamp(seconds, zone).replace(microsecond=rest)
    assert TimeReader().microseconds(str(moment)) == microseconds
