"""Writes the generated tables in docs/. With --check, fails if one is out of date.

Each table stands between the lines `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import argparse
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main
from pydantic.fields import FieldInfo

from fanfold import Client
from fanfold_server.cli.importing import pairs
from fanfold_server.cli.importing.kinds import KINDS
from fanfold_server.cli.importing.state_names import FLAGS
from fanfold_server.cli.main import app
from fanfold_server.infra.settings import Settings

DOCS = Path(__file__).resolve().parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

# Each heading, by the first setting under it.
HEADINGS = {
    "address": "Addresses and storage",
    "kafka_servers": "Kafka",
    "relief_jobs": "Backpressure",
    "metrics_listen": "Monitoring",
    "read_keys": "Auth and TLS",
    "token": "Client credentials",
    "celebrity_threshold": "Feeds",
    "event_retention_days": "Events and notifications",
    "rank_candidates": "Ranking and ads",
    "s3_bucket": "Media",
    "exact_follows": "Caches",
    "rebuild_budget": "Load and time",
}
# The text above the table of commands describes these once.
COMMON_OPTIONS = {"--address", "--config", "--json", "--request-id", "--help"}
# This many subcommands with the same options share a row, as those of `import` do.
MANY_SUBCOMMANDS = 5


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def settings() -> str:
    sections: dict[str, list[list[str]]] = {}
    for name, field in Settings.model_fields.items():
        if name in HEADINGS:
            rows = sections[HEADINGS[name]] = []
        if not field.description:
            sys.exit(f"the setting {name} has no description")
        is_choice = get_origin(field.annotation) is Literal
        choices = f" One of {code(get_args(field.annotation))}." if is_choice else ""
        rows.append([code([name]), default_of(field), field.description + choices])
    return "\n".join(
        f"### {heading}\n\n{table(['Setting', 'Default', 'Meaning'], rows)}"
        for heading, rows in sections.items()
    )


def default_of(field: FieldInfo) -> str:
    match field.default:
        # A default path depends on who runs this, so the description gives it.
        case None | () | Path():
            return "unset"
        case bool(value):
            return str(value).lower()
        case int(value) | float(value):
            return f"{value:,}"
        case tuple(values):
            return code(values)
    return code([field.default])


def commands() -> str:
    return table(["Command", "Does", "Options"], command_rows(typer.main.get_command(app), ""))


def command_rows(group: Any, prefix: str) -> Iterator[list[str]]:
    for (arguments, options), named in groupby(group.commands.items(), lambda it: usage(it[1])):
        alike = dict(named)
        if prefix and len(alike) >= MANY_SUBCOMMANDS:
            does = f"{summary(group)} `KIND` is one of {code(alike)}."
            yield [f"`{prefix}KIND{arguments}`", does, options]
            continue
        for name, command in alike.items():
            if hasattr(command, "commands"):
                yield from command_rows(command, f"{prefix}{name} ")
            else:
                yield [f"`{prefix}{name}{arguments}`", summary(command), options]


def usage(command: Any) -> tuple[str, str]:
    """Its arguments, and its options."""
    arguments, options = "", []
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            arguments += f" {parameter.metavar or parameter.name.upper()}"
        elif not parameter.hidden and COMMON_OPTIONS.isdisjoint(parameter.opts):
            options += [*parameter.opts, *parameter.secondary_opts]
    return arguments, code(options)


def summary(command: Any) -> str:
    return " ".join(command.help.split("\n\n")[0].split())


def python_methods() -> str:
    lines = []
    for name, method in inspect.getmembers(Client, inspect.isfunction):
        if not name.startswith("_"):
            parameters = inspect.signature(method).parameters.values()
            positional = [it.name for it in parameters if it.kind is not it.KEYWORD_ONLY]
            lines.append(f"{name}({', '.join(positional[1:])})")
    return "```text\n" + "\n".join(lines) + "\n```\n"


def import_fields() -> str:
    shared = set.intersection(
        *(set(it.aliases["create_time"].split()) for it in KINDS if "create_time" in it.aliases)
    )
    rows = []
    for kind in KINDS:
        plain = []
        for name, aliases in kind.aliases.items():
            field = f"**`{name}`**" if name in kind.required else f"`{name}`"
            if others := [it for it in aliases.split() if it not in {*shared, name}]:
                rows.append([code([kind.name]), field, code(others)])
            else:
                plain.append(field)
        if plain:
            rows.append([code([kind.name]), ", ".join(plain), ""])
    rows.append(["Any", "`create_time`", code(sorted(shared))])
    return table(["Kind", "Field", "Other names"], rows)


def import_pairs() -> str:
    sides = {
        "The user who acts": [*pairs.ACTORS.values(), pairs.SOURCES],
        "The target": [*pairs.TARGETS.values(), pairs.DESTINATIONS],
        "Whichever side is left": [pairs.PEOPLE],
    }
    rows = ([side, code(" ".join(names).split())] for side, names in sides.items())
    return table(["Side", "Names"], rows)


def import_states() -> str:
    rows = (
        [code(names.split()), *(it.name.lower().replace("_", " ") for it in meanings)]
        for meanings, names in FLAGS.items()
    )
    return table(["Column", "If true, the row is", "If false"], rows)


TABLES: dict[str, Callable[[], str]] = {
    "settings": settings,
    "commands": commands,
    "python methods": python_methods,
    "import fields": import_fields,
    "import pairs": import_pairs,
    "import states": import_states,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    only_checks = parser.parse_args().check
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text("utf-8")
        fresh = GENERATED.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n{found[3]}", text)
        if fresh == text:
            continue
        if only_checks:
            sys.exit(f"docs/{page.name} is out of date: run .venv/bin/python scripts/reference.py")
        page.write_text(fresh, "utf-8")


if __name__ == "__main__":
    main()
