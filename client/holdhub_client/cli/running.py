"""`hold run`: a command that runs once, and only as it was approved."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import click

from holdhub_client import Hub, HubError, Item, Suspended
from holdhub_client.cli import output, waiting
from holdhub_client.cli.exits import Exit

_TOOL = "hold run"
_TITLE_CHARACTERS = 200
_FORWARDED = {"SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"}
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
@waiting.request_options
@waiting.wait_options
def run(
    command: tuple[str, ...],
    title: str | None,
    facts: dict[str, str],
    roles: tuple[str, ...],
    patience: int,
    heartbeat: int,
    **options: Any,
) -> None:
    """Run a command once a person or the workspace's policy approves it.

    The approval covers the exact argument list, the working directory and each fact,
    and nobody can edit them. There is no shell. The exit status is the command's,
    or 200 to 209 if it did not run.
    """
    if shutil.which(command[0]) is None:  # Nobody is asked about what cannot run.
        output.note(f"{command[0]!r} is not an executable. There is no shell: pass each word separately.")
        sys.exit(Exit.NO_SUCH_COMMAND)
    with waiting.heartbeat_messages(heartbeat) as start_heartbeat:

        def on_wait(item: Item) -> None:
            waiting.announce(item)
            start_heartbeat()

        def on_pause(pause: Suspended) -> None:
            output.note(f"Waiting for a pause to end. {pause}")
            start_heartbeat()

        hub = Hub(patience=patience, on_wait=on_wait, on_pause=on_pause)
        grant = hub.approve(
            title or _title(command),
            tool=_TOOL,
            arguments={"command": command, "directory": os.getcwd(), "facts": facts},
            roles=roles or None,
            **options,
        )
    output.note(f"Approved by {grant.item.decided_by}.")
    status, how = _execute(grant.arguments["command"], grant.arguments["directory"])
    try:
        hub.report(grant.item.id, status == 0, how)
    except HubError as error:
        output.note(f"{how} That could not be reported. {error}")
    sys.exit(status)


def _title(command: Sequence[str]) -> str:
    line = output.inert(shlex.join(command))
    return f"Run {line[:_TITLE_CHARACTERS]}{'…' * (len(line) > _TITLE_CHARACTERS)}?"


def _execute(command: Sequence[str], directory: str) -> tuple[int, str]:
    """The status as a shell would give it, and in words."""
    environment = {name: value for name, value in os.environ.items() if name != "HUB_TOKEN"}
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        # A terminal signals the command itself, and many commands skip their cleanup on a second Ctrl-C.
        elif not (signal.Signals(number).name in _FROM_KEYBOARD and _in_the_foreground()):
            child.send_signal(number)

    with ExitStack() as handlers:
        for each in signal.Signals:
            if each.name in _FORWARDED and signal.getsignal(each) != signal.SIG_IGN:  # As under nohup.
                handlers.callback(signal.signal, each, signal.signal(each, forward))
        try:
            child = subprocess.Popen(command, cwd=directory, env=environment, close_fds=False)
        except OSError as error:
            how = f"It could not be started: {error.strerror}."
            output.note(how)
            return Exit.CANNOT_START, how
        for number in early:
            child.send_signal(number)
        status = child.wait()
    if status < 0:
        return 128 - status, f"It was ended by signal {-status}."
    return status, f"It exited with status {status}."


def _in_the_foreground() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
