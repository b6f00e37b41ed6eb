"""Standing approvals: what one covers, listing them, and revoking one."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypedDict

import click

from holdhub_client import Hub, errors
from holdhub_client.cli import finding, items, output
from holdhub_client.cli.signin import as_person
from holdhub_client.documents import document

_SECONDS = 3600
_USES = 100

_workspace_option = click.option("--workspace", help="Only this workspace, by slug.")


class Terms(TypedDict):
    """The API's `StandingInput`."""

    seconds: int
    uses: int
    thisSessionOnly: bool


def terms(seconds: int | None, uses: int | None, all_sessions: bool) -> Terms:
    """The defaults are sent too, so that what a person confirms is what is given."""
    return {
        "seconds": _SECONDS if seconds is None else seconds,
        "uses": _USES if uses is None else uses,
        "thisSessionOnly": not all_sessions,
    }


@click.group()
def standing() -> None:
    """List and revoke standing approvals. `hold approve --standing` gives one."""


@standing.command("list")
@_workspace_option
@output.json_option
def list_in_force(workspace: str | None) -> None:
    """List those in force: yours, and all of a workspace that you manage."""
    found = _in_force(as_person(), workspace)
    heading = ("ID", "BY", "AGENT", "TOOL", "SESSION", "RULE", "UNTIL", "USES LEFT", "ARGUMENTS")
    output.result(found, output.table([heading, *map(_row, found)]) if found else [])
    if not found:
        output.note("No standing approval is in force.")


@standing.command()
@click.argument("approval")
@_workspace_option
@output.json_option
def revoke(approval: str, workspace: str | None) -> None:
    """End a standing approval. APPROVAL is its id, or the start of that."""
    hub = as_person()
    in_force = {each["id"]: each for each in _in_force(hub, workspace)}
    ended = in_force[finding.by_prefix(approval, in_force, "standing approval")]
    hub.graphql(document("RevokeStandingApproval"), {"id": ended["id"]})
    output.result(ended, [f"Revoked the standing approval of {ended['tool']} for {_agent(ended)}."])


def describe_offer(item: Any, wanted: Terms) -> Iterator[str]:
    """What a standing approval would cover, if it were given with this item."""
    if (offer := item["standingOffer"]) is None:
        raise _no_offer(item)
    yield ""
    yield "A standing approval will also approve these calls in your name, without showing them to you:"
    yield from _covered(
        agent=f"{item['workspace']['slug']}/{item['raisedBy']['name']}",
        tool=item["tool"],
        session=item["session"] if wanted["thisSessionOnly"] else None,
        rule=item["rule"] and item["rule"]["name"],
        limit=f"{wanted['uses']} more, within {timedelta(seconds=wanted['seconds'])}",
        arguments=_same_arguments(offer["sameArguments"], item["arguments"]),
    )
    if wanted["thisSessionOnly"]:
        yield "If the agent names no session, each of its calls has a new one. Then add --all-sessions."


def given_with(hub: Hub, item: Any) -> Any:
    """The standing approval that was given with this item. None if it has ended already."""
    in_force = _in_force(hub, item["workspace"]["slug"])
    return next((each for each in in_force if each["itemId"] == item["id"]), None)


def describe(given: Any) -> Iterator[str]:
    if given is None:
        yield "Its standing approval is no longer in force."
        return
    yield f"These calls are approved too. To end that: hold standing revoke {finding.short(given['id'])}"
    yield from _covered(
        agent=_agent(given),
        tool=given["tool"],
        session=given["session"],
        rule=given["rule"],
        limit=f"{given['usesLeft']} more, until {items.moment(given['expiresAt'])}",
        arguments=_same_arguments(given["sameArguments"], given["arguments"]),
    )


def _no_offer(item: Any) -> errors.Refusal:
    if not item["open"]:
        return errors.AlreadyAnswered(f"This item is already {items.outcome(item)}.")
    if not item["canAnswer"]:
        return errors.Forbidden("You cannot answer this item, so you cannot give a standing approval.")
    if not item["tool"]:
        cause = "This item names no tool"
    elif item["approvalsRequired"] > 1:
        cause = "This item needs several people"
    else:
        cause = "Its rule allows none, or has changed since it was raised"
    return errors.InvalidInput(f"There can be no standing approval. {cause}. Approve it without --standing.")


def _covered(
    *, agent: str, tool: str, session: str | None, rule: str | None, limit: str, arguments: str
) -> Iterator[str]:
    fields = {
        "Agent": agent,
        "Tool": tool,
        "Session": "any" if session is None else f"only {session}",
        "Rule": rule and f'only calls that "{rule}" matches',
        "Calls": limit,
        "Arguments": arguments,
    }
    return (f"  {label:<11}{value}" for label, value in fields.items() if value)


def _same_arguments(names: Sequence[str] | None, arguments: object) -> str:
    """`names` are those that must be the same. With None, or a call that has none of them, all must be."""
    if names == []:
        return "any"
    values = arguments if isinstance(arguments, Mapping) else {}
    if names is None or not any(name in values for name in names):
        return "none" if arguments is None else f"exactly {output.inline(arguments)}"
    same = (f"{name} is {output.inline(values[name]) if name in values else 'left out'}" for name in names)
    return f"{' and '.join(same)}; other arguments may differ"


def _in_force(hub: Hub, workspace: str | None) -> list[Any]:
    found = []
    for slug in finding.workspace_slugs(hub, workspace):
        data = hub.graphql(document("StandingApprovals"), {"slug": slug}, repeatable=True)["workspace"]
        for each in data["standingApprovals"]:
            each["arguments"] = output.exact(each.pop("argumentsText"))
            found.append(each | {"workspace": {"slug": data["slug"]}})
    return found


def _agent(given: Any) -> str:
    return f"{given['workspace']['slug']}/{given['agent']['name']}"


def _row(given: Any) -> tuple[str, ...]:
    return (
        finding.short(given["id"]),
        given["by"]["name"],
        _agent(given),
        given["tool"],
        given["session"] or "(any)",
        given["rule"] or "",
        items.moment(given["expiresAt"]),
        str(given["usesLeft"]),
        _same_arguments(given["sameArguments"], given["arguments"]),
    )
