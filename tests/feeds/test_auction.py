"""examples/ad_auction.py and its campaign file."""

import asyncio
import csv
import io
import json
import subprocess
import sys

import pytest

from ad_auction import Auction
from campaign_file import BadCampaigns, read_campaigns
from fanfold.v1.ads_pb2 import SelectAdsRequest
from tests.client.manuals import examples
from tests.feeds.scripted import PATIENT
from tests.support.processes import ROOT, environment, running

SAMPLE = ROOT / "examples/campaigns.csv"
CLEAN = SAMPLE.read_text()
HEADER, BODY = CLEAN.split("\n", 1)


def separated_by(separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


AS_SAVED = {
    "semicolons and decimal commas": separated_by(";").replace(";4.50;", ";4,5;"),
    "a separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "tabs": separated_by("\t"),
    "a BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "another case": HEADER.title().replace("_", " ") + "\n" + BODY.replace("NZ|AU", "nz | Au"),
    "a title and empty rows": f'"Spring" campaigns,,\n\n{HEADER}\n,,,\n\n{BODY} , ,\n',
}
MISTAKES = {
    "lacks bid": CLEAN.replace("bid", "price"),
    "no campaign": HEADER,
    "'bid' comes twice": CLEAN.replace("media_url", "Bid"),
    "line 2: the bid '1,250'": CLEAN.replace("4.50", '"1,250"'),
    "line 2: the bid '-4.50'": CLEAN.replace("4.50", "-4.50"),
    "line 3: the ad_id 'moon-cheese' is taken": CLEAN.replace("moon-fondue,", "moon-cheese,"),
    "line 4: advertiser is empty": CLEAN.replace("Dragonbreath Ovens", ""),
    "line 4: it has more cells": CLEAN.replace("Preheats in", "Preheats, in"),
    "line 5: it has more cells": CLEAN.replace("GR|NZ", "GR,NZ"),
    "line 6: link_url must be": CLEAN.replace("https://cloud-socks", "cloud-socks"),
    "line 6: check its quotes": CLEAN.replace("Knitted", '"Knitted'),
    "line 7: the ad is longer": CLEAN.replace("already", "x" * 18_000),
    "not UTF-8": CLEAN.replace("Socks", "Caf\udce9"),
}


def read(tmp_path, text):
    (path := tmp_path / "campaigns.csv").write_bytes(text.encode(errors="surrogateescape"))
    return read_campaigns(path)


async def sold(campaigns, count=2, **targeting):
    request = SelectAdsRequest(targeting=targeting, count=count)
    reply = await Auction(campaigns).SelectAds(request, None)
    return [(ad.ad_id, json.loads(ad.payload)["price"]) for ad in reply.ads]


async def test_each_winner_pays_the_next_advertisers_bid_or_the_reserve():
    campaigns = read_campaigns(SAMPLE).campaigns

    assert await sold(campaigns) == [("cloud-socks", "0.80"), ("yesterday-post", "0.50")]
    assert await sold(campaigns, count=1, interest="cooking") == [("moon-cheese", "1.20")]
    assert await sold(campaigns, Country="nz", interest="maps, Baking") == [
        ("dragon-ovens", "4.50"),
        ("moon-cheese", "3.10"),
    ]


async def test_a_bid_under_the_reserve_wins_nothing(tmp_path):
    campaigns = read(tmp_path, CLEAN.replace("0.80", "0.49")).campaigns
    assert await sold(campaigns) == [("cloud-socks", "0.50")]


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    assert read(tmp_path, text) == read_campaigns(SAMPLE)


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named(tmp_path, cause):
    with pytest.raises(BadCampaigns, match=cause):
        read(tmp_path, MISTAKES[cause])


def test_a_separator_in_a_quoted_heading_moves_no_column(tmp_path):
    file = read(tmp_path, CLEAN.replace("media_url", '"Picture, if any"'))

    assert file.ignored_columns == ["picture,_if_any"]
    assert file.campaigns[2].audience == {"country": {"nz", "au"}, "interest": {"baking"}}


def test_a_misspelt_targeting_column_is_pointed_out(tmp_path):
    misspelt = CLEAN.replace("target_country", "taget_country")
    assert read(tmp_path, misspelt).ignored_columns == ["taget_country"]


@pytest.mark.extended
async def test_the_manuals_example_shows_the_auctions_ads(site):
    command = [sys.executable, ROOT / "examples/ad_auction.py", SAMPLE, "--port", "0"]
    with running(*command, env=environment()) as (auction, greeting):
        api = await site.start(ads_address=greeting.split()[-1], **PATIENT)
        printed = await asyncio.to_thread(
            subprocess.check_output,
            [sys.executable, "-c", *examples("ranking.md#ads", "python")],
            env=environment(address=api.parts.address),
            text=True,
        )

    assert [printed] == examples("ranking.md#ads", "text")
    assert auction.returncode == 0
