"""`hold policy`: keeping a workspace's policy in a file."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, BinaryIO, NoReturn

import click

from holdhub_client import Hub, errors
from holdhub_client.cli import finding, items, output
from holdhub_client.cli.exits import BadPolicy
from holdhub_client.cli.signin import as_person
from holdhub_client.documents import document

_PRESETS = ["coding-agent"]
_REPLAY_SECONDS = 60

_workspace_argument = click.argument("workspace")
_file_argument = click.argument("file", type=click.File("rb"))
_strict_option = click.option("--strict", is_flag=True, help="Treat a warning as an error.")


@dataclass(frozen=True, slots=True)
class _Draft:
    """A file that the hub has checked, and found no error in."""

    source: str
    warnings: list[Any]
    in_force: Any


@click.group()
def policy() -> None:
    """Read, check, try and save a workspace's policy. For its managers. A FILE of - is stdin."""


@policy.command()
@_workspace_argument
@output.json_option
def get(workspace: str) -> None:
    """Print the policy in force, exactly as it was saved."""
    query = document("Policy")
    found = as_person().graphql(query, {"slug": workspace}, repeatable=True)["workspace"]["policy"]
    if found is None:
        raise errors.NotFound(f"{workspace} has no policy. Save one with `hold policy set`.")
    _print_source(found)


@policy.command()
@click.argument("name", type=click.Choice(_PRESETS, case_sensitive=False))
@output.json_option
def preset(name: str) -> None:
    """Print a policy to start from. It needs no hub."""
    source = resources.files("holdhub_client").joinpath("presets", f"{name}.yaml").read_bytes().decode()
    _print_source({"name": name, "source": source})


@policy.command()
@_workspace_argument
@_file_argument
@_strict_option
@output.json_option
def check(workspace: str, file: BinaryIO, strict: bool) -> None:
    """Check a file for errors, and save nothing."""
    draft = _checked(as_person(), workspace, file, strict)
    output.result({"warnings": draft.warnings}, [f"{file.name} has no errors."])


@policy.command("test")
@_workspace_argument
@_file_argument
@click.option("--days", type=click.IntRange(min=1), default=30, help="How far back to go. Default: 30.")
@click.option("--strict", is_flag=True, help="Fail on a warning, or if it would allow what a person refused.")
@output.json_option
def replay(workspace: str, file: BinaryIO, days: int, strict: bool) -> None:
    """Show what a file would have decided about recent calls, and save nothing."""
    hub = as_person()
    draft = _checked(hub, workspace, file, strict)
    given = {"slug": workspace, "source": draft.source, "days": days}
    query = document("TestPolicy")
    found = hub.graphql(query, given, repeatable=True, wait=_REPLAY_SECONDS)["workspace"]["testPolicy"]
    found["allowedButRefused"] = [items.read(item) for item in found["allowedButRefused"]]
    if strict and found["allowedButRefused"]:
        output.write(() if output.wants_json() else _replayed(found, days))
        raise BadPolicy(f"{file.name} would allow calls that a person refused.", found)
    output.result(found | {"warnings": draft.warnings}, _replayed(found, days))


@policy.command("set")
@_workspace_argument
@_file_argument
@click.option(
    "--replaces",
    type=click.IntRange(min=0),
    metavar="VERSION",
    help="Save only if this version is in force. 0: only if there is no policy.",
)
@click.option("--force", is_flag=True, help="Save it even if the same text is in force.")
@_strict_option
@output.json_option
def save(workspace: str, file: BinaryIO, replaces: int | None, force: bool, strict: bool) -> None:
    """Save a file as the next version, unless it is in force already. It binds at once."""
    hub = as_person()
    draft = _checked(hub, workspace, file, strict)
    saved = draft.in_force
    if changed := force or saved is None or saved["source"] != draft.source:
        given = {"slug": workspace, "source": draft.source, "replaces": replaces}
        saved = hub.graphql(document("SetPolicy"), given)["setPolicy"]
    elif draft.warnings:  # One may be that a name in it now means another role, which only saving applies.
        output.note("To save the same text again, add --force.")
    done = "Saved" if changed else "Nothing changed: it is in force"
    output.result(
        saved | {"changed": changed, "warnings": draft.warnings}, [f"{done} as version {saved['version']}."]
    )


def _print_source(found: Mapping[str, Any]) -> None:
    if output.wants_json():
        output.result(found)
    else:
        output.document(found["source"])


def _checked(hub: Hub, workspace: str, file: BinaryIO, strict: bool) -> _Draft:
    """Print the file's warnings and errors, and refuse it if it has any of the latter."""
    source = _read(file)
    query = document("CheckPolicy")
    try:
        found = hub.graphql(query, {"slug": workspace, "source": source}, repeatable=True)["workspace"]
    except errors.TooLarge as error:
        _refuse(file, [{"line": 1, "message": str(error)}])
    problems, warnings = found["checkPolicy"]["errors"], found["checkPolicy"]["warnings"]
    if strict:
        problems, warnings = [*problems, *warnings], []
    _print_problems(file, warnings, "warning: ")
    if problems:
        _refuse(file, problems)
    return _Draft(source, warnings, found["policy"])


def _read(file: BinaryIO) -> str:
    """Line ends and UTF-8's byte order mark are kept, so that `get` gives the same bytes back.

    UTF-16 is what `hold policy get > FILE` writes in Windows PowerShell.
    """
    content = file.read()
    encoding = "UTF-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "UTF-8"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        _refuse(file, [{"line": line, "message": f"This is not {encoding} text. Save the file as UTF-8."}])


def _refuse(file: BinaryIO, problems: Sequence[Any]) -> NoReturn:
    _print_problems(file, problems)
    raise BadPolicy(f"{file.name} has {_counted(len(problems), 'error')}.", {"problems": problems})


def _print_problems(file: BinaryIO, problems: Sequence[Any], label: str = "") -> None:
    """In the form that editors and CI systems link to a line."""
    output.write((f"{file.name}:{each['line']}: {label}{each['message']}" for each in problems), err=True)


def _replayed(found: Any, days: int) -> Iterator[str]:
    if refused := found["allowedButRefused"]:
        yield "A person refused these calls, and this policy would allow them:"
        yield from output.table([("ID", "RAISED", "REFUSED", "TOOL", "TITLE"), *map(_row, refused)])
        yield ""
    yield (
        f"Of {_counted(found['calls'], 'call')} in the last {_counted(days, 'day')}, it would allow "
        f"{found['allowed']}, ask about {found['asked']} and deny {found['denied']}."
    )
    if found["truncated"]:
        yield "These are only the newest calls: there were too many to replay them all."
    if found["calls"] and found["unusedRules"]:
        yield "Rules that decided no call:"
        yield from (f"  {name}" for name in found["unusedRules"])


def _row(item: Any) -> tuple[str, ...]:
    how = f"edited by {item['answer']['by']['name']}" if item["answer"]["edited"] else items.outcome(item)
    return finding.short(item["id"]), items.moment(item["raisedAt"]), how, item["tool"] or "", item["title"]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
