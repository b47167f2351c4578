"""The records that are imported and exported. Times are in microseconds since 1970.

A `user_id` or a `target_id` may be the ID of a feed's account.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fanfold_server.infra.errors import CallError
from fanfold_server.media.model import Attachment
from fanfold_server.posts.model import EVERYONE, Audience, Content, Draft, Readers


def portable(attachment: Attachment) -> Attachment:
    """Turns an upload into a plain URL, which is all that another installation can use."""
    return attachment._replace(upload_id="", state="", failure="")


class UserRecord(NamedTuple):
    user_id: str
    private: bool | None
    deleted: bool
    in_doubt: bool = False
    payload: bytes | None = None
    # It stands for a refused record that makes its account private, so it never counts as loaded.
    is_refused: bool = False


class FollowRecord(NamedTuple):
    user_id: str
    target_id: str
    microseconds: int | None = None
    affinity: float | None = None
    close_friend: bool | None = None
    earned_affinity: float = 0
    requested: bool = False
    hide_reposts: bool | None = None


class HideRecord(NamedTuple):
    user_id: str
    target_id: str
    microseconds: int | None
    ends: int | None = None


class KeywordRecord(NamedTuple):
    user_id: str
    keyword: str
    microseconds: int | None
    ends: int | None


class FeedRecord(NamedTuple):
    account_id: str
    microseconds: int | None
    # A topic has none of the rest. A feed whose create has not come has no owner and no kind.
    owner_id: str = ""
    kind: str | None = None
    private: bool = True
    # None leaves a value as it is.
    post_policy: str | None = None
    payload: bytes | None = None
    deleted: bool = False


class ItemRecord(NamedTuple):
    account_id: str
    # One of the two is empty.
    post_id: str
    author_id: str
    microseconds: int | None
    sequence: int | None


class PostRecord(NamedTuple):
    draft: Draft
    edit_microseconds: int | None
    deleted: bool
    sequence: int | None
    restorable: bool
    # A deleted repost and a deleted quote both lack content, so this tells them apart. Replies to a
    # quote are its own, and not the original's.
    is_repost: bool
    # The post's row could not be read, so this record creates nothing. Its draft has no time, and
    # no author unless it deletes or hides the stored post.
    in_doubt: bool = False
    author_only: bool = False
    # Whom the draft is for, once its groups have been looked up.
    readers: Readers = EVERYONE
    # It is in doubt because its record was refused, so it never counts as loaded.
    is_refused: bool = False

    @classmethod
    def refused(cls, draft: Draft, deleted: bool = False) -> "PostRecord":
        """Stands for a refused record that may not be public, so that its replies stay hidden."""
        draft = draft._replace(content=Content(), feed_ids=())
        return cls(draft, None, deleted, None, False, False, in_doubt=True, is_refused=True)

    @property
    def audience(self) -> int:
        return self.draft.audience or self.readers.audience

    @property
    def is_public(self) -> bool:
        return self.audience == Audience.PUBLIC


class ReactionRecord(NamedTuple):
    user_id: str
    post_id: str
    kind: str
    microseconds: int | None


class FeaturesRecord(NamedTuple):
    # One of the two is empty.
    user_id: str
    post_id: str
    features: Mapping[str, float]


class SeenPostRecord(NamedTuple):
    user_id: str
    post_id: str
    repost_post_id: str
    microseconds: int
    dwell_ms: int
    # A serialised RankingFeatures.
    features: bytes


class VersionRecord(NamedTuple):
    user_id: str
    kind: str
    target_id: str
    post_id: str
    # It has either (version, action, value) steps and a state, or the time of an unversioned write.
    steps: Sequence[tuple[int, str, float | None]]
    state: str
    write_microseconds: int | None
    keyword_digest: int = 0


class ImportOptions(NamedTuple):
    import_id: str = ""
    overwrite: bool = False
    allow_missing_parents: bool = False


class Refusal(NamedTuple):
    reason: str
    message: str


@dataclass
class Tally:
    """What became of a batch. The rest of its records were duplicates."""

    loaded: int = 0
    # By the record's index.
    refused: dict[int, Refusal] = field(default_factory=dict)
    # Of those loaded, the posts that name a missing post.
    missing_parents: int = 0

    def refuse(self, index: int, error: CallError) -> None:
        self.refused[index] = Refusal(error.reason, str(error))


class BatchKey(NamedTuple):
    """Names a batch of an import that can resume."""

    import_id: str
    digest: bytes
