"""Runs the pages of recipes, and compares what they print with what the pages say."""

import asyncio
import subprocess
import sys
from contextlib import closing

import pytest

from tests.client.manuals import examples
from tests.client.proxy import Proxy
from tests.support.processes import environment


@pytest.mark.parametrize("page", ["model-your-app.md", "notifications.md"])
async def test_each_recipe_prints_what_the_page_shows(api, page):
    script, shown = "\n".join(examples(page, "python")), "".join(examples(page, "text"))
    command = [sys.executable, "-W", "error", "-c", script]
    env = environment(address=api.parts.address)

    printed = await asyncio.to_thread(subprocess.check_output, command, env=env, text=True)

    assert printed.splitlines() == shown.splitlines()


async def test_a_feed_screen_and_a_thread_screen_each_take_one_call(api, monkeypatch, capsys):
    section = "model-your-app.md#a-screen-in-one-call"
    opening = examples("model-your-app.md", "python")[0]
    conversation, *screens = examples(section, "python")
    names = {}

    # Every RPC of the examples' only client passes through the proxy, which keeps a list of them.
    with closing(Proxy(api.parts.address)) as proxy:
        monkeypatch.setenv("FANFOLD_ADDRESS", proxy.address)
        await asyncio.to_thread(exec, opening, names)
        with names["client"]:
            await asyncio.to_thread(exec, conversation, names)
            assert len(screens) == 2
            for screen, shown in zip(screens, examples(section, "text"), strict=True):
                proxy.requests.clear()
                capsys.readouterr()

                # Not the conversation's variables, so that names can come only from the reply.
                given = {name: names[name] for name in ("client", "pb", "line", "name_of")}
                await asyncio.to_thread(exec, screen, given)

                assert (capsys.readouterr().out, len(proxy.requests)) == (shown, 1)
