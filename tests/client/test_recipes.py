"""Runs the pages of recipes, and compares what they print with what the pages say."""

import asyncio
import subprocess
import sys

import pytest

from tests.client.manuals import examples
from tests.support.processes import environment


@pytest.mark.parametrize("page", ["model-your-app.md", "notifications.md"])
async def test_each_recipe_prints_what_the_page_shows(api, page):
    script, shown = "\n".join(examples(page, "python")), "".join(examples(page, "text"))
    command = [sys.executable, "-W", "error", "-c", script]
    env = environment(address=api.parts.address)

    printed = await asyncio.to_thread(subprocess.check_output, command, env=env, text=True)

    assert printed.splitlines() == shown.splitlines()
