"""`hold run`: a command that runs once, and only as it was approved."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from holdhub_client import Grant, Hub, HubError, Request
from holdhub_client.cancelling import BEFORE_START
from holdhub_client.cli import interrupts, output, reruns, waiting
from holdhub_client.cli.exits import Exit, RanBefore

_TOOL = "hold run"
_TITLE_CHARACTERS = 200
_FORWARDED = interrupts.CANCELLING | {"SIGUSR1", "SIGUSR2"}
_FROM_KEYBOARD = {"SIGINT", "SIGQUIT"}


def _facts(_ctx: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    facts = {}
    for fact in given:
        name, _, value = fact.partition("=")
        name = name.strip()
        if not (name and value):  # An empty value is most often a variable that was never set.
            raise click.BadParameter(f"{fact!r} is not NAME=VALUE.")
        if name in facts:
            raise click.BadParameter(f"{name!r} is given twice.")
        facts[name] = value
    return facts


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@click.option("--title", help="What people are asked. Default: the command.")
@click.option(
    "--fact",
    "facts",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_facts,
    help="Bind this into the approval too, such as a commit. It can be repeated.",
)
@click.option(
    "--approvals",
    "approvals_required",
    type=click.IntRange(min=1),
    metavar="COUNT",
    help="How many different people must approve. Default: 1.",
)
@click.option(
    "--skip-if-succeeded", is_flag=True, help="With --key: exit with 0 if an earlier run succeeded."
)
@click.option("--retry-if-failed", is_flag=True, help="With --key: ask again if an earlier run failed.")
@waiting.request_options
@waiting.wait_options
def run(
    command: tuple[str, ...],
    title: str | None,
    facts: dict[str, str],
    roles: tuple[str, ...],
    skip_if_succeeded: bool,
    retry_if_failed: bool,
    patience: int,
    timeout: int | None,
    heartbeat: int,
    **options: Any,
) -> None:
    """Run a command once a person or the workspace's policy approves it.

    The approval covers the exact argument list, the working directory and each fact,
    and nobody can edit them. There is no shell. The exit status is the command's,
    or 200 to 209 if it did not run.
    """
    if (skip_if_succeeded or retry_if_failed) and options["key"] is None:
        raise click.UsageError("--skip-if-succeeded and --retry-if-failed need --key.")
    if shutil.which(command[0]) is None:  # Nobody is asked about what cannot run.
        output.note(f"{command[0]!r} is not an executable. There is no shell: pass each word separately.")
        sys.exit(Exit.NO_SUCH_COMMAND)
    request = Request.approval(
        title or f"Run {output.shortened(output.inert(shlex.join(command)), _TITLE_CHARACTERS)}?",
        tool=_TOOL,
        arguments={"command": command, "directory": os.getcwd(), "facts": facts},
        roles=roles or None,
        **options,
    )
    grant: Grant | None = None
    succeeded, how = False, BEFORE_START
    with interrupts.as_exceptions():
        try:
            with waiting.announcing_hub(patience, heartbeat) as hub:
                grant = reruns.obtain(hub, request, timeout, retry_if_failed=retry_if_failed)
            output.note(f"Approved by {grant.item.decided_by}.")
            status, succeeded, how = _execute(grant.arguments["command"], grant.arguments["directory"])
        except RanBefore as earlier:
            if not (skip_if_succeeded and earlier.succeeded):
                raise
            output.note(str(earlier))
            output.result({"skipped": earlier.findings})
            return
        finally:
            if grant:
                _report(hub, grant, succeeded, how)
    sys.exit(status)


def _report(hub: Hub, grant: Grant, succeeded: bool, how: str) -> None:
    try:
        hub.report(grant.item.id, succeeded, how)
    except HubError as error:
        output.note(f"{how} That could not be reported. {error}")


def _execute(command: Sequence[str], directory: str) -> tuple[int, bool, str]:
    """The status as a shell would give it, whether the run succeeded, and how it went in words."""
    environment = {name: value for name, value in os.environ.items() if name != "HUB_TOKEN"}
    child: subprocess.Popen[bytes] | None = None
    received: list[signal.Signals] = []
    early: list[signal.Signals] = []

    def forward(number: signal.Signals) -> None:
        received.append(number)
        if child is None:
            early.append(number)
        # A terminal signals the command itself, and many commands skip their cleanup on a second Ctrl-C.
        elif not (number.name in _FROM_KEYBOARD and _in_the_foreground()):
            child.send_signal(number)

    with interrupts.handled(_FORWARDED, forward):
        try:
            child = subprocess.Popen(command, cwd=directory, env=environment, close_fds=False)
        except OSError as error:
            how = f"{reruns.NOT_STARTED}: {error.strerror}."
            output.note(how)
            return Exit.CANNOT_START, False, how
        for number in early:
            child.send_signal(number)
        status = child.wait()
    if status < 0:
        return 128 - status, False, f"It was ended by signal {-status}."
    # Many commands end cleanly when they are cancelled, with their work undone.
    if cancelled := [each.name for each in received if each.name in interrupts.CANCELLING]:
        return status, False, f"It was cancelled by {cancelled[0]}, and exited with status {status}."
    return status, status == 0, f"{reruns.EXITED} {status}."


def _in_the_foreground() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
