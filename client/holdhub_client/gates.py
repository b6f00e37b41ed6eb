"""What the framework adapters share: which tools need a person, and what a model is told."""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Unpack

from holdhub_client import errors, exact_json
from holdhub_client.arguments import shown
from holdhub_client.records import Grant, Request, Terms
from holdhub_client.templates import fill_title

# These end one call, and the model can go on without it. Any other error ends the run.
TOLD_TO_THE_MODEL = (errors.NotApproved, errors.AlreadyRedeemed)


class Gate:
    """How approval is requested for one tool. `title` may name arguments, as in "Refund {order}?"."""

    def __init__(
        self, title: str | None = None, *, hide: Collection[str] = (), **terms: Unpack[Terms]
    ) -> None:
        self.title = title
        self.hide = {hide} if isinstance(hide, str) else set(hide)
        self.terms = terms

    def request(self, tool: str, arguments: Mapping[str, object], *, session: str, call: object) -> Request:
        """`call` is the framework's durable name for this one call within the session: any JSON value."""
        visible = shown(arguments, self.hide)
        title = fill_title(self.title, arguments, self.hide) if self.title else f"Run {tool}?"
        return Request.approval(
            title, tool=tool, arguments=visible, session=session, key=durable_key(session, call), **self.terms
        )


def durable_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def for_the_model(error: errors.HubError) -> str:
    """The text that the model gets as the result of a tool that did not run."""
    if isinstance(error, errors.AlreadyRedeemed):
        return "This call was started before, and was not run again. Check its effect before repeating it."
    full_stop = "." if str(error)[-1:].isalnum() else ""
    return f"The tool did not run. {error}{full_stop} {_advice(error)}"


def _advice(error: errors.HubError) -> str:
    """The policy's own reason may invite another call, which the last sentence must not then forbid."""
    if isinstance(error, errors.Denied) and error.item.automatic:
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
