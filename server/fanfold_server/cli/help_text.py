"""Makes `--help` show what to type, where typer would show Python's types.

Typer writes `--json <bool>`, `--limit <int range> [1<=x<=100]` and `{USER}`. These classes write
`--json`, `--limit N` with "From 1 to 100." in its description, and `USER`.
"""

import copy
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

_PLACEHOLDERS = {"bool": "", "int": "N", "float": "NUMBER", "str": "TEXT"}
_PLACEHOLDERS |= {"path": "PATH", "file": "FILE", "dir": "FOLDER", "directory": "FOLDER"}
# A maximum of this size is only what a field can hold, and is no help to the reader.
_NO_REAL_LIMIT = 2**31 - 1


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        TyperCommand.format_help(_for_display(self, ctx), ctx, formatter)


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        TyperGroup.format_help(_for_display(self, ctx), ctx, formatter)


def _for_display(command: TyperCommand | TyperGroup, ctx: Any) -> Any:
    """Returns a copy, so that the real parameters keep the limits that they check."""
    shown = copy.copy(command)
    shown.add_help_option = False
    shown.params = [
        _ShownOption(it) if isinstance(it, TyperOption) else _ShownArgument(it)
        for it in command.get_params(ctx)
    ]
    return shown


class _ShownOption(TyperOption):
    def __init__(self, option: TyperOption) -> None:
        vars(self).update(vars(option))
        self.help = f"{option.help or ''} {_range_in_words(option.min, option.max)}".strip()
        self.min = self.max = None

    def display_type(self, ctx: Any) -> str:
        name = super().display_type(ctx).strip("<>").removesuffix(" range")
        name = name.removeprefix("list[").removesuffix("]")
        # What is left is a list of choices, such as `zset|packed`.
        return _PLACEHOLDERS.get(name, name)


class _ShownArgument(TyperArgument):
    def __init__(self, argument: object) -> None:
        vars(self).update(vars(argument))
        self.metavar = self.display_name_raw.upper()

    def display_type_rich(self, ctx: Any) -> str:
        return self.display_type(ctx).strip("<>") if self.type_descriptor.is_choice else ""

    def get_usage_pieces(self, ctx: Any) -> list[str]:
        name = self.display_name_raw if self.required else f"[{self.display_name_raw}]"
        return [name if self.nargs == 1 else f"{name}..."]


def _range_in_words(least: float | None, most: float | None) -> str:
    if most is None or most >= _NO_REAL_LIMIT:
        return f"At least {least:,}." if least else ""
    return f"At most {most:,}." if least is None else f"From {least:,} to {most:,}."
