"""Tells from columns' names who follows, blocks or mutes whom."""

import re
from collections.abc import Sequence
from itertools import permutations

from fanfold_server.cli.importing.kinds import BLOCKS, FOLLOWS, MUTES, Kind
from fanfold_server.cli.importing.names import plain_name, plain_names, shown

# Column names for the user who acts, and for their target. Each may have a suffix such as "_id".
# These are surer signs than the general words in SOURCES, DESTINATIONS and PEOPLE.
ACTORS = {
    FOLLOWS: "follower followed_by fan subscriber requester",
    BLOCKS: "blocker blocked_by",
    MUTES: "muter muted_by",
}
TARGETS = {
    FOLLOWS: "followee followed following follows leader idol subscribed_to",
    BLOCKS: "blocked blockee",
    MUTES: "muted mutee",
}
SOURCES = "source src from actor"
DESTINATIONS = "target dst dest destination to"
# These can name either side. Beside `followed`, `user` is the follower, and beside `follower` it is
# the account followed.
PEOPLE = "user account person member profile author creator channel username handle"

_SUFFIX = re.compile(r"(.+?)(?:user|node|account|profile)?(id|uuid)?(?:name|handle|address)?")
_NUMBERED = re.compile(r"(.*?)([012ab])(?:id)?")
_MOST_NUMBERED = 20
_UNNAMED_PAIRS = {("u", "v"), ("x", "y"), ("i", "j"), ("left", "right"), ("first", "second")}


def _stem(name: str) -> tuple[str, bool]:
    """Returns a name without its suffix, and whether the suffix had "id" in it."""
    plain = plain_name(name)
    found = None if plain == "username" else _SUFFIX.fullmatch(plain)
    return (found[1], bool(found[2])) if found else (plain, False)


_ACTORS = {kind: plain_names(names) for kind, names in ACTORS.items()}
_TARGETS = {kind: plain_names(names) for kind, names in TARGETS.items()}
_SOURCES, _DESTINATIONS, _PEOPLE = map(plain_names, (SOURCES, DESTINATIONS, PEOPLE))
# People can follow these too, but their IDs must not be taken for users' IDs.
_THINGS = plain_names("topic tag hashtag category group list board post thread question")
_FRIENDS = frozenset(["friend"])
_ROLES = frozenset[str]().union(*_ACTORS.values(), *_TARGETS.values())
_ALL = _ROLES | _SOURCES | _DESTINATIONS | _PEOPLE | _FRIENDS


def names_a_user(name: str) -> bool:
    return _stem(name)[0] in _ALL


def is_another_id(kind: Kind, name: str) -> bool:
    """Whether a column may hold users' IDs, under a name such as `artist_id`."""
    stem, has_id = _stem(name)
    is_own = plain_name(name).startswith((kind.noun, "uu", "row"))
    return has_id and not (names_a_user(name) or is_own or stem in _THINGS)


def acting_users(kind: Kind, names: Sequence[str]) -> list[int] | None:
    """The columns that may name the user who acts. None if a column names a user as the target."""
    if _column(names, _TARGETS[kind] | _DESTINATIONS | _FRIENDS) is not None:
        return None
    _refuse_another_kind(kind, names)
    found = _column(names, _ACTORS[kind]), _column(names, _PEOPLE | _SOURCES)
    return [at for at in found if at is not None]


def named_pair(kind: Kind, names: Sequence[str]) -> tuple[int, int] | None:
    """Returns the columns of the user and the target.

    It raises ValueError if the names are ambiguous.
    """
    actor = _column(names, _ACTORS[kind])
    target = _column(names, _TARGETS[kind] | _DESTINATIONS, likelier=_TARGETS[kind])
    if actor is None and target is None:
        _refuse_another_kind(kind, names)
        target = _column(names, _FRIENDS)
    elif actor is None and target is not None and _stem(names[target])[0] in _DESTINATIONS:
        _refuse_another_kind(kind, names)
    if actor is None and target is not None:
        actor = _other(kind, names, target, _PEOPLE | _SOURCES)
    elif target is None and actor is not None:
        target = _column(names, _FRIENDS)
        target = _other(kind, names, actor, _PEOPLE) if target is None else target
    return None if actor is None or target is None else (actor, target)


def numbered_pair(names: Sequence[str]) -> tuple[int, int] | None:
    """Finds a pair of columns whose names give only an order, such as id_1 and id_2."""
    plain = [plain_name(name) for name in names[:_MOST_NUMBERED]]
    if tuple(plain[:2]) in _UNNAMED_PAIRS:
        return 0, 1
    found = [(it[1], it[2], at) for at, it in enumerate(map(_NUMBERED.fullmatch, plain)) if it]
    pairs = [
        (first[2], second[2])
        for first, second in permutations(found, 2)
        if first[0] == second[0] and first[1] + second[1] in ("01", "12", "ab")
    ]
    return pairs[0] if len(pairs) == 1 else None


def other_user(kind: Kind, names: Sequence[str]) -> tuple[str, int] | None:
    """In one account's export, a row names only the other user.

    This returns that user's field and column.
    """
    _refuse_another_kind(kind, names)
    if (at := _column(names, _ACTORS[kind])) is not None:
        return "user_id", at
    at = _column(names, _TARGETS[kind] | _DESTINATIONS)
    at = _column(names, _PEOPLE | _FRIENDS) if at is None else at
    return None if at is None else ("target_id", at)


def _column(
    names: Sequence[str], stems: frozenset[str], likelier: frozenset[str] = frozenset()
) -> int | None:
    """Finds the one column with such a name. It prefers follower_id to follower_name."""
    ranks = {}
    for at, name in enumerate(names):
        stem, has_id = _stem(name)
        if stem in stems:
            ranks[at] = has_id, not has_id and stem in likelier, stem not in ("username", "handle")
    highest = max(ranks.values(), default=None)
    best = [at for at, rank in ranks.items() if rank == highest]
    if len(best) > 1:
        first, second = (shown(names[at]) for at in best[:2])
        raise ValueError(f"{first} and {second} may be the same side of the pair")
    return best[0] if best else None


def _other(kind: Kind, names: Sequence[str], known: int, stems: frozenset[str]) -> int | None:
    if (at := _column(names, stems, likelier=_PEOPLE)) is not None:
        return at
    # Beside follower_id, the one other ID is whom they follow.
    if _stem(names[known])[0] not in _ROLES - {"following"}:
        return None
    others = [at for at, name in enumerate(names) if is_another_id(kind, name)]
    return others[0] if len(others) == 1 else None


def _refuse_another_kind(kind: Kind, names: Sequence[str]) -> None:
    """Refuses a file of another kind: follows that were loaded as blocks would all be ended."""
    for other in _ACTORS.keys() - {kind}:
        for name in names:
            stem, has_id = _stem(name)
            # A bare "muted" may be a flag.
            if stem in _ACTORS[other] or (stem in _TARGETS[other] and (has_id or len(names) < 3)):
                raise WrongKind(f"{name} is a column of {other.name}, and these are {kind.name}")


class WrongKind(ValueError):
    """The file holds another kind of record, so no option can make it load."""
