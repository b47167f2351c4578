"""Runs docs/events.md."""

import asyncio
import json
import sys
import tomllib
from contextlib import asynccontextmanager

import aiohttp
from google.protobuf.json_format import ParseDict

from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.infra.settings import Settings
from tests.client.manuals import examples
from tests.deploy.tools import accepts
from tests.support.processes import FANFOLD, environment
from tests.support.waiting import eventually

HOW_TO = "events.md#send-a-push-from-a-webhook"


@asynccontextmanager
async def started(*command, **options):
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, **options
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def output_of(*command, **settings):
    env = environment(**settings)
    async with started(*command, env=env | {"PATH": f"{FANFOLD.parent}:{env['PATH']}"}) as process:
        printed, _ = await process.communicate()
    assert process.returncode == 0
    return printed.decode()


async def test_the_cursor_example_runs(api):
    (script,) = examples("events.md#read-them-with-a-cursor", "python")

    printed = await output_of(sys.executable, "-Werror", "-c", script, address=api.parts.address)

    assert printed.startswith("EVENT_TYPE_FOLLOWED ada bakery\n") and "New post: " in printed


def test_the_sample_request_and_settings_are_valid():
    (request,), (settings,) = examples("events.md", "json"), examples("events.md", "toml")

    assert ParseDict(json.loads(request)["data"]["events"][0], pb.Event()).notification_type
    assert Settings(**tomllib.loads(settings)).events_topic


async def test_the_receiver_pushes_each_notification_once(site, tmp_path):
    (address,) = reserve_addresses(1)
    (exports,) = examples("events.md#send-them-to-a-webhook", "sh")
    (script,), (commands,) = examples(HOW_TO, "python"), examples(HOW_TO, "sh")
    exports, script = (it.replace("8080", address.split(":")[1]) for it in (exports, script))
    exported = await output_of("bash", "-euc", f"{exports}env | grep ^FANFOLD_")
    settings = dict(line.removeprefix("FANFOLD_").split("=", 1) for line in exported.split())
    settings = {name.lower(): value for name, value in settings.items()}

    options = {"cwd": tmp_path, "env": environment(**settings)}
    async with started(sys.executable, "-c", script, **options) as receiver:
        await eventually(lambda: accepts(address))
        async with site.serving(**settings) as api:
            await output_of("bash", "-euc", commands, address=api.parts.address)

            assert await receiver.stdout.readline() == b"To bakery: ada reacted to your post\n"

        # That event is sent again, as after a restore, and must not be pushed again.
        await site.sql.execute("UPDATE fanfold.destinations SET delivered = 0")
        api = await site.start(**settings)
        await api.follow("grace", "bakery")
        assert await receiver.stdout.readline() == b"To bakery: grace followed you\n"
        async with aiohttp.request("POST", settings["webhook_url"], json={}) as unsigned:
            assert unsigned.status == 401
