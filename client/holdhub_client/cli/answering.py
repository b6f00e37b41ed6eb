"""A person's queue."""

from typing import Any

import click

from holdhub_client import Hub, errors
from holdhub_client.cli import finding, items, output
from holdhub_client.cli.json_argument import json_text
from holdhub_client.cli.signin import as_person


@click.command()
@click.option("--search", help="Only items with these words.")
@output.json_option
def inbox(search: str | None) -> None:
    """List what waits for you, most urgent first."""
    brief = "id priority kind title workspace { slug } raisedBy { name }"
    query = f"""query($search: String, $first: Int!, $after: String) {{
        page: actionItems(filter: {{search: $search}}, first: $first, after: $after) {{
            nodes {{ {items.SELECTION if output.wants_json() else brief} }}
            pageInfo {{ hasNextPage endCursor }}
        }}
    }}"""
    found = [item for page in finding.pages(as_person(), query, {"search": search}) for item in page]
    if output.wants_json():
        output.result([items.read(item) for item in found])
    elif found:
        output.write(output.table([("ID", "PRIORITY", "KIND", "FROM", "TITLE"), *map(_row, found)]))
    else:
        output.note("Nothing matches." if search else "Nothing waits for you.")


@click.command()
@click.argument("item")
@output.json_option
def show(item: str) -> None:
    """Show an item in full. ITEM is its id, the start of that, or its URL."""
    hub = as_person()
    found = items.fetch(hub, finding.item_id(hub, item))
    output.result(found, items.describe(found))


@click.command()
@click.argument("item")
@click.argument("comment", required=False)
@click.option(
    "--arguments",
    type=json_text,
    metavar="JSON",
    help="For an editable item: all the arguments as they should run, or @FILE.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@output.json_option
def approve(item: str, comment: str | None, arguments: str | None, yes: bool) -> None:
    """Show what an item would run, and approve it."""
    hub = as_person()
    found = items.fetch(hub, finding.item_id(hub, item))
    output.write(items.describe(found, output.exact(arguments)), err=True)
    if found["kind"] != "APPROVAL":
        raise errors.InvalidInput("This is a question. Answer it with `hold reply`.")
    if arguments and not found["editable"]:
        raise errors.InvalidInput("This item is not editable. Approve it as it is, or deny it with a reason.")
    if not (yes or click.confirm("Approve this?", err=True)):
        raise errors.HubError("Nothing was approved.")
    _answer(hub, found["id"], "APPROVE", text=comment, argumentsText=arguments)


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


def _answer(hub: Hub, item_id: str, decision: str, **words: str | None) -> None:
    query = f"mutation($input: AnswerInput!) {{ answer(input: $input) {{ {items.SELECTION} }} }}"
    given = {"itemId": item_id, "decision": decision, **words}
    item = items.read(hub.graphql(query, {"input": given}, repeatable=True)["answer"])
    done = (
        item["answer"]["outcome"].title()
        if item["answer"]
        else f"Counted, and still open ({items.votes(item)})"
    )
    output.result(item, [f"{done}: {item['title']}"])


def _row(item: Any) -> tuple[str, ...]:
    sender = f"{item['workspace']['slug']}/{item['raisedBy']['name']}"
    return finding.short(item["id"]), item["priority"].lower(), item["kind"].lower(), sender, item["title"]
