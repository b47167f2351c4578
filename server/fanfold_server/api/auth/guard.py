"""Checks each call of one RPC against that RPC's entry in the access table."""

from typing import Any

from fanfold_server.api.auth.access import ACCESS, Scope
from fanfold_server.api.auth.callers import Callers
from fanfold_server.api.auth.user_tokens import EndUser
from fanfold_server.api.call import Call
from fanfold_server.infra.errors import PermissionDenied

# An end user, or the scopes of an API key.
Caller = EndUser | frozenset[Scope]


class Guard:
    """Checks the credential before the request, so a stranger's request is never parsed."""

    def __init__(self, method_name: str, callers: Callers | None) -> None:
        self._access = ACCESS.get(method_name)
        self._callers = callers

    def admit(self, call: Call) -> Caller | None:
        """Checks the credential. Returns the caller if `check_request` must look further."""
        access = self._access
        if access is None:
            raise PermissionDenied("METHOD_CLOSED", "no access is declared for this method")
        if self._callers is None or access.public:
            return None
        caller = self._callers.identify(call.invocation_metadata() or ())
        if isinstance(caller, EndUser):
            if access.actors is None:
                raise PermissionDenied("SCOPE_MISSING", "an end user cannot call this method")
            return caller
        if access.scopes.isdisjoint(caller):
            needed = " or ".join(sorted(access.scopes))
            raise PermissionDenied("SCOPE_MISSING", f"this method needs a key with {needed} scope")
        return caller if access.needs_admin and Scope.ADMIN not in caller else None

    def check_request(self, caller: Caller, request: Any) -> None:
        if isinstance(caller, EndUser):
            self._check_actors(caller, request)
        elif self._access and self._access.needs_admin and self._access.needs_admin(request):
            raise PermissionDenied("SCOPE_MISSING", "moderating needs a key with admin scope")

    def _check_actors(self, user: EndUser, request: Any) -> None:
        """Checks that the request acts only as this end user, and fills in an empty `viewer_id`."""
        access = self._access
        if access and access.has_viewer and not request.viewer_id:
            request.viewer_id = user.user_id
        if not (access and access.actors) or any(
            actor != user.user_id for actor in access.actors(request)
        ):
            raise PermissionDenied("SUBJECT_MISMATCH", "a JWT can act only as its own subject")
        if access.app_only_field and (field := access.app_only_field(request)):
            raise PermissionDenied("SCOPE_MISSING", f"an end user cannot set {field}")
