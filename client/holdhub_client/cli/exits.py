"""How the command ends when it does not succeed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from enum import IntEnum

from holdhub_client import Item, errors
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


class _WithFindings(errors.HubError):
    """`findings` go into the error's JSON."""

    def __init__(self, message: str, findings: Mapping[str, object]) -> None:
        super().__init__(message)
        self.findings = findings


class BadPolicy(_WithFindings):
    """A policy's file did not pass."""


class RanBefore(_WithFindings):
    """An earlier `hold run` with this key spent the approval."""

    def __init__(self, earlier: Item) -> None:
        result = earlier.result
        self.succeeded = result is not None and result.succeeded
        if result is None:
            how = "has not reported a result. It is still running, or was killed."
        else:
            how = f"{'succeeded' if result.succeeded else 'failed'}. {result.text or ''}".strip()
        super().__init__(
            f"The command did not run again. An earlier run with this --key {how} See {earlier.url}",
            {"itemId": earlier.id, "result": result and asdict(result)},
        )


# The API's fields, as the command line has them. Any other is shown as it is.
_GIVEN_AS = {
    "approvalsRequired": "--approvals",
    "arguments": "the command, its directory or a --fact",
    "body": "--body",
    "escalation": "--escalate",
    "expiresInSeconds": "--expires-in",
    "options": "--choice",
    "priority": "--priority",
    "requestedBy": "--requested-by",
    "roles": "--role",
    "schema": "--schema",
    "session": "--session",
    "title": "the title",
}


class KeyReused(_WithFindings):
    """The hub's refusal of a key that came with other content. `changes` are those to the arguments."""

    def __init__(self, conflict: errors.Conflict, changes: Sequence[str] = ()) -> None:
        given_as = _GIVEN_AS | ({"arguments": f"what would run ({'; '.join(changes)})"} if changes else {})
        details = conflict.details
        named = [given_as.get(field, field) for field in details["fields"]]
        if possible := [given_as.get(field, field) for field in details.get("possibleFields", ())]:
            named.append(f"at least one of {', '.join(possible)}")
        differs = f" It differs in {' and '.join(named)}." if named else ""
        super().__init__(
            f"This --key was used for another request.{differs} Give the same as before, or use a new key.",
            {name: details[name] for name in ("fields", "possibleFields", "itemId") if name in details},
        )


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
    RanBefore: Exit.ALREADY_DONE,
    errors.AlreadyAnswered: Exit.ALREADY_DONE,
    BadPolicy: Exit.BAD_POLICY,
    errors.HubError: Exit.REFUSED,
}


def explain(error: errors.HubError) -> Exit:
    """Say what went wrong, and return the status for it."""
    if isinstance(error, errors.Conflict) and "fields" in error.details:
        error = KeyReused(error)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    output.note(str(error))
    if output.wants_json():
        facts: dict[str, object] = {"code": status.name.lower(), "message": str(error)}
        if isinstance(error, errors.NotApproved):
            facts |= {"itemId": error.item.id, "by": error.by, "reason": error.reason}
        elif isinstance(error, errors.TimedOut):
            facts["itemId"] = error.item_id
        elif isinstance(error, _WithFindings):
            facts |= error.findings
        output.result({"error": facts})
    return status
