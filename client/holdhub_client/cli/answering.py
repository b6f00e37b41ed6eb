"""A person's queue."""

from itertools import chain, islice
from typing import Any

import click

from holdhub_client import Hub, errors
from holdhub_client.cli import finding, items, output, standing
from holdhub_client.cli.json_argument import json_text
from holdhub_client.cli.signin import as_person
from holdhub_client.cli.waiting import duration
from holdhub_client.documents import document
from holdhub_client.records import key_or_random

_SETTLED_SHOWN = 50


@click.command()
@click.option("--search", help="Only items with these words.")
@click.option("--settled", is_flag=True, help="List settled items instead, newest first.")
@click.option(
    "--automatic", is_flag=True, help="With --settled: also what rules and standing approvals answered."
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="COUNT",
    help=f"List at most so many. Default: all that are open, or {_SETTLED_SHOWN} that are settled.",
)
@output.json_option
def inbox(search: str | None, settled: bool, automatic: bool, limit: int | None) -> None:
    """List what waits for you, most urgent first."""
    if automatic and not settled:
        raise click.UsageError("--automatic needs --settled.")
    query = document("WholeItems") if output.wants_json() else document("BriefItems")
    wanted = {
        "search": search,
        "open": not settled,
        "automatic": False if settled and not automatic else None,
    }
    listed = chain.from_iterable(finding.pages(as_person(), query, {"filter": wanted}))
    found = list(islice(listed, limit or (_SETTLED_SHOWN if settled else None)))
    if output.wants_json():
        output.result([items.read(item) for item in found])
    elif found:
        state = "STATE" if settled else "PRIORITY"
        output.write(output.table([("ID", state, "KIND", "FROM", "TITLE"), *map(_row, found)]))
        if not settled and any(item["abandonedAt"] for item in found):
            output.note("No agent waits for an abandoned item. `hold clear-abandoned` dismisses them all.")
    elif settled and not automatic:
        output.note("Nothing matches. For automatic answers too, add --automatic.")
    else:
        output.note("Nothing matches." if search or settled else "Nothing waits for you.")
    if next(listed, None):
        output.note(f"These are the first {len(found)}. For more, raise --limit.")


@click.command()
@click.argument("item")
@output.json_option
def show(item: str) -> None:
    """Show an item in full, with its comments. ITEM is its id, the start of that, or its URL."""
    hub = as_person()
    found = items.fetch_with_comments(hub, finding.item_id(hub, item))
    output.result(found, items.describe(found))


@click.command("comment")
@click.argument("item")
@click.argument("text")
@output.json_option
def comment_on(item: str, text: str) -> None:
    """Say something to the people who see an item. It settles nothing, and the agent cannot read it."""
    hub = as_person()
    given = {"id": finding.item_id(hub, item), "text": text, "key": key_or_random(None)}
    made = hub.graphql(document("CommentOnItem"), given, repeatable=True)["commentOnItem"]
    output.result(made, [f"Commented on {finding.short(given['id'])}."])


@click.command()
@click.argument("item")
@click.argument("comment", required=False)
@click.option(
    "--arguments",
    type=json_text,
    metavar="JSON",
    help="For an editable item: all the arguments as they should run, or @FILE.",
)
@click.option("--standing", "is_standing", is_flag=True, help="Approve such calls from now on too.")
@click.option("--for", "seconds", type=duration, help="With --standing: for how long. Default: 1h.")
@click.option(
    "--uses", type=click.IntRange(min=1), metavar="COUNT", help="With --standing: how often. Default: 100."
)
@click.option("--all-sessions", is_flag=True, help="With --standing: in any of the agent's sessions.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@output.json_option
def approve(
    item: str,
    comment: str | None,
    arguments: str | None,
    is_standing: bool,
    seconds: int | None,
    uses: int | None,
    all_sessions: bool,
    yes: bool,
) -> None:
    """Show what an item would run, and approve it."""
    if not is_standing and (seconds is not None or uses is not None or all_sessions):
        raise click.UsageError("--for, --uses and --all-sessions need --standing.")
    if is_standing and arguments:
        raise click.UsageError("A standing approval cannot go with an edit. Give --standing or --arguments.")
    hub = as_person()
    found = items.fetch_with_comments(hub, finding.item_id(hub, item))
    output.write(items.describe(found, output.exact(arguments)), err=True)
    if found["kind"] != "APPROVAL":
        raise errors.InvalidInput("This is a question. Answer it with `hold reply`.")
    if found["open"] and found["abandonedAt"]:
        raise errors.Conflict("Its agent abandoned this item, so nothing would run. It cannot be approved.")
    if arguments and not found["editable"]:
        raise errors.InvalidInput("This item is not editable. Approve it as it is, or deny it with a reason.")
    terms = standing.terms(seconds, uses, all_sessions) if is_standing else None
    if terms:
        output.write(standing.describe_offer(found, terms), err=True)
    if not (yes or click.confirm("Approve this, and such calls?" if terms else "Approve this?", err=True)):
        raise errors.HubError("Nothing was approved.")
    _answer(hub, found["id"], "APPROVE", text=comment, argumentsText=arguments, standing=terms)


@click.command()
@click.argument("item")
@click.argument("reason", required=False)
@output.json_option
def deny(item: str, reason: str | None) -> None:
    """Deny an approval. The agent reads the reason."""
    hub = as_person()
    _answer(hub, finding.item_id(hub, item), "DENY", text=reason)


@click.command()
@click.argument("item")
@click.argument("answer", required=False)
@click.option("--data", type=json_text, metavar="JSON", help="For a form: its values, or @FILE.")
@click.option("--comment", help="A comment to go with a choice.")
@output.json_option
def reply(item: str, answer: str | None, data: str | None, comment: str | None) -> None:
    """Answer a question: in your own words, with one of its choices, or by filling its form."""
    if answer is None and data is None:
        raise click.UsageError("Give an ANSWER, or --data for a form.")
    hub = as_person()
    found = items.fetch(hub, finding.item_id(hub, item))
    if found["kind"] == "QUESTION" and found["schema"] is not None and data is None:
        raise errors.InvalidInput(
            "This question is a form. See it with `hold show`, and fill it with --data."
        )
    if answer is None:
        _answer(hub, found["id"], "REPLY", text=comment, dataText=data)
    elif choices := found["options"]:
        alike = [choice for choice in choices if choice.strip().casefold() == answer.strip().casefold()]
        option = alike[0] if len(alike) == 1 else answer
        _answer(hub, found["id"], "REPLY", option=option, text=comment, dataText=data)
    elif comment is None:
        _answer(hub, found["id"], "REPLY", text=answer, dataText=data)
    else:
        raise errors.InvalidInput("This item has no choices. Put all of the reply in the answer.")


@click.command()
@click.argument("item")
@click.argument("reason", required=False)
@output.json_option
def revoke(item: str, reason: str | None) -> None:
    """Take back an approval that is not yet spent. The agent reads the reason."""
    hub = as_person()
    given = {"id": finding.item_id(hub, item), "text": reason}
    revoked = items.read(hub.graphql(document("RevokeApproval"), given, repeatable=True)["revokeApproval"])
    output.result(revoked, [f"Revoked: {revoked['title']}"])


@click.command("clear-abandoned")
@output.json_option
def clear_abandoned() -> None:
    """Dismiss all your items whose agents have stopped waiting."""
    cleared = as_person().graphql(document("DismissAbandoned"), repeatable=True)["dismissAbandoned"]
    output.result(cleared, [f"Dismissed: {cleared['count']}"])


def _answer(hub: Hub, item_id: str, decision: str, **fields: object) -> None:
    given = {"itemId": item_id, "decision": decision, **fields}
    item = items.read(hub.graphql(document("Answer"), {"input": given}, repeatable=True)["answer"])
    done = (
        item["answer"]["outcome"].title()
        if item["answer"]
        else f"Counted, and still open ({items.votes(item)})"
    )
    lines = [f"{done}: {item['title']}"]
    if fields.get("standing"):
        item["standing"] = standing.given_with(hub, item)
        lines += standing.describe(item["standing"])
    output.result(item, lines)


def _row(item: Any) -> tuple[str, ...]:
    sender = f"{item['workspace']['slug']}/{item['raisedBy']['name']}"
    waiting = "abandoned" if item["abandonedAt"] else item["priority"].lower()
    state = items.outcome(item) if item["answer"] else waiting
    return finding.short(item["id"]), state, item["kind"].lower(), sender, item["title"]
