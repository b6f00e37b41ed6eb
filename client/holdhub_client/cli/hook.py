"""Claude Code's PreToolUse hook.

A hook that crashes or overruns lets the call through to Claude Code's usual permissions. So the work is done
in a thread, and the main thread only waits for whichever comes first: its decision, a signal or the deadline.
"""

import json
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

import click

from holdhub_client.arguments import revived
from holdhub_client.cli.output import inert
from holdhub_client.errors import BadArguments, HubError
from holdhub_client.gates import durable_key, edit_note, for_the_model
from holdhub_client.hubs import Hub
from holdhub_client.records import Grant

_BLOCK = 2  # The one exit status with which Claude Code blocks the call, whatever was printed.
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_LONGEST_MARGIN = 5
_TITLE_CHARACTERS = 200


class _Hook(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _deny(HubError(f"The hook is set up wrongly: {error.format_message()}"))


@click.command(cls=_Hook)
@click.option("--role", "roles", multiple=True, help="Who is asked. Repeat it for several roles.")
@click.option(
    "--timeout",
    type=click.IntRange(min=5),
    default=600,
    show_default=True,
    help="The hook's timeout in Claude Code's settings, in seconds. The request expires just before it.",
)
@click.option("--editable", is_flag=True, help="Let the approver change the tool's input.")
def hook(roles: Sequence[str], timeout: int, editable: bool) -> None:
    """Ask a person to approve Claude Code's tool calls, as a PreToolUse hook."""
    margin = min(timeout / 5, _LONGEST_MARGIN)
    # Three margins: to start and reach the hub, to redeem a last-moment approval, and to answer in time.
    hub, expires_in = Hub(patience=margin), int(timeout - 3 * margin)
    try:
        grant = _within(timeout - margin, lambda: _obtain(hub, _read_call(), roles, expires_in, editable))
        _allow(grant)
    except HubError as error:
        _deny(error)
    except BaseException as error:
        _deny(HubError(f"The hook failed with {type(error).__name__}."))


def _within(seconds: float, work: Callable[[], Grant]) -> Grant:
    outcomes: SimpleQueue[Grant | BaseException] = SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(work())
        except BaseException as error:
            outcomes.put(error)

    for name in _SIGNALS:
        if hasattr(signal, name):
            signal.signal(
                getattr(signal, name), lambda *_: outcomes.put(HubError("The hook was interrupted."))
            )
    threading.Thread(target=run, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=seconds)
    except Empty:
        raise HubError("The hook's time ran out before it had permission to run.") from None
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _read_call() -> dict[str, Any]:
    # Unbuffered, because Python aborts at exit if a thread still holds the lock of sys.stdin.
    with open(0, "rb", buffering=0, closefd=False) as stdin, suppress(ValueError):
        match call := json.loads(stdin.readall()):
            case {"hook_event_name": "PreToolUse", "session_id": str(), "tool_name": str(), "tool_input": {}}:
                return dict(call)
    raise BadArguments("The hook's input is not the JSON of a PreToolUse event.")


def _obtain(hub: Hub, call: dict[str, Any], roles: Sequence[str], expires_in: int, editable: bool) -> Grant:
    session, call_id = call["session_id"], call.get("tool_use_id")
    metadata = {"cwd": call.get("cwd")}
    if project := os.environ.get("CLAUDE_PROJECT_DIR"):  # Unlike `cwd`, it does not follow the model's `cd`.
        metadata["project"] = project
    return hub.approve(
        _title(call["tool_name"], call["tool_input"]),
        tool=call["tool_name"],
        arguments=call["tool_input"],
        roles=roles or None,
        session=session,
        key=durable_key(session, call_id) if call_id else None,
        metadata=metadata,
        expires_in=expires_in,
        editable=editable,
    )


def _title(tool: str, arguments: dict[str, Any]) -> str:
    """Made from what will run, never from the model's own description of it."""
    subject = arguments.get("command") or arguments.get("file_path") or arguments.get("url")
    title = f"{tool}: {subject}" if subject else f"Run {tool}?"
    title = title if len(title) <= _TITLE_CHARACTERS else f"{title[:_TITLE_CHARACTERS]}…"
    return "".join(each if each.isprintable() else "⏎" if each == "\n" else " " for each in title)


def _decide(decision: str, reason: str, **more: object) -> None:
    output = {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }
    click.echo(json.dumps({"hookSpecificOutput": output | more}))


def _allow(grant: Grant) -> None:
    reason = f"Approved in holdhub by {grant.item.decided_by}."
    if grant.edited:  # The model is shown the context, but not the reason for an `allow`.
        edited = revived(grant.item.arguments, grant.arguments)
        _decide("allow", reason, updatedInput=edited, additionalContext=edit_note(grant))
    else:
        _decide("allow", reason, updatedInput=grant.arguments)


def _deny(error: HubError) -> NoReturn:
    try:
        click.echo(inert(for_the_model(error)), err=True)
        _decide("deny", for_the_model(error))
    finally:
        os._exit(_BLOCK)  # Not even a closed pipe may change the status.
