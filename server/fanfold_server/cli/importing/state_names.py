"""Tells from a column's name whether it affects who sees a row, or whether the row counts."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from fanfold_server.cli.importing.kinds import (
    BLOCKS,
    FEED_ITEMS,
    FEEDS,
    FOLLOWS,
    MEMBERSHIPS,
    MODERATIONS,
    MUTED_KEYWORDS,
    MUTES,
    POSTS,
    REACTIONS,
    REPLY_HIDES,
    USERS,
    Kind,
)
from fanfold_server.cli.importing.meanings import Meaning
from fanfold_server.cli.importing.names import LONGEST_NAME, plain_name, plain_names, words_of


class Form(Enum):
    # True or false, or a date that stands for true.
    FLAG = auto()
    # When it happened, and empty if it has not.
    DATE = auto()
    # When it will happen, and empty if it never will.
    DEADLINE = auto()
    # A word such as "pending".
    STATUS = auto()
    # A number, of which only a positive one counts.
    WEIGHT = auto()
    # Its name suggests that it matters, but not how.
    UNKNOWN = auto()
    # Its name suggests nothing, so it matters only if a cell holds one of ALARMING_WORDS.
    OTHER = auto()
    # It is about something else, whatever it holds.
    UNRELATED = auto()


# Compared by identity, so that it keys a cache quickly.
@dataclass(frozen=True, eq=False)
class State:
    form: Form
    # What a true cell means. A date counts as true once it has passed.
    yes: Meaning = Meaning.UNKNOWN
    no: Meaning = Meaning.UNKNOWN
    # It is about a part of the row, or about another record, as `author.deleted` is.
    is_indirect: bool = False


FLAGS = {
    (Meaning.PRIVATE, Meaning.PUBLIC): "private protected",
    (Meaning.FOLLOWERS, Meaning.LIVE): "followers_only",
    (Meaning.PRIVATE, Meaning.LIVE): "unlisted friends_only members_only direct secret restricted",
    (Meaning.PUBLIC, Meaning.PRIVATE): "public",
    (Meaning.PENDING, Meaning.LIVE): "pending requested draft",
    (Meaning.LIVE, Meaning.PENDING): "approved accepted confirmed published",
    (Meaning.DELETED, Meaning.NOT_DELETED): "deleted soft_deleted",
    (Meaning.LIVE, Meaning.ENDED): "active enabled",
    (Meaning.ENDED, Meaning.LIVE): "inactive removed discarded trashed rejected declined revoked "
    "cancelled canceled expired ended unfollowed unblocked unmuted unliked",
    (Meaning.LIVE, Meaning.HIDDEN): "visible",
    (Meaning.HIDDEN, Meaning.LIVE): "hidden suspended banned blocked muted disabled deactivated "
    "archived spam flagged silenced shadowbanned",
}
STATUSES = "status state visibility privacy audience scope approval moderation"
_FOLLOW_WORDS = plain_names("follow follows following followed follower friend friends mutual")
# What a kind's own rows are called, in a flag's name or in a status.
OWN_WORDS = {
    USERS: frozenset[str](),
    FOLLOWS: _FOLLOW_WORDS,
    MEMBERSHIPS: _FOLLOW_WORDS,
    BLOCKS: plain_names("block blocks blocking blocked"),
    MUTES: plain_names("mute mutes muting muted"),
    MUTED_KEYWORDS: plain_names("mute mutes muting muted"),
    FEEDS: frozenset[str](),
    FEED_ITEMS: plain_names("saved bookmarked pinned"),
    MODERATIONS: frozenset[str](),
    REPLY_HIDES: frozenset[str](),
    POSTS: frozenset[str](),
    REACTIONS: plain_names("like liked"),
}

_FLAGS = {word: meanings for meanings, words in FLAGS.items() for word in plain_names(words)}
# With these words a date is no state: `last_active_at` does not say that a user is active.
_NEVER_DATED = plain_names("active enabled visible public pending requested draft")
_FOLLOW_SUBJECTS = "follow(?:request)?|request|relation(?:ship)?|friendship|subscription"
_SUBJECTS = {
    USERS: "user|account|profile",
    FOLLOWS: _FOLLOW_SUBJECTS,
    MEMBERSHIPS: f"{_FOLLOW_SUBJECTS}|member(?:ship)?",
    BLOCKS: "block",
    MUTES: "mute",
    MUTED_KEYWORDS: "mute|keyword",
    FEEDS: "feed|group|community|list|collection",
    FEED_ITEMS: "item|bookmark",
    MODERATIONS: "ban|suspension",
    REPLY_HIDES: "hide",
    POSTS: "post|tweet|toot",
    REACTIONS: "like|reaction",
}
_CONTAINERS = "settings|preferences|prefs|options|flags|meta|metadata|attributes|privacy|moderation"
_WHEN = "at|on|date|time|timestamp|datetime|utc|ts"
_STATUS = re.compile(
    rf"(?:(?:approval|moderation|review|publish|publication|publishing)(?=stat))?"
    rf"(?:{'|'.join(STATUSES.split())})(?:status|type|level|value|name|key|code|settings?)?"
)
_EXPIRY = re.compile(rf"(?:expires?|expiry|expiration|ends)(?:{_WHEN})*|valid(?:to|until)")
_SCHEDULE = re.compile(rf"scheduled(?:for|{_WHEN})+|publish(?:{_WHEN})+")
_RELATIONS = plain_names("type kind relation relationship relationship_type edge_type action event")
_WEIGHTS = plain_names("weight sign vote value")
_SUSPECT_PARTS = re.compile(
    "priv(?!ileg)|viewer|viewable|can(?:see|view|read)|"
    "visib|audience|approv|delet|draft|publish|public|hidden|protect|pending|accept|"
    "confirm|reject|declin|remov|suspen|banned|block|disabl|activ(?:e|at)|archiv|trash|discard|"
    "moderat(?!or)|spam|flagged|restrict|secret|permission|expir|schedul|unlist|recipient|"
    "tombston|erase|purge|destroy|revok|cancel|unfollow|unlike|dislike|downvote|silenc|shadow|"
    "quarantin|embargo|paywall|take[n]?down|status(?!es)|sharedwith|whocan|sichtbar|"
    "restored|recovered|reinstat|^isopen$"
)
_SUSPECT_WORDS = plain_names(
    "state scope access acl ban hide lock locked mute muted enabled only del closed request "
    "requested reviewed circle direct dm live valid frozen gone ignored denied withdrawn"
)
_SUSPECT_IN_POSTS = plain_names(
    "to cc bto bcc to_user_id receiver receiver_id password chat_id room_id close_friend "
    "close_friends friends mutuals subscribers supporters patrons exclusive premium paid"
)
_SUSPECT_NAMES = {
    # If a post's group is not read, the post may be public. If its lifetime is not, it stays.
    POSTS: re.compile(
        r"(?:target|parent|to|meta|context)?(?:groups?|community|communities)"
        r"(?:ids?|uuids?|slugs?|names?)?"
        rf"|(?:is)?(?:story|temporary)|until|end(?:{_WHEN})+|(?:show|keep|available)until"
        r"|ttl.*|.*(?:timetolive|lifetime|lifespan|ephemeral|disappear|vanish|selfdestruct).*"
    ),
    # Someone who was invited to a group may not have joined it.
    MEMBERSHIPS: re.compile(rf"(?:is|was)?invit(?:ed?|ation)(?:{_WHEN})*"),
}
_UNRELATED_WORDS = plain_names(
    "count counts metrics email phone key token hash url uri terms tos consent cookies newsletter "
    "marketing notifications notification notify 2fa mfa otp totp factor last marital online "
    "emoji comments replies ping"
)
_UNRELATED = re.compile(
    r"publicid|privacypolicy.*|status(?:message|text)|publisher.*|.*(?:replyto|quote).*status.*"
)
_FREE_TEXT = plain_names(
    "name username nickname handle slug title bio description about summary location city text"
)


def state_of(kind: Kind, name: str) -> State:
    """`name` is a path, such as `settings.private`, for a nested field."""
    return _state_of(kind, name[-LONGEST_NAME:])


@lru_cache(maxsize=4096)
def _state_of(kind: Kind, name: str) -> State:
    plain, words = plain_name(name), words_of(name)
    if state := _understood(kind, plain):
        return state
    if _UNRELATED.fullmatch(plain) or not _UNRELATED_WORDS.isdisjoint(words):
        return State(Form.UNRELATED)
    owner = re.match(r".*\.|(?i:author|owner|user|account|target|followe[er])", name)
    if owner and (state := _understood(kind, plain_name(name[owner.end() :]), anywhere=False)):
        return State(state.form, state.yes, state.no, is_indirect=True)
    if (
        _SUSPECT_PARTS.search(plain)
        or not _SUSPECT_WORDS.isdisjoint(words)
        or (kind is POSTS and re.sub("^(?:post)?(?:is|for)?", "", plain) in _SUSPECT_IN_POSTS)
        or (kind in _SUSPECT_NAMES and _SUSPECT_NAMES[kind].fullmatch(plain))
    ):
        # An empty `approved_by` may mean that nobody has approved.
        waits = re.search("approv|accept|confirm|publish", plain)
        return State(Form.UNKNOWN, no=Meaning.UNKNOWN if waits else Meaning.LIVE)
    return State(Form.UNRELATED if words and words[-1] in _FREE_TEXT else Form.OTHER)


def _understood(kind: Kind, plain: str, *, anywhere: bool = True) -> State | None:
    subject = _SUBJECTS[kind]
    names = [plain]
    while container := re.match(rf"(?:{_CONTAINERS})(?=.)", names[-1]):
        names.append(names[-1][container.end() :])
    for name in names:
        for bare in dict.fromkeys([name, re.sub(rf"^(?:is)?(?:{subject})|{subject}$", "", name)]):
            if state := _bare(kind, bare, anywhere=anywhere):
                # A column such as `profile_deleted` is about a part of the record, and must not
                # delete it.
                is_part = name != plain or plain.startswith("profile")
                is_indirect = is_part and state.yes is Meaning.DELETED
                return State(state.form, state.yes, state.no, is_indirect)
    return None


def _bare(kind: Kind, name: str, *, anywhere: bool) -> State | None:
    if _STATUS.fullmatch(name):
        return State(Form.STATUS, no=Meaning.LIVE if "moderation" in name else Meaning.UNKNOWN)
    if anywhere and kind.is_pair and name in _RELATIONS:
        return State(Form.STATUS)
    if anywhere and (kind.is_pair or kind is REACTIONS) and name in _WEIGHTS:
        return State(Form.WEIGHT, no=Meaning.LIVE)
    if anywhere and kind is REACTIONS and name in ("score", "direction"):
        return State(Form.WEIGHT, no=Meaning.LIVE)
    if _EXPIRY.fullmatch(name):
        return State(Form.DEADLINE, Meaning.ENDED, Meaning.EXPIRING)
    if kind in (MUTES, MUTED_KEYWORDS) and name in ("until", "muteduntil"):
        return State(Form.DEADLINE, Meaning.ENDED, Meaning.EXPIRING)
    if kind is MEMBERSHIPS and name == "ismember":
        return State(Form.FLAG, Meaning.LIVE, Meaning.ENDED)
    if kind is MEMBERSHIPS and re.fullmatch("(?:is|has)?joined", name):
        return State(Form.FLAG, Meaning.LIVE, Meaning.PENDING)
    if kind is MEMBERSHIPS and re.fullmatch("(?:is|has|was)?(?:left|kicked)", name):
        return State(Form.FLAG, Meaning.ENDED, Meaning.LIVE)
    if kind is MEMBERSHIPS and re.fullmatch(rf"(?:left|leave|kicked)(?:{_WHEN})+", name):
        return State(Form.DATE, Meaning.ENDED, Meaning.LIVE)
    if kind is POSTS and _SCHEDULE.fullmatch(name):
        return State(Form.DEADLINE, Meaning.LIVE, Meaning.PENDING)
    flag = re.fullmatch(rf"(?:is|was)?(date)?(.+?)(?:flag|((?:{_WHEN})+))?", name)
    if not flag:
        return None
    word, is_dated = flag[2], bool(flag[1] or flag[3])
    if word in OWN_WORDS[kind]:
        is_flag = not is_dated and word.endswith(("ed", "ing", "like"))
        return State(Form.FLAG, Meaning.LIVE, Meaning.ENDED) if is_flag else State(Form.UNRELATED)
    if kind is USERS and word == "locked" and not is_dated:
        word = "private"
    if word not in _FLAGS or (is_dated and word in _NEVER_DATED):
        return None
    return State(Form.DATE if is_dated else Form.FLAG, *_FLAGS[word])
