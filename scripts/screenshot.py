"""Makes docs/demo.png from a new demo: `.venv/bin/python scripts/screenshot.py`.

It needs chromium. The page uses the Inter font if the machine has it.
"""

import asyncio
import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from playwright.async_api import Browser, async_playwright

_PICTURE = Path(__file__).parents[1] / "docs/demo.png"
# So that the browser itself calls no other host.
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
)


class Demo(NamedTuple):
    address: str
    page_url: str


@contextmanager
def running_demo(data_dir: Path, **variables: str) -> Iterator[Demo]:
    """On free ports, and with none of the caller's FANFOLD_* variables."""
    env = {name: it for name, it in os.environ.items() if not name.startswith("FANFOLD_")}
    fanfold = str(Path(sys.executable).with_name("fanfold"))
    command = [fanfold, "demo", "--data-dir", str(data_dir), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=env | variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = []
            for line in demo.stdout or ():
                lines.append(line)
                if "in your browser" in line:
                    break
            else:
                raise RuntimeError(f"the demo ended with status {demo.wait()}")
            yield Demo(lines[0].split()[-1], lines[-1].split()[-1])
        finally:
            demo.terminate()


@asynccontextmanager
async def chromium() -> AsyncIterator[Browser]:
    if not (path := shutil.which("chromium")):
        raise RuntimeError("chromium is not installed")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=path, args=_QUIET) as browser,
    ):
        yield browser


async def _photograph(page_url: str) -> bytes:
    async with chromium() as browser:
        page = await browser.new_page(
            viewport={"width": 1120, "height": 730}, device_scale_factor=1.5
        )
        await page.goto(f"{page_url}/#order=rank")
        await page.get_by_role("button", name="Pushed").first.click()
        await page.get_by_role("button", name="Get a new post").click()
        await page.get_by_role("button", name="Show 1 new post").wait_for()
        await page.mouse.move(0, 0)
        return await page.screenshot()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, running_demo(Path(folder)) as demo:
        picture = Image.open(io.BytesIO(asyncio.run(_photograph(demo.page_url))))
    # A palette keeps the file small.
    picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(_PICTURE, optimize=True)
    print(f"{_PICTURE}: {_PICTURE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
