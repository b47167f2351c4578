"""The short names of an enum's values, such as `post_created` for EVENT_TYPE_POST_CREATED."""

from typing import Any

import typer


class EnumNames:
    def __init__(self, enum: Any) -> None:
        self._prefix = enum.Name(0).removesuffix("UNSPECIFIED").lower()
        self._values = {self._short(name): value for name, value in enum.items() if value}
        self._names = {value: name for name, value in self._values.items()}
        self.choices = ", ".join(self._values)

    def name(self, value: int) -> str:
        # A newer server may give a value that this version has no name for.
        return self._names.get(value, f"{self._prefix}{value}")

    def parse(self, names: list[str] | None, option: str) -> list[Any]:
        """Also takes the full names, since `--json` prints those."""
        for name in names or ():
            if self._short(name) not in self._values:
                raise typer.BadParameter(f"{name} is not one of {self.choices}", param_hint=option)
        return [self._values[self._short(name)] for name in names or ()]

    def _short(self, name: str) -> str:
        return name.lower().replace("-", "_").removeprefix(self._prefix)
