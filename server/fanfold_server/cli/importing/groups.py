"""Keeps a post from loading for other readers than its row's groups give it."""

import re
import shlex
from collections.abc import Mapping, Sequence

from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.kinds import POSTS
from fanfold_server.cli.importing.names import plain_name, shown
from fanfold_server.cli.importing.rows import GAPS, NULLS, Shape, cell_at

_NOTHING = NULLS | GAPS


def unread_groups(
    names: Sequence[str], known: Sequence[str], columns: Mapping[str, int], hints: Hints
) -> dict[int, int | None]:
    """Finds the columns for `Shape.unread_groups`.

    A second column of groups may have a private one that the first lacks.
    """
    if (ids := columns.get("feed_ids")) is None:
        return {}
    return {
        at: ids if f"{plain_name(name)}id" == plain_name(names[ids]) else None
        for at, name in enumerate(known)
        if at != ids
        and POSTS.fields.get(plain_name(name)) == "feed_ids"
        and plain_name(names[at]) not in hints.meanings
    }


def refuse_unread_groups(shape: Shape, cells: Sequence[str]) -> None:
    for at, ids in shape.unread_groups.items():
        if _has_a_value(cell := cell_at(cells, at)) and not _has_a_value(cell_at(cells, ids)):
            name, read = shown(shape.names[at]), shown(shape.names[shape.columns["feed_ids"]])
            raise ValueError(
                f'{name} "{shown(cell)}" may name a private group that {read} lacks; give its ID '
                f"in {read}, or --ignore {shlex.quote(name)} if it names no group"
            )


def whose_followers(column: str, cell: str) -> str:
    """The message for a group's post that is for "followers"."""
    option = shlex.quote(f"{shown(column)}:{shown(cell)}=followers")
    return (
        f'{shown(column)} "{shown(cell)}" may mean the followers of the author or of the post\'s '
        f"group; for the author's, even outside the group, give --value {option}, and for a "
        "private group's, give the post the audience feeds"
    )


def _has_a_value(cell: str) -> bool:
    """An empty list has none, and nor has a list of nulls."""
    return cell not in _NOTHING and not _NOTHING.issuperset(re.split(r"""[\s\[\]{},;"']+""", cell))
