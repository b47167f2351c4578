"""A script that installs conda packages: download.py CHANNEL PREFIX SPEC...

It has its own process, so that the installer's threads and memory stay out of the server.
"""

import asyncio
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import rattler
from rattler.networking import RetryMiddleware

REQUEST_TIMEOUT_SECONDS = 300


async def install(channel: str, prefix: Path, specs: list[str]) -> None:
    client = rattler.Client([RetryMiddleware()], timeout=REQUEST_TIMEOUT_SECONDS)
    with TemporaryDirectory(dir=prefix) as scratch:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index"), client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=Path(scratch, "packages"),
            client=client,
            execute_link_scripts=False,
            show_progress=False,
        )


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:
        sys.exit(str(error))
    # The installer's native threads may still call into Python while it shuts down.
    os._exit(0)
