"""Pausing and stopping."""

from operator import itemgetter
from typing import Any

import click

from holdhub_client import Hub, errors
from holdhub_client.cli import finding, items, output
from holdhub_client.cli.signin import as_person
from holdhub_client.cli.waiting import duration
from holdhub_client.documents import document
from holdhub_client.records import key_or_random


def _hold_command(name: str, strength: str, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.argument("reason")
    @click.option("--agent", help="An agent's name or id.")
    @click.option("--session", help="Only this session of the agent.")
    @click.option("--workspace", help="A whole workspace, by slug. With --agent: where the agent is.")
    @click.option("--platform", is_flag=True, help="Every workspace.")
    @click.option("--for", "seconds", type=duration, help="End by itself after this long.")
    @output.json_option
    def take(
        reason: str,
        agent: str | None,
        session: str | None,
        workspace: str | None,
        platform: bool,
        seconds: int | None,
    ) -> None:
        if platform == (agent is not None or workspace is not None):
            raise click.UsageError("Say what it covers: --agent, --workspace, or --platform alone.")
        if session is not None and agent is None:
            raise click.UsageError("--session needs --agent.")
        hub = as_person()
        covered: dict[str, str | None]
        if agent is None:
            covered = {"scope": "PLATFORM" if platform else "WORKSPACE", "workspace": workspace}
        else:
            scope = "AGENT" if session is None else "SESSION"
            covered = {"scope": scope, "agentId": _agent_id(hub, agent, workspace), "session": session}
        given = {**covered, "strength": strength, "reason": reason, "expiresInSeconds": seconds}
        keyed = {**given, "idempotencyKey": key_or_random(None)}
        hold = hub.graphql(document("TakeHold"), {"input": keyed}, repeatable=True)["takeHold"]
        renamed = session is not None and hold["session"] != session.strip()
        taken = [hold, *_taken_with(hub, hold)] if renamed else [hold]
        output.result(hold, [_announced(each) for each in taken])
        if renamed:
            names = " and ".join(ascii(each["session"]) for each in taken)
            output.note(f"No session is named exactly {session!a}, so this holds {names}.")
        if hold["scope"] == "WORKSPACE" and hold["workspace"]["slug"] == "platform":
            output.note("Warning: this is only the operators' workspace. For the whole hub, give --platform.")
        _warn_if_unknown(hold)

    return take


pause = _hold_command("pause", "SUSPENDED", "Keep agents from running anything, and lose no work.")
stop = _hold_command("stop", "STOPPED", "Tell agents to end their work.")


@click.command()
@output.json_option
def holds() -> None:
    """List the pauses and stops in force."""
    found = _in_force(as_person())
    table = output.table([("ID", "STATE", "COVERS", "BY", "UNTIL", "REASON"), *map(_row, found)])
    output.result(found, table if found else [])
    if not found:
        output.note("Nothing is paused or stopped.")
    for hold in found:
        _warn_if_unknown(hold)


@click.command()
@click.argument("hold")
@click.argument("comment", required=False)
@output.json_option
def release(hold: str, comment: str | None) -> None:
    """End a pause or a stop. HOLD is its id, or the start of that."""
    hub = as_person()
    hold_id = finding.by_prefix(hold, (each["id"] for each in _in_force(hub)), "hold")
    released = hub.graphql(document("ReleaseHold"), {"id": hold_id, "text": comment})["releaseHold"]
    output.result(released, [f"Released this hold on {_covered(released)}."])


def _announced(hold: Any) -> str:
    return f"{_state(hold).title()} {_covered(hold)}. To end that: hold release {finding.short(hold['id'])}"


def _taken_with(hub: Hub, first: Any) -> list[Any]:
    """A name that fits several sessions holds each of them, and the hub returns only the first hold."""
    same = itemgetter("scope", "agent", "strength", "reason", "heldBy")
    others = [hold for hold in _in_force(hub) if hold["id"] != first["id"] and same(hold) == same(first)]
    return [hold for hold in others if hold["takenAt"] >= first["takenAt"]]


def _warn_if_unknown(hold: Any) -> None:
    if hold["sessionKnown"] is False:
        output.note(
            f"Warning: {hold['agent']['name']} has no item or turn in a session named {hold['session']!r}. "
            "If the name is wrong, the agent carries on. To hold all of its sessions, leave out --session."
        )


def _in_force(hub: Hub) -> Any:
    return hub.graphql(document("Holds"), repeatable=True)["holds"]


def _agent_id(hub: Hub, given: str, workspace: str | None) -> str:
    slugs = finding.workspace_slugs(hub, workspace)
    found = {
        agent["id"]: slug
        for slug in slugs
        for page in finding.pages(hub, document("Agents"), {"slug": slug})
        for agent in page
        if finding.names(given, agent)
    }
    if not found:
        raise errors.NotFound(f"No agent is called {given!r} in: {', '.join(slugs)}.")
    if len(found) > 1:
        raise errors.InvalidInput(f"{given!r} is in {', '.join(found.values())}. Choose with --workspace.")
    return str(next(iter(found)))


def _state(hold: Any) -> str:
    return "paused" if hold["strength"] == "SUSPENDED" else "stopped"


def _covered(hold: Any) -> str:
    if hold["scope"] == "PLATFORM":
        return "every workspace"
    names = [(hold["workspace"] or {}).get("slug"), (hold["agent"] or {}).get("name"), hold["session"]]
    return f"{hold['scope'].lower()} {'/'.join(filter(None, names))}"


def _row(hold: Any) -> tuple[str, ...]:
    by, until = hold["heldBy"]["name"], items.moment(hold["expiresAt"]) or "released"
    return finding.short(hold["id"]), _state(hold), _covered(hold), by, until, hold["reason"]
