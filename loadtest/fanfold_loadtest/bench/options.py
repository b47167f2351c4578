"""Reads the command-line options that the benchmarks share."""

from collections.abc import Sequence

import typer


def chosen(listed: str, known: Sequence[str], option: str) -> list[str]:
    names = set(known) if listed == "all" else {name.strip() for name in listed.split(",")}
    if not names <= set(known):
        raise typer.BadParameter(f"choose from {', '.join(known)}", param_hint=option)
    return [name for name in known if name in names]
