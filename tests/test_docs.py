"""The manual's links lead somewhere, and its generated tables are up to date."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.client.manuals import FENCED, headings
from tests.support.processes import ROOT

NOT_SOURCE = re.compile(r"\.(?!ci$).*|build|dist|reports|node_modules|__pycache__|.*\.egg-info")


def sources():
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [it for it in folders if not NOT_SOURCE.fullmatch(it)]
        yield from (Path(folder, name) for name in names if not name.endswith(".so"))


def resolves(source, link):
    name, _, wanted = link.partition("#")
    target = source.parent / name if name else source
    if not (wanted and target.exists()):
        return target.exists()
    return wanted in (anchor for anchor, *_ in headings(target.read_text("utf-8")))


def test_every_relative_link_and_anchor_resolves():
    links = [
        (page, link)
        for page in sources()
        if page.suffix == ".md"
        for link in re.findall(r"\]\((?!https?:)(.+?)\)", FENCED.sub("", page.read_text("utf-8")))
    ]

    assert links
    assert [(page, link) for page, link in links if not resolves(page, link)] == []


def test_every_page_that_a_file_names_exists():
    named = [
        (path, link)
        for path in sources()
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8", "replace"))
    ]

    assert named
    assert [(path, link) for path, link in named if not resolves(ROOT / "README.md", link)] == []


def test_the_generated_tables_are_up_to_date():
    command = [sys.executable, ROOT / "scripts/reference.py", "--check"]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
