"""Matches a header's names to a kind's fields."""

from collections.abc import Sequence

from fanfold_server.cli.importing.edge_layout import Columns, named_columns
from fanfold_server.cli.importing.kinds import KINDS, Kind, plain_name
from fanfold_server.cli.importing.rows import Reading, Shape


def shape_of(
    kind: Kind, names: Sequence[str], pair: Columns | None = None, reading: Reading = Reading.CELLS
) -> Shape:
    """`pair` is where the two users are, if that is known. A ValueError says what is missing."""
    columns = kind.columns(names, skip_ties=reading is Reading.LENIENT)
    if named := named_columns(names) if kind.is_pair else None:
        _refuse_another_kind(kind, [names[at] for at in named])
    if pair := pair or named:
        columns = {field: at for field, at in columns.items() if at not in pair}
        columns["user_id"], columns["target_id"] = pair
    if missing := [field for field in kind.required if field not in columns]:
        raise ValueError(
            f"a {kind.noun} needs {' and '.join(missing)}, and no name here means that"
        )
    return Shape(kind, columns, names, reading)


def _refuse_another_kind(kind: Kind, names: Sequence[str]) -> None:
    """Follows that were loaded as blocks would end every one of them."""
    for other in KINDS:
        for name in names:
            if other.is_pair and other is not kind and plain_name(name).startswith(other.noun):
                raise ValueError(f"{name} is a column of {other.name}, and these are {kind.name}")
