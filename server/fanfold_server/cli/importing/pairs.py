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

# What can be followed or muted in place of a user. A topic is named by its text, and has no ID.
FEEDS = "feed group community list collection"
TOPICS = "hashtag tag topic"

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
_FEEDS, _TOPICS = plain_names(FEEDS), plain_names(TOPICS)
_FRIENDS = frozenset(["friend"])
_ROLES = frozenset[str]().union(*_ACTORS.values(), *_TARGETS.values())
_ALL = _ROLES | _SOURCES | _DESTINATIONS | _PEOPLE | _FRIENDS


def names_a_user(name: str) -> bool:
    return _stem(name)[0] in _ALL


def names_a_feed(kind: Kind, name: str) -> bool:
    plain = plain_name(name)
    is_feed = plain.removesuffix("id") in _FEEDS or plain.removesuffix("name") in _TOPICS
    return is_feed and "feed_id" in kind.aliases


def user_and_feed(kind: Kind, names: Sequence[str], has_user: bool) -> dict[str, int] | None:
    """The columns, by field, of a file whose rows each name a feed and at most one user.

    `has_user` says that `--user` names the user.
    """
    feeds = [at for at, name in enumerate(names) if names_a_feed(kind, name)]
    if not feeds or _column(names, _TARGETS[kind] | _DESTINATIONS | _FRIENDS) is not None:
        return None
    _refuse_another_kind(kind, names)
    actor, person = _column(names, _ACTORS[kind]), _column(names, _PEOPLE | _SOURCES)
    if (actor is not None) + (person is not None) + has_user != 1:
        return None
    feeds = [at for at in feeds if _stem(names[at])[1]] or feeds
    if len(feeds) > 1:
        raise ValueError(f"both {shown(names[feeds[0]])} and {shown(names[feeds[1]])} name a feed")
    is_topic = plain_name(names[feeds[0]]).removesuffix("name") in _TOPICS
    user = person if actor is None else actor
    users = {} if user is None else {"user_id": user}
    return users | {"hashtag" if is_topic else "feed_id": feeds[0]}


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
    ids = [at for at, name in enumerate(names) if _stem(name)[1] and not names_a_user(name)]
    others = [at for at in ids if not plain_name(names[at]).startswith((kind.noun, "uu", "row"))]
    others = [at for at in others if _stem(names[at])[0] not in _THINGS]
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
