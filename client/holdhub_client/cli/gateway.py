"""`hold gateway`: its flags. The MCP SDK is an extra, so it is imported only when the command runs."""

import asyncio
import logging
import os
import re
import shutil
import socket
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from holdhub_client import connections
from holdhub_client.cli import output, waiting
from holdhub_client.cli.exits import Exit
from holdhub_client.errors import NotConfigured
from holdhub_client.proxies import proxy_for

_SERVER_CLOSED = 1


def _name(given: str) -> str:
    """With a dot, one gateway's tools could pass for another's in a policy."""
    if not re.fullmatch(r"[\w-]+", given.strip()):
        raise ValueError(f"{given!r} is not a name. Use letters, digits, - and _, as in fs.")
    return given.strip()


def _url(given: str) -> str:
    address = urlsplit(given.strip())
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("Give an address like https://example.com/mcp.")
    return address.geturl()


def _header(given: str) -> tuple[str, str]:
    """Other users can read a command line, so a secret can come from the environment. None is quoted."""

    def variable(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise ValueError(f"The environment variable {found[1]} is not set.")
        return os.environ[found[1]]

    name, colon, value = (part.strip() for part in re.sub(r"\$\{(\w+)\}", variable, given).partition(":"))
    if not (colon and re.fullmatch(r"[A-Za-z0-9_-]+", name) and value.isascii() and value.isprintable()):
        raise ValueError("Give it as 'Name: value', on one line and in ASCII.")
    return name, value


def _address(given: str) -> tuple[str, int]:
    host, _, port = given.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{given!r} is not an address. Give PORT or HOST:PORT.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _some_time(given: str) -> int:
    if not (seconds := waiting.duration(given)):
        raise ValueError("Give at least one second.")
    return seconds


def _default_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "holdhub/gateway"


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1)
@click.option(
    "--name", required=True, type=_name, metavar="NAME", help="To rules and people, a tool is NAME.TOOL."
)
@click.option("--url", type=_url, metavar="URL", help="The server's address, in place of a command.")
@click.option(
    "--header",
    "headers",
    type=_header,
    multiple=True,
    metavar="'NAME: VALUE'",
    help="Send this to --url. ${VARIABLE} is read from the environment. It can be repeated.",
)
@click.option("--listen", type=_address, metavar="[HOST:]PORT", help="Serve HTTP at /mcp, in place of stdio.")
@click.option("--workspace", metavar="SLUG", help="For --listen: the one workspace whose agents may call.")
@click.option(
    "--pass", "passed", metavar="GLOB", multiple=True, help="Tools that run with no item. It can be repeated."
)
@click.option("--editable", is_flag=True, help="Let the approver change arguments, within the tool's schema.")
@click.option("--role", "roles", multiple=True, help="Who is asked, unless a rule says. It can be repeated.")
@click.option("--session", help="The session of the items. Default: the name.")
@click.option(
    "--wait",
    type=_some_time,
    default="25s",
    metavar="TIME",
    help="When to reply 'still waiting'. Keep it under the client's timeout. Default: 25s.",
)
@click.option(
    "--expires-in",
    type=_some_time,
    default="1h",
    metavar="TIME",
    help="Close an item if nobody has answered by then. Default: 1h.",
)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=_default_state,
    help="Where waiting calls are noted, to outlast a restart. Default: ~/.local/state/holdhub/gateway.",
)
def gateway(
    command: tuple[str, ...],
    url: str | None,
    headers: tuple[tuple[str, str], ...],
    listen: tuple[str, int] | None,
    workspace: str | None,
    session: str | None,
    **options: Any,
) -> None:
    """Put an MCP server's tools behind the workspace's policy.

    The server is COMMAND, after --, or is at --url. Each call of a tool runs only once a rule or
    a person has approved it. Everything else passes through.
    """
    _check_usage(command, url, headers, listen, workspace)
    if not find_spec("mcp"):
        raise NotConfigured(
            "The gateway needs the MCP SDK. Install the client's extra: holdhub-client[gateway]."
        )
    for address in filter(None, [connections.endpoint(), url]):
        proxy_for(address)  # A malformed HUB_URL or proxy is an error now, not at the first call.
    _log_to_stderr()

    from holdhub_client.gateway import transports
    from holdhub_client.gateway.gating import Gatekeeper, Settings

    connect = (
        partial(transports.connect_to_url, url, dict(headers))
        if url
        else partial(transports.start_command, command)
    )
    server = [url, sorted(headers)] if url else [command, os.getcwd()]
    settings = Settings(server=server, session=(session or "").strip() or options["name"], **options)
    try:
        gatekeeper = Gatekeeper(settings)
    except OSError as error:
        raise NotConfigured(
            f"Cannot write to {settings.state}: {error.strerror}. Name another folder with --state."
        ) from error
    if listen and workspace:
        from holdhub_client.gateway import listening

        listener = _listener(*listen)
        host = f"[{listen[0]}]" if ":" in listen[0] else listen[0]
        output.note(f"The gateway is serving at http://{host}:{listener.getsockname()[1]}{listening.PATH}")
        return asyncio.run(listening.serve(gatekeeper, connect, workspace, listener))

    from holdhub_client.gateway import stdio

    if not os.environ.get("HUB_TOKEN", "").strip():
        output.note("HUB_TOKEN is not set, so no gated tool will run. Set it in the MCP client's settings.")
    if not asyncio.run(stdio.serve(gatekeeper, connect)):
        output.note("The server closed its connection.")
        sys.exit(_SERVER_CLOSED)


def _check_usage(
    command: tuple[str, ...], url: object, headers: object, listen: object, workspace: str | None
) -> None:
    if bool(command) == bool(url):
        raise click.UsageError("Give either the server's command, after --, or its --url.")
    if headers and not url:
        raise click.UsageError("--header is for --url. A command gets the gateway's environment.")
    if listen and not (workspace or "").strip():
        raise click.UsageError(
            "--listen needs --workspace, or any workspace's policy could open this server."
        )
    if workspace is not None and not listen:
        raise click.UsageError("--workspace is for --listen. Over stdio, HUB_TOKEN decides the workspace.")
    if command and shutil.which(command[0]) is None:
        output.note(f"{command[0]!r} is not an executable. There is no shell: pass each word separately.")
        sys.exit(Exit.NO_SUCH_COMMAND)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise NotConfigured(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
    # Accepted connections inherit this. Without it, a result waits 40 ms behind its reply's headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _log_to_stderr() -> None:
    logging.basicConfig(format="hold: %(message)s")
    logging.getLogger("holdhub_client").setLevel(logging.INFO)
