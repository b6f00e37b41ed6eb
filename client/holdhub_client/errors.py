"""The errors that a call can raise. None of them is permission to run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from holdhub_client.records import Item


class HubError(Exception):
    """The root of this package's errors. After any of them, do not run the action."""


class NotConfigured(HubError):
    """The hub's address or the token is missing or malformed."""


class BadArguments(HubError):
    """An argument cannot be shown to a person exactly."""


class Unreachable(HubError):
    """The hub gave no usable response, although the call was retried."""


class TimedOut(HubError):
    """The caller's time ran out. An item stays open, and the same `key` finds it again."""

    def __init__(self, message: str, item_id: str | None = None) -> None:
        super().__init__(message)
        self.item_id = item_id


class NotApproved(HubError):
    """The item ended without an approval or a reply. `reason` is what `by` wrote."""

    verb: ClassVar[str] = "did not approve"

    def __init__(self, item: "Item", by: str, reason: str | None) -> None:
        super().__init__(self._what_happened(item, by) + (f": {reason}" if reason else "."))
        self.item = item
        self.by = by
        self.reason = reason

    def _what_happened(self, item: "Item", by: str) -> str:
        return f"{by} {self.verb} the request"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.item, self.by, self.reason)


class Denied(NotApproved):
    """A person said no, or a rule did. For a rule, `by` is the hub and `item.rule` names it."""

    verb = "denied"

    def _what_happened(self, item: "Item", by: str) -> str:
        if item.automatic:
            return f"The request was denied by {item.decided_by}"
        return super()._what_happened(item, by)


class Dismissed(NotApproved):
    verb = "dismissed"


class Expired(NotApproved):
    verb = "got no answer in time, and closed"


class Revoked(NotApproved):
    verb = "took back the approval of"


class Abandoned(NotApproved):
    """An earlier call with this key stopped waiting for good. `by` is "its agent"."""

    def _what_happened(self, item: "Item", by: str) -> str:
        return f"The request was abandoned by {by}, and can no longer be answered. A new key asks again"


class Refusal(HubError):
    """The hub refused. A code that is newer than this client is raised as this class itself."""

    code = ""

    def __init__(self, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.details = dict(details or {})
        self.code = self.details.get("code", self.code)


class Unauthenticated(Refusal):
    code = "unauthenticated"


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    code = "not_found"


class InvalidInput(Refusal):
    code = "invalid_input"


class Conflict(Refusal):
    code = "conflict"


class AlreadyAnswered(Refusal):
    code = "already_answered"


class AlreadyRedeemed(Refusal):
    """An earlier execution spent this approval, so the action has run, or was started."""

    code = "already_redeemed"


class Suspended(Refusal):
    code = "suspended"


class Stopped(Refusal):
    code = "stopped"


class RateLimited(Refusal):
    """A cap is full. Only a person can free a slot, so do not retry."""

    code = "rate_limited"


class TooManyRequests(Refusal):
    """For an approval: the policy denies this call, and has denied too many of the agent's in a minute."""

    code = "too_many_requests"

    @property
    def retry_after(self) -> float:
        """Seconds to wait before trying again."""
        seconds = self.details.get("retryAfter")
        return seconds if isinstance(seconds, int | float) and seconds > 0 else 1


class TooLarge(Refusal):
    code = "too_large"


class Unavailable(Refusal, Unreachable):
    code = "unavailable"


class Internal(Refusal):
    code = "internal"


_BY_CODE = {refusal.code: refusal for refusal in Refusal.__subclasses__()}


def refusal(error: Mapping[str, Any]) -> Refusal:
    """The exception for one of a GraphQL result's errors."""
    details = error.get("extensions") or {}
    return _BY_CODE.get(details.get("code", ""), Refusal)(str(error.get("message")), details)
