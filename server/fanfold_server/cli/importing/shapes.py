"""Matches a header's names, or a JSON object's keys, to a kind's fields."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fanfold_server.cli.importing import feed_targets, pairs
from fanfold_server.cli.importing.groups import unread_groups
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.kinds import (
    FEED_ITEMS,
    FEEDS,
    FOLLOWS,
    MODERATIONS,
    POSTS,
    REACTIONS,
    REPLY_HIDES,
    USERS,
    Kind,
    vocabulary_of,
)
from fanfold_server.cli.importing.meanings import Meaning
from fanfold_server.cli.importing.names import plain_name, plain_names, shown
from fanfold_server.cli.importing.rows import FEED_TARGETS, Shape, names_feeds
from fanfold_server.cli.importing.state_names import Form, State, state_of

SKIPPED = "-"
# As many as a table of Postgres can have.
_MOST_COLUMNS = 1_600
_UNREAD = Form.OTHER, Form.UNRELATED, Form.UNKNOWN
_PAIR = "user_id", "target_id"
_POSSIBLE_PARENTS = plain_names("commentable_id reply_id article_id photo_id video_id story_id")


def is_known(kind: Kind, name: str) -> bool:
    words = vocabulary_of(kind, of_feeds=True)
    return (
        plain_name(name) in words.fields
        or (kind.is_pair and (pairs.names_a_user(name) or feed_targets.names_a_feed(kind, name)))
        or state_of(words, name).form not in _UNREAD
    )


def known_as(names: Sequence[str], hints: Hints) -> list[str]:
    """The names as `--rename` and `--ignore` leave them."""
    return [
        SKIPPED if _is_ignored(name, hints) else hints.renames.get(plain_name(name), name)
        for name in names
    ]


def shape_of(kind: Kind, names: Sequence[str], hints: Hints, *, is_json: bool = False) -> Shape:
    """Raises a ValueError that says which column is missing or ambiguous, and what option helps."""
    if len(names) > _MOST_COLUMNS:
        raise ValueError(f"a row may have {_MOST_COLUMNS:,} fields at most")
    known = known_as(names, hints)
    pair = _pair(kind, known, hints) if kind.is_pair else {}
    words = vocabulary_of(kind, of_feeds=names_feeds(pair))
    fields = {} if hints.pair else _fields(words, names, known, set(pair.values()), hints)
    columns = pair | fields
    if not kind.is_pair or names_feeds(pair):
        return _shape(kind, names, known, columns, hints, is_json)
    feeds = {it: columns.pop(it) for it in FEED_TARGETS if it in columns}
    of_users = _shape(kind, names, known, columns, hints, is_json)
    # Beside two users, a hashtag is only a note on their relationship.
    if "hashtag" not in hints.renames.values():
        feeds.pop("hashtag", None)
    if not feeds or "target_id" not in columns:
        return of_users
    fields = _fields(vocabulary_of(kind, of_feeds=True), names, known, set(pair.values()), hints)
    columns = {it: at for it, at in (pair | fields).items() if it not in ("target_id", "hashtag")}
    # An empty `following` is only a missing target here, and no flag.
    known[pair["target_id"]] = SKIPPED
    of_feeds = _shape(kind, names, known, columns | feeds, hints, is_json, is_lenient=True)
    ignored = [it for it in of_users.ignored if it in of_feeds.ignored]
    return replace(of_users, ignored=ignored, for_feeds=of_feeds)


def _shape(
    kind: Kind,
    names: Sequence[str],
    known: Sequence[str],
    columns: dict[str, int],
    hints: Hints,
    is_json: bool,
    *,
    is_lenient: bool = False,
) -> Shape:
    """If `is_lenient`, a column that is not understood stops only the rows that fill it."""
    if kind is FEED_ITEMS:
        _settle_items(known, columns)
    if kind is MODERATIONS and columns.keys().isdisjoint(["user_id", "post_id"]):
        raise ValueError(
            "a moderation needs user_id or post_id, and no name here means either; say which does "
            "with --rename NAME=user_id or --rename NAME=post_id"
        )
    given = _given_field(kind, names, columns) if hints.user else None
    present = {*columns, given, "target_id" if names_feeds(columns) else None}
    if missing := [it for it in kind.required if it not in present]:
        whose = ", or give --user ID if one account made them all" * (kind.owner in missing)
        raise ValueError(
            f"a {kind.noun} needs {' and '.join(missing)}, and no name here means that; "
            f"say which does with --rename NAME={missing[0]}{whose * (len(kind.required) > 1)}"
        )
    if kind is POSTS and columns.keys().isdisjoint(["comment_on", "reply_to_post_id"]):
        _refuse_possible_parents(known)
    if kind is REACTIONS and "post_id" not in hints.renames.values():
        _refuse_comment_reactions(known)
    states, ignored = {}, []
    words = vocabulary_of(kind, of_feeds=names_feeds(columns))
    groups = unread_groups(names, known, columns, hints) if kind is POSTS else {}
    read = " ".join(plain_name(it) for it in known if state_of(words, it).form not in _UNREAD)
    for at, name in enumerate(names):
        # A label such as "private" may be all that says so. Only an export has a `sequence`.
        if at == columns.get("labels") and "sequence" not in columns:
            states[at] = State(Form.OTHER)
        # So may a key of a JSON object, such as `private`.
        if at == columns.get("payload") and kind is USERS:
            states[at] = State(Form.UNRELATED)
        if at in columns.values():
            continue
        state = State(Form.UNRELATED) if known[at] == SKIPPED else state_of(words, known[at])
        is_explained = known[at] != SKIPPED and plain_name(name) in hints.meanings
        if at in groups:
            state = State(Form.UNKNOWN if groups[at] is None else Form.OTHER, no=Meaning.LIVE)
        elif state.form is Form.UNKNOWN and _adds_nothing(words, known[at], read, columns):
            state = State(Form.UNRELATED)
        if state.form is Form.UNKNOWN and not (is_explained or is_json or is_lenient):
            raise ValueError(_not_understood(kind, shown(name)))
        if state.form is not Form.UNRELATED or is_explained:
            states[at] = state
        if state.form in _UNREAD and not is_explained and name.strip("- "):
            ignored.append(name)
    if kind is FOLLOWS and not read and not hints.meanings:
        _refuse_requests(known)
    feed_kind = _feed_kind(known, columns, hints, is_json) if kind is FEEDS else None
    return Shape(kind, names, columns, states, ignored, given, is_json, feed_kind, groups)


def _feed_kind(
    names: Sequence[str], columns: dict[str, int], hints: Hints, is_json: bool
) -> str | None:
    if "kind" in columns or hints.feed_kind:
        return hints.feed_kind
    named = plain_name(names[columns["feed_id"]]).removesuffix("id")
    if named in ("group", "community", "list", "collection"):
        return named
    # An export's line for a topic, or for a feed that is awaited, has no owner and no kind.
    if is_json and "owner_id" not in columns:
        return None
    raise ValueError(
        "no column says what kind these feeds are; give --kind group, list or collection"
    )


def _settle_items(names: Sequence[str], columns: dict[str, int]) -> None:
    """Beside a post, a user is the one who saved it."""
    if "post_id" in columns and "author_id" in columns:
        if not plain_name(names[columns["author_id"]]).startswith("author"):
            del columns["author_id"]
    elif "post_id" not in columns and "author_id" not in columns:
        raise ValueError(
            "a feed item needs post_id or author_id, and no name here means either; say which "
            "does with --rename NAME=post_id or --rename NAME=author_id"
        )


def _is_ignored(name: str, hints: Hints) -> bool:
    """A data frame flattens `settings` to `settings.private` and so on."""
    return not hints.ignored.isdisjoint(map(plain_name, (name, name.partition(".")[0])))


def _pair(kind: Kind, names: Sequence[str], hints: Hints) -> dict[str, int]:
    if hints.pair:
        return dict(zip(_PAIR, hints.pair, strict=True))
    first, second = kind.roles
    advice = f"say which is the {first} and which the {second}, with --rename NAME=user_id and "
    advice += "--rename NAME=target_id, or in CSV with their numbers in --columns N,M"
    chosen = {it: names.index(it) for it in _PAIR if it in names and it in hints.renames.values()}
    try:
        if of_feeds := feed_targets.user_and_feed(kind, names, hints):
            return of_feeds
        pair = None if len(chosen) == 2 else pairs.named_pair(kind, names)
        if pair := pair or (None if chosen else pairs.numbered_pair(names)):
            found = dict(zip(_PAIR, pair, strict=True))
            if chosen.items() <= found.items():
                return found
        elif len(chosen) == 2:
            return chosen
        elif other := pairs.other_user(kind, names):
            if hints.user:
                return dict([other])
            advice = (
                f"if these are one account's, say whose {kind.name} they are with --user ID; "
                f"if not, {advice}"
            )
        problem = f"the names {shown(', '.join(names))} do not say who {kind.name} whom"
    except (pairs.WrongKind, feed_targets.UnclearTarget):
        raise
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{problem}; {advice}")


def _fields(
    kind: Kind, names: Sequence[str], known: Sequence[str], taken: set[int], hints: Hints
) -> dict[str, int]:
    plain = [plain_name(name) for name in known]
    rivals = defaultdict[str, list[int]](list)
    for at, name in enumerate(plain):
        field = kind.fields.get(name)
        if field and at not in taken and not (kind.is_pair and field in _PAIR):
            rivals[field].append(at)
    if kind is POSTS:
        _settle_comments(rivals, names, hints)
    if kind is REPLY_HIDES and len(ids := rivals.get("post_id", [])) > 1:
        # Beside a reply's own ID, `post_id` is the post that it replies to.
        own = [at for at in ids if plain[at] != "postid" or plain_name(names[at]) in hints.renames]
        rivals["post_id"] = own or ids
    columns = {}
    for field, places in rivals.items():
        spellings = {plain[at] for at in places}
        best = (
            [at for at in places if plain_name(names[at]) in hints.renames]
            or [at for at in places if plain[at] == plain_name(field)]
            # Prefer user_id to user, and id_str to id, since those hold the exact ID.
            or [at for at in places if spellings.isdisjoint([f"{plain[at]}id", f"{plain[at]}str"])]
        )
        if len(best) == 1:
            columns[field] = best[0]
        # A follow can do without an ambiguous column, since it needs only its two IDs.
        elif not kind.is_pair:
            first, second = (shown(names[at]) for at in best[:2])
            raise ValueError(
                f"both {first} and {second} may be the {field}; say which with --rename "
                f"NAME={field}"
            )
    return columns


def _settle_comments(rivals: dict[str, list[int]], names: Sequence[str], hints: Hints) -> None:
    """In a table of comments, `post_id` is the post that was commented on, and not the row's ID."""
    ids = {plain_name(names[at]): at for at in rivals.get("post_id", ())}
    if "postid" not in ids or "postid" in hints.renames:
        return
    if "commentid" in ids:
        rivals["post_id"].remove(ids["postid"])
        rivals["comment_on"].append(ids["postid"])
    elif others := [at for name, at in ids.items() if name == "id" or name in hints.renames]:
        own, post = shown(names[others[0]]), shlex.quote(shown(names[ids["postid"]]))
        raise ValueError(
            f"both {own} and {post} may be the post's own ID; if these are comments on {post}, "
            f"give --rename {post}=comment_on, and if not, --ignore the one that is not the ID"
        )


def _refuse_possible_parents(names: Sequence[str]) -> None:
    """Stops at a column that may name a parent post.

    If comments were loaded as ordinary posts, they would be public even where their parent is
    private.
    """
    for name in names:
        if plain_name(name) in _POSSIBLE_PARENTS:
            column = shlex.quote(shown(name))
            raise ValueError(
                f"{column} may name the post that a row replies to; if so, give --rename "
                f"{column}=comment_on, and if not, --ignore {column}"
            )


def _refuse_comment_reactions(names: Sequence[str]) -> None:
    for name in names:
        if plain_name(name) in ("commentid", "replyid"):
            column = shlex.quote(shown(name))
            raise ValueError(
                f"{column} may name what a row reacts to; if every row is for a comment, give "
                f"--rename {column}=post_id, if none is, --ignore {column}, and else split the file"
            )


def _given_field(kind: Kind, names: Sequence[str], columns: dict[str, int]) -> str:
    lacks_target = kind.is_pair and "target_id" not in columns and not names_feeds(columns)
    field = "target_id" if lacks_target else kind.owner
    if field in columns:
        name = shown(names[columns[field]]) or f"column {columns[field] + 1}"
        raise ValueError(f"--user is for a file that does not say whose it is, and {name} does")
    return field


def _refuse_requests(names: Sequence[str]) -> None:
    for name in map(shown, names):
        if plain_name(name).startswith(("requester", "requestor")):
            raise ValueError(
                f"{name} suggests requests to follow, and no column says which were approved; add "
                f"a status column, or if all were, give --rename {shlex.quote(name)}=follower"
            )


def _adds_nothing(kind: Kind, name: str, read: str, columns: dict[str, int]) -> bool:
    """Whether a column only adds detail to one that is read, as `deleted_by` does to `deleted_at`.

    `read` holds the names of the state columns that are read.
    """
    plain = plain_name(name)
    if kind.fields.get(plain) in columns and plain != "statusid":
        return True
    if plain == "requestedat":
        return any(word in read for word in ("accept", "approv", "stat", "pending"))
    return plain.removesuffix("id").endswith(("by", "reason")) and plain[:5] in read


def _not_understood(kind: Kind, name: str) -> str:
    value = shlex.quote(f"{name}:CELL=MEANING")
    return (
        f"the column {name} may bear on who sees a {kind.noun} or on whether it counts, and is "
        f"not understood; say what its cells mean with --value {value}, or give "
        f"--ignore {shlex.quote(name)} if it bears on neither"
    )
