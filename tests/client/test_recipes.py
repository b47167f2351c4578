"""Runs docs/model-your-app.md, and compares what it prints with what the page says."""

import asyncio
import subprocess
import sys

from tests.client.manuals import examples
from tests.support.processes import environment

PAGE = "model-your-app.md"


async def test_each_recipe_prints_what_the_page_shows(api):
    script, shown = "\n".join(examples(PAGE, "python")), "".join(examples(PAGE, "text"))
    command = [sys.executable, "-W", "error", "-c", script]
    env = environment(address=api.parts.address)

    printed = await asyncio.to_thread(subprocess.check_output, command, env=env, text=True)

    assert printed.splitlines() == shown.splitlines()
