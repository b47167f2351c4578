"""Runs the curl lines of the README and of docs/http.md."""

import asyncio
import json
import re
import subprocess

import pytest

from tests.client.manuals import examples

pytestmark = pytest.mark.extended


async def printed_by(api, script):
    script = script.replace("127.0.0.1:8051", api.parts.http_address)
    return await asyncio.to_thread(subprocess.check_output, ["bash", "-euc", script])


async def test_the_readmes_line_prints_a_feed(api):
    (line,) = (it for it in examples("../README.md", "sh") if "curl" in it)
    await api.post("reader", text="Hello.")

    (item,) = json.loads(await printed_by(api, line))["items"]

    assert item["post"]["text"] == "Hello."


async def test_the_manuals_lines_print_what_it_says(api):
    (shown,) = map(json.loads, examples("http.md", "json"))
    await api.follow("ferry", "pilot")
    await api.call("WaitForFanout")
    script = "".join(examples("http.md", "sh")).replace("curl", r"curl -w '\n'")

    created, feed, failure, watch = (await printed_by(api, script)).splitlines()

    assert json.loads(feed)["items"][0]["post"] == json.loads(created)["post"]
    assert json.loads(re.sub(rb'"value": "\S+"', b'"value": "..."', failure)) == shown
    assert b'{"unreadCount":1}' in watch and b"deadline_exceeded" in watch
