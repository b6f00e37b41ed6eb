"""Claude Code's PreToolUse hook.

A hook that crashes or overruns may let the call through to Claude Code's usual permissions. So the work is
done in a thread, and the main thread only waits for whichever comes first: its decision, a signal, the end of
its caller or the deadline.
"""

import asyncio
import json
import os
import select
import signal
import sys
import threading
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

import click

from holdhub_client.arguments import revived
from holdhub_client.cancelling import CLEAN_UP_SECONDS
from holdhub_client.cli import hook_settings, interrupts
from holdhub_client.cli.output import inert, shortened
from holdhub_client.errors import BadArguments, HubError
from holdhub_client.gates import durable_key, edit_note, for_the_model
from holdhub_client.hubs import AsyncHub
from holdhub_client.records import Grant, Request
from holdhub_client.steps import Deadline

_BLOCK = 2  # The one exit status with which Claude Code blocks the call, whatever was printed.
_LONGEST_MARGIN = 5
_CHECK_SECONDS = 0.2
_TITLE_CHARACTERS = 200
_SUBJECTS = ("command", "file_path", "notebook_path", "url")


class _Hook(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        printing = "--print-settings" in args
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if printing:  # Its output is on its way into a settings file.
                raise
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
@click.option(
    "--print-settings", is_flag=True, help="Print the settings that install the hook with these flags."
)
def hook(roles: Sequence[str], timeout: int, editable: bool, print_settings: bool) -> None:
    """Ask a person to approve Claude Code's tool calls, as a PreToolUse hook."""
    if print_settings:
        click.echo(hook_settings.settings(roles, timeout, editable))
        return
    margin = min(timeout / 5, _LONGEST_MARGIN)
    # Three margins: to start and reach the hub, to redeem a last-moment approval, and to answer in time.
    hub, expires_in = AsyncHub(patience=margin), int(timeout - 3 * margin)
    try:
        work = _obtain(hub, roles, expires_in, editable)
        _allow(_supervised(work, Deadline(timeout - margin), min(margin / 2, CLEAN_UP_SECONDS)))
    except HubError as error:
        _deny(error)
    except BaseException as error:
        _deny(HubError(f"The hook failed with {type(error).__name__}."))


def _supervised(work: Coroutine[None, None, Grant], deadline: Deadline, clean_up_seconds: float) -> Grant:
    """Work that is given up is cancelled, which abandons its item."""
    outcomes: SimpleQueue[Grant | BaseException] = SimpleQueue()
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> None:
        try:
            outcomes.put(loop.run_until_complete(task))
        except BaseException as error:
            outcomes.put(error)

    for each in signal.Signals:  # For good, so that no signal can change the exit status later.
        if each.name in interrupts.CANCELLING:
            signal.signal(each, lambda *_: outcomes.put(_interrupted()))
    worker = threading.Thread(target=run, daemon=True)
    worker.start()
    outcome = _first(outcomes, deadline)
    if isinstance(outcome, Grant):
        return outcome
    loop.call_soon_threadsafe(task.cancel)
    worker.join(clean_up_seconds)
    raise outcome


def _first(outcomes: SimpleQueue[Grant | BaseException], deadline: Deadline) -> Grant | BaseException:
    parent = os.getppid()
    while deadline.left:
        with suppress(Empty):
            return outcomes.get(timeout=min(_CHECK_SECONDS, deadline.left))
        # No signal arrives if only the shell around the hook is ended, or if Claude Code is killed.
        if os.getppid() != parent or _stdout_is_closed():
            return _interrupted()
    return HubError("The hook's time ran out before it had permission to run.")


def _interrupted() -> HubError:
    return HubError("The hook was interrupted.")


def _stdout_is_closed() -> bool:
    if sys.platform == "win32":
        return False
    faults = select.poll()
    faults.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(faults.poll(0))


def _read_call() -> dict[str, Any]:
    # Unbuffered, because Python aborts at exit if a thread still holds the lock of sys.stdin.
    with open(0, "rb", buffering=0, closefd=False) as stdin, suppress(ValueError):
        match call := json.loads(stdin.readall()):
            case {"hook_event_name": "PreToolUse", "session_id": str(), "tool_name": str(), "tool_input": {}}:
                return dict(call)
    raise BadArguments("The hook's input is not the JSON of a PreToolUse event.")


async def _obtain(hub: AsyncHub, roles: Sequence[str], expires_in: int, editable: bool) -> Grant:
    call = await asyncio.to_thread(_read_call)
    session, call_id = call["session_id"], call.get("tool_use_id")
    metadata = {"cwd": call.get("cwd")}
    if project := os.environ.get("CLAUDE_PROJECT_DIR"):  # Unlike `cwd`, it does not follow the model's `cd`.
        metadata["project"] = project
    request = Request.approval(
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
    return await hub.obtain(request, resumable=False)  # A call that Claude Code tries again has a new id.


def _title(tool: str, arguments: dict[str, Any]) -> str:
    """Made from what will run, never from the model's own description of it."""
    subject = next(filter(None, map(arguments.get, _SUBJECTS)), None)
    title = shortened(f"{tool}: {subject}" if subject else f"Run {tool}?", _TITLE_CHARACTERS)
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
