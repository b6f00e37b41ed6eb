"""How the command ends when it does not succeed."""

from collections.abc import Mapping
from enum import IntEnum

from holdhub_client import errors
from holdhub_client.cli import output


class Exit(IntEnum):
    """Ours start at 200, above the statuses of most commands and above those used for signals."""

    CANNOT_START = 126
    NO_SUCH_COMMAND = 127
    INTERRUPTED = 130
    USAGE = 200
    DENIED = 201
    TIMED_OUT = 202
    EXPIRED = 203
    CAPPED = 204
    STOPPED = 205
    UNREACHABLE = 206
    NOT_SET_UP = 207
    ALREADY_DONE = 208
    REFUSED = 209
    BAD_POLICY = 210


class BadPolicy(errors.HubError):
    """A policy's file did not pass. `findings` go into the error's JSON."""

    def __init__(self, message: str, findings: Mapping[str, object]) -> None:
        super().__init__(message)
        self.findings = findings


# The first match is used.
_STATUSES: dict[type[errors.HubError], Exit] = {
    errors.Expired: Exit.EXPIRED,
    errors.NotApproved: Exit.DENIED,
    errors.TimedOut: Exit.TIMED_OUT,
    errors.RateLimited: Exit.CAPPED,
    errors.Stopped: Exit.STOPPED,
    errors.Unreachable: Exit.UNREACHABLE,
    errors.NotConfigured: Exit.NOT_SET_UP,
    errors.Unauthenticated: Exit.NOT_SET_UP,
    errors.AlreadyRedeemed: Exit.ALREADY_DONE,
    errors.AlreadyAnswered: Exit.ALREADY_DONE,
    BadPolicy: Exit.BAD_POLICY,
    errors.HubError: Exit.REFUSED,
}


def explain(error: errors.HubError) -> Exit:
    """Say what went wrong, and return the status for it."""
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    output.note(str(error))
    if output.wants_json():
        facts: dict[str, object] = {"code": status.name.lower(), "message": str(error)}
        if isinstance(error, errors.NotApproved):
            facts |= {"itemId": error.item.id, "by": error.by, "reason": error.reason}
        elif isinstance(error, errors.TimedOut):
            facts["itemId"] = error.item_id
        elif isinstance(error, BadPolicy):
            facts |= error.findings
        output.result({"error": facts})
    return status
