"""The examples in docs/."""

import re

from tests.support.processes import ROOT

FENCED = re.compile(r"^```\w*\n.*?^```$", re.M | re.S)


def headings(text):
    """The anchor, level and offset of each heading. A comment in an example is not one."""
    prose = FENCED.sub(lambda block: " " * len(block[0]), text)
    return [
        (re.sub(r"[^\w -]", "", it[2].lower()).replace(" ", "-"), len(it[1]), it.start())
        for it in re.finditer(r"^(#+) (.+)$", prose, re.M)
    ]


def text_of(link):
    """A page or, for `page.md#anchor`, that section with its subsections."""
    page, _, wanted = link.partition("#")
    text = (ROOT / "docs" / page).read_text("utf-8")
    if not wanted:
        return text
    found = headings(text)
    ((depth, start),) = ((level, at) for anchor, level, at in found if anchor == wanted)
    return text[start : next((at for _, level, at in found if at > start and level <= depth), None)]


def examples(link, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```$", text_of(link), re.M | re.S)
    assert blocks, f"{link} has no {language} example"
    return blocks
