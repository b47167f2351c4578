import re
import subprocess
import sys

from tests.support.processes import ROOT

README = (ROOT / "README.md").read_text()


def test_the_example_prints_a_feed(served):
    (example,) = re.findall(r"```python\n(.*?)```", README, flags=re.DOTALL)

    printed = subprocess.check_output([sys.executable, "-c", example], env=served.env, text=True)

    assert printed == "visitor First post.\n"


def test_every_page_is_linked_and_every_link_leads_somewhere():
    links = {ROOT / link for link in re.findall(r"\]\((.+?)\)", README)}

    assert links >= set((ROOT / "docs").glob("*.md"))
    assert all(link.exists() for link in links)


def test_every_test_that_the_guarantees_name_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/concepts.md").read_text()))
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))

    assert len(named) > 9
    assert named <= set(re.findall(r"def (test_\w+)", sources))
