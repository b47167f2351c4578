"""Checks a container's arguments and variables against the real CLI and settings."""

import os
from unittest.mock import patch

import typer

from fanfold_server.cli.main import app
from fanfold_server.infra.settings import Settings, load_settings


def options_of(arguments):
    """Raises if `fanfold` would refuse them."""
    name, *rest = arguments
    return typer.main.get_command(app).commands[name].make_context(name, rest).params


def settings_of(variables):
    """A misspelt variable fails here, though a server would ignore it."""
    known = {f"FANFOLD_{name.upper()}" for name in Settings.model_fields}
    assert {name for name in variables if name.startswith("FANFOLD_")} <= known
    with patch.dict(os.environ, variables):
        return load_settings()
