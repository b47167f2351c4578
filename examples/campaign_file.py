"""Reads the campaigns of the example auction from a CSV file.

    ad_id, advertiser,   The ad. All are required, and each ad_id comes once.
    text, link_url
    media_url            Optional.
    bid                  For a thousand impressions: 2.50 or 2,50, with two decimals at most.
    target_KEY           Any number of these, with values separated by |. The reader's
                         ad_targeting[KEY], which may be such a list too, must have one of them,
                         in any letter case. An empty cell matches everyone.

The file is UTF-8, with commas, semicolons or tabs. A title above the header, empty rows, and the
case and order of the columns do not matter. Any other column is ignored, with a warning. A bad row
stops the start. The advertisers in campaigns.csv are fictional.
"""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from fanfold.v1.ads_pb2 import Ad

_REQUIRED = ("ad_id", "advertiser", "bid", "text", "link_url")
_OPTIONAL = ("media_url",)
_TARGET = "target_"
_SEPARATORS = ",;\t|"
# Fanfold drops an ad of over 18,000 bytes, and the auction has a receipt to add.
_MAX_AD_BYTES = 17_000


class BadCampaigns(Exception):
    """Its text says what to change in the file."""


@dataclass(frozen=True)
class Campaign:
    ad: Ad
    # For a thousand impressions.
    bid: Decimal
    # A reader needs one of the values of every key.
    audience: Mapping[str, frozenset[str]]


@dataclass(frozen=True)
class CampaignFile:
    campaigns: list[Campaign]
    ignored_columns: list[str]


def key_of(name: str) -> str:
    """`Link URL`, `link-url` and `link_url` are one name."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def values_of(text: str) -> frozenset[str]:
    return frozenset(value.strip().casefold() for value in re.split("[|,;]", text)) - {""}


def read_campaigns(path: Path) -> CampaignFile:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
    except OSError as error:
        raise BadCampaigns(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadCampaigns("it is not UTF-8 text; save it as CSV UTF-8") from None
    header_line, separator, columns = _find_header(lines)
    campaigns: dict[str, Campaign] = {}
    rows = list(_rows(lines, header_line, separator))
    # Some programs end every row with a separator. One row that is wider has a cell cut in two.
    width = max(len(columns), min((len(cells) for _, cells in rows), default=0))
    for line, cells in rows:
        try:
            campaign = _campaign(columns, cells, width)
            if campaigns.setdefault(campaign.ad.ad_id, campaign) is not campaign:
                raise BadCampaigns(f"the ad_id {campaign.ad.ad_id!r} is taken by an earlier row")
        except BadCampaigns as error:
            raise BadCampaigns(f"line {line}: {error}") from None
    if not campaigns:
        raise BadCampaigns("it has no campaign below its header")
    known = ("", *_REQUIRED, *_OPTIONAL)
    ignored = [name for name in columns if name not in known and not name.startswith(_TARGET)]
    return CampaignFile(list(campaigns.values()), ignored)


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names the columns gives the separator too. What is above is a title."""
    fewest_missing = list(_REQUIRED)
    for line, text in enumerate(lines, 1):
        for separator in _SEPARATORS:
            columns = [key_of(cell) for cell in _header_cells(text, separator)]
            missing = [name for name in _REQUIRED if name not in columns]
            fewest_missing = min(fewest_missing, missing, key=len)
            if missing:
                continue
            if twice := [name for name in columns if name and columns.count(name) > 1]:
                raise BadCampaigns(f"line {line}: the column {twice[0]!r} comes twice")
            return line, separator, columns
    raise BadCampaigns(
        f"its header lacks {', '.join(fewest_missing)}; "
        "separate the columns with commas, semicolons or tabs"
    )


def _header_cells(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _rows(lines: list[str], header_line: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        lines[header_line:], delimiter=separator, skipinitialspace=True, strict=True
    )
    line = header_line + 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadCampaigns(f"line {line}: check its quotes ({error})") from None


def _campaign(columns: list[str], cells: list[str], width: int) -> Campaign:
    if len(cells) > width or any(cells[len(columns) :]):
        raise BadCampaigns("it has more cells than the header; quote a cell that holds a separator")
    row = dict(zip(columns, cells, strict=False))
    if empty := [name for name in _REQUIRED if not row.get(name)]:
        raise BadCampaigns(f"{empty[0]} is empty")
    # With two decimals at most, `1,250` cannot be taken for the wrong one of its two meanings.
    if not re.fullmatch(r"[0-9]{1,9}([.,][0-9]{1,2})?", row["bid"]):
        raise BadCampaigns(
            f"the bid {row['bid']!r} must be like 2.50: two decimals at most, and no currency "
            "sign or thousands mark"
        )
    for name in ("link_url", "media_url"):
        if row.get(name) and not re.fullmatch(r"https?://\S+", row[name], re.IGNORECASE):
            raise BadCampaigns(f"{name} must be an http or https URL, not {row[name]!r}")
    ad = Ad(
        ad_id=row["ad_id"],
        advertiser=row["advertiser"],
        text=row["text"],
        link_url=row["link_url"],
        media_url=row.get("media_url", ""),
    )
    if ad.ByteSize() > _MAX_AD_BYTES:
        raise BadCampaigns(f"the ad is longer than {_MAX_AD_BYTES:,} bytes")
    audience = {
        name.removeprefix(_TARGET): values
        for name, cell in row.items()
        if name.startswith(_TARGET) and (values := values_of(cell))
    }
    return Campaign(ad, Decimal(row["bid"].replace(",", ".")), audience)
