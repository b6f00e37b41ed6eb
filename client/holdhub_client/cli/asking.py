"""Questions and notices from a script."""

from typing import Any

import click

from holdhub_client import Hub, Item, Request, exact_json
from holdhub_client.cli import finding, interrupts, items, output, waiting
from holdhub_client.cli.json_argument import json_text


@click.command()
@click.argument("title")
@click.option("--choice", "choices", multiple=True, help="A reply to pick from. It can be repeated.")
@click.option("--schema", type=json_text, metavar="JSON", help="Ask for a form: a JSON Schema, or @FILE.")
@click.option("--no-wait", is_flag=True, help="Print the item's id, for `hold wait`.")
@waiting.request_options
@waiting.wait_options
def ask(
    title: str,
    choices: tuple[str, ...],
    schema: str | None,
    no_wait: bool,
    roles: tuple[str, ...],
    patience: int,
    timeout: int | None,
    heartbeat: int,
    **options: Any,
) -> None:
    """Ask a question, and print the reply. A filled form is printed as JSON."""
    options["schema"] = schema and exact_json.loads(schema)
    request = Request.question(title, choices=choices or None, roles=roles or None, **options)
    if no_wait:
        item = Hub(patience=patience).submit(request)
        output.result({"id": item.id, "url": item.url}, [item.id])
        return
    with interrupts.as_exceptions(), waiting.announcing_hub(patience, heartbeat) as hub:
        item = hub.submit_and_wait(request, timeout=timeout)
    _print_answer(hub, item)


@click.command()
@click.argument("title")
@waiting.message_options
def notify(title: str, body: str | None, roles: tuple[str, ...], key: str | None, patience: int) -> None:
    """Tell people something that needs no answer."""
    Hub(patience=patience).notify(title, body=body, roles=roles or None, key=key)
    output.result({"posted": True})


@click.command()
@click.argument("item")
@waiting.wait_options
@output.json_option
def wait(item: str, timeout: int | None, heartbeat: int) -> None:
    """Wait for the answer to one of the agent's items.

    Exit status 0 is not permission to run anything. The approval is not redeemed, and may
    already be spent, revoked or under a pause. Only `hold run` checks that.
    """
    hub = Hub(patience=60 if timeout is None else timeout)
    item_id = finding.item_id(hub, item, "raisedItems")
    with waiting.heartbeat_messages(heartbeat) as start_heartbeat:
        start_heartbeat()
        found = hub.wait(item_id, timeout=timeout)
    _print_answer(hub, found)


def _print_answer(hub: Hub, item: Item) -> None:
    if item.kind == "QUESTION":
        answer = item.require("REPLIED")
        is_form = answer.data is not None
        lines = (
            [exact_json.dumps(answer.data)] if is_form else output.split(answer.option or answer.text or "")
        )
    else:
        item.require("APPROVED")
        lines = [f"Approved by {item.decided_by}."]
        output.note("This is not permission to run. Only `hold run` spends an approval.")
    output.result(items.fetch(hub, item.id) if output.wants_json() else None, lines)
