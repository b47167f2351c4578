"""The records that are imported and exported. Times are in microseconds since 1970."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fanfold_server.errors import CallError
from fanfold_server.model import Draft


class UserRecord(NamedTuple):
    user_id: str
    private: bool | None
    deleted: bool


class FollowRecord(NamedTuple):
    user_id: str
    target_id: str
    microseconds: int | None = None
    affinity: float | None = None
    close_friend: bool | None = None
    earned_affinity: float = 0
    requested: bool = False


class HideRecord(NamedTuple):
    user_id: str
    target_id: str
    microseconds: int | None


class PostRecord(NamedTuple):
    draft: Draft
    edit_microseconds: int | None
    deleted: bool
    sequence: int | None


class ReactionRecord(NamedTuple):
    user_id: str
    post_id: str
    kind: str
    microseconds: int | None


class Refusal(NamedTuple):
    reason: str
    message: str


@dataclass
class Tally:
    """What became of a batch. The rest of its records were duplicates."""

    loaded: int = 0
    # By the record's index.
    refused: dict[int, Refusal] = field(default_factory=dict)

    def refuse(self, index: int, error: CallError) -> None:
        self.refused[index] = Refusal(error.reason, str(error))


class BatchKey(NamedTuple):
    """Names a batch of an import that can resume."""

    import_id: str
    digest: bytes
