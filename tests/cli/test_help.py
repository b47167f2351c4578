"""Every command's `--help`."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import fanfold_loadtest
from fanfold_server.cli.main import app

# Such as <bool>, <int range>, [1<=x<=9], [x>=1], {USER} and [[FILE]].
NOISE = re.compile(r"<[a-z]|x[<>]=|\{[A-Za-z]|\[\[|list\[")
LOAD_TEST = Path(fanfold_loadtest.__file__).parent


def paths_of(command, path=()):
    yield path
    for name, child in getattr(command, "commands", {}).items():
        yield from paths_of(child, (*path, name))


LOAD_TEST_COMMANDS = [LOAD_TEST / "overload.py", *sorted(LOAD_TEST.rglob("__main__.py"))]


def help_of(path, capsys):
    assert app([*path, "--help"], prog_name="fanfold", standalone_mode=False) == 0
    return " ".join(capsys.readouterr().out.replace("│", "").split())


def test_no_help_shows_python_types(capsys):
    paths = list(paths_of(get_command(app)))
    assert {(), ("serve",), ("import",), ("import", "posts")} <= set(paths)
    for path in paths:
        shown = help_of(path, capsys)
        assert "Usage" in shown and not NOISE.search(shown), shown


def test_help_says_what_to_type(capsys):
    feed = help_of(["feed"], capsys)
    assert "fanfold feed [OPTIONS] [USER] " in feed and "--json Print" in feed
    assert "--limit N Posts" in feed and "From 1 to 100,000." in feed
    assert "fanfold block [OPTIONS] USER TARGET " in help_of(["block"], capsys)
    assert "[OPTIONS] [JOB_ID]... " in help_of(["jobs", "retry"], capsys)
    assert "--layout zset|packed" in help_of(["capacity"], capsys)


@pytest.mark.parametrize("path", LOAD_TEST_COMMANDS, ids=lambda it: f"{it.parent.name}/{it.stem}")
def test_no_help_of_the_load_test_shows_python_types(path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path), "--help"])

    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(path), run_name="__main__")

    shown = capsys.readouterr().out
    assert not ended.value.code and "usage" in shown.lower()
    assert not NOISE.search(shown), shown
