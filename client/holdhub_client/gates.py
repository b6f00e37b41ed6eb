"""What the framework adapters share: which tools need a person, and what a model is told."""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any, Unpack

from holdhub_client import errors, exact_json
from holdhub_client.arguments import BadValue, among, shown
from holdhub_client.records import Grant, Request, Terms
from holdhub_client.templates import fill_title

# These end one call, and the model can go on without it. Any other error ends the run.
TOLD_TO_THE_MODEL = (errors.NotApproved, errors.AlreadyRedeemed, BadValue)

HALF_A_PAIR = "An argument holds half of a surrogate pair. Send valid Unicode."

_MOST_ARGUMENT_MEGABYTES = 2  # The hub's limit.


class Gate:
    """How approval is requested for one tool. `title` may name arguments, as in "Refund {order}?"."""

    def __init__(
        self, title: str | None = None, *, hide: Collection[str] = (), **terms: Unpack[Terms]
    ) -> None:
        self.title = title
        self.hide = {hide} if isinstance(hide, str) else set(hide)
        self.terms = terms

    def request(self, tool: str, arguments: Mapping[str, object], *, session: str, call: object) -> Request:
        """`call` is the framework's durable name for this one call within the session: any JSON value.

        Arguments that the hub would refuse raise `BadValue`, so that the model can be told.
        """
        visible = shown(arguments, self.hide)
        _check_storable(visible)
        title = fill_title(self.title or "", arguments, self.hide) or f"Run {tool}?"
        return Request.approval(
            title, tool=tool, arguments=visible, session=session, key=durable_key(session, call), **self.terms
        )

    def check_hidden(self, tool: str, parameters: Collection[str] | None) -> None:
        """A misspelt name would send the secret that it was meant to hide. None stands for any names."""
        if parameters is not None and (
            unknown := [name for name in self.hide if not among(name, parameters)]
        ):
            raise ValueError(f"hide names {min(unknown)!r}, which is not an argument of {tool}.")


def parameter_names(schema: Mapping[str, Any]) -> Collection[str] | None:
    """The names in a tool's JSON Schema, or None if it takes others too."""
    more = ("additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf")
    if any(schema.get(keyword, False) is not False for keyword in more):
        return None
    names = list(schema.get("properties") or ())
    return names if names or "additionalProperties" in schema else None


def _check_storable(arguments: Mapping[str, object]) -> None:
    """The hub's own refusal would fail a whole parked turn, and would not say whose mistake it is."""
    try:
        size = len(json.dumps(arguments, ensure_ascii=False, separators=(",", ":")).encode())
    except UnicodeEncodeError:
        raise BadValue(HALF_A_PAIR) from None
    if size > _MOST_ARGUMENT_MEGABYTES * 2**20:
        raise BadValue(f"The arguments are over {_MOST_ARGUMENT_MEGABYTES} MB. Send less in one call.")


def durable_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def for_the_model(error: errors.HubError) -> str:
    """The text that the model gets as the result of a tool that did not run."""
    if isinstance(error, errors.AlreadyRedeemed):
        return "This call was started before, and was not run again. Check its effect before repeating it."
    if isinstance(error, BadValue):  # Its text may quote a name that is not valid Unicode.
        return f"The tool did not run. {error}".encode(errors="replace").decode()
    full_stop = "." if str(error)[-1:].isalnum() else ""
    return f"The tool did not run. {error}{full_stop} {_advice(error)}"


def _advice(error: errors.HubError) -> str:
    """The policy's own reason may invite another call, which the last sentence must not then forbid."""
    is_refused = isinstance(error, errors.InvalidInput | errors.TooLarge)
    if is_refused or (isinstance(error, errors.Denied) and error.item.automatic):
        exception = "If that names a mistake in the arguments, correct it and call again."
    elif isinstance(error, errors.Revoked) and error.item.revoked_by_policy:
        exception = "If that says to ask again, call again."
    else:
        return "Do not repeat the call unless a person asks for it."
    return f"{exception} Otherwise do not repeat the call unless a person asks for it."


def edit_note(grant: Grant) -> str:
    """A note that tells the model how a person edited its call. Empty if nobody did."""
    if not grant.edited:
        return ""
    changes = "; ".join(exact_json.changes(grant.item.arguments, grant.arguments))
    note = f"{grant.by} edited the arguments before approving, and the tool ran with the edit: {changes}."
    return f"{note} They said: {grant.text}" if grant.text else note
