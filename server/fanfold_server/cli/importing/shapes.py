"""Matches a header's names to a kind's fields."""

from collections.abc import Sequence

from fanfold_server.cli.importing.edge_layout import Columns, named_columns
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.rows import Shape


def shape_of(kind: Kind, names: Sequence[str], pair: Columns | None = None) -> Shape:
    """`pair` is where the two users are, if that is known. A ValueError says what is missing."""
    columns = kind.columns(names)
    if kind.is_pair and (pair := pair or named_columns(names)):
        columns = {field: at for field, at in columns.items() if at not in pair}
        columns["user_id"], columns["target_id"] = pair
    if missing := [field for field in kind.required if field not in columns]:
        raise ValueError(f"a {kind.noun} needs {' and '.join(missing)}, which nothing is named")
    return Shape(kind, columns, names)
