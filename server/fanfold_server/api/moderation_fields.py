"""Checks a moderator's decision, in a request or in an imported record."""

from fanfold.v1.admin_pb2 import ImportedModeration
from fanfold.v1.feed_pb2 import ModerateRequest
from fanfold_server.api import validate
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.limits import storable
from fanfold_server.moderation.model import MAX_REASON_BYTES, Decision, Kind, State

_STATES = {int(state): state for state in State}


def decision(given: ModerateRequest | ImportedModeration) -> Decision:
    if bool(given.user_id) == bool(given.post_id):
        raise InvalidArgument("user_id", "or post_id is required, but not both")
    kind = Kind.USER if given.user_id else Kind.POST
    subject = validate.required_id(f"{kind}_id", given.user_id or given.post_id)
    if not given.state:
        raise InvalidArgument("state", "is required")
    state, ends = validate.known("state", given.state, _STATES), validate.expire_ms(given)
    if ends and state is State.VISIBLE:
        raise InvalidArgument("expire_time", "is for a state that hides, and not for VISIBLE")
    reason = storable("reason", given.reason, MAX_REASON_BYTES)
    return Decision(kind, subject, state, reason, ends or None)
