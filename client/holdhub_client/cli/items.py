"""An item as the command shows it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from holdhub_client import Hub
from holdhub_client.cli import output

SELECTION = """
    id url kind title body tool argumentsText metadataText options priority session open canAnswer raisedAt
    workspace { slug } raisedBy { id name } targets { name } hold { expiresAt }
    answer { outcome by { name } at text option argumentsText }
    redeemedAt result { succeeded text } revokedBy { name } revokeText
"""


def fetch(hub: Hub, item_id: str) -> Any:
    query = f"query($id: ID!) {{ actionItem(id: $id) {{ {SELECTION} }} }}"
    return read(hub.graphql(query, {"id": item_id}, repeatable=True)["actionItem"])


def read(item: Any) -> Any:
    """JSON is fetched as text, since parsing a response would round its numbers."""
    item["arguments"] = output.exact(item.pop("argumentsText"))
    item["metadata"] = output.exact(item.pop("metadataText"))
    if answer := item["answer"]:
        answer["arguments"] = output.exact(answer.pop("argumentsText"))
    return item


def state(item: Any) -> str:
    if item["revokedBy"]:
        return _saying(f"revoked by {item['revokedBy']['name']}", item["revokeText"])
    if answer := item["answer"]:
        return _saying(
            f"{answer['outcome'].lower()} by {answer['by']['name']}", answer["option"], answer["text"]
        )
    return "open"


def describe(item: Any) -> Iterator[str]:
    """What will run comes last, where a long explanation cannot push it off the screen."""
    yield from _block("Body", item["body"] and output.split(item["body"]))
    yield from _block("Metadata", None if item["metadata"] is None else output.indented(item["metadata"]))
    fields = {
        item["kind"].title(): item["title"],
        "Link": item["url"],
        "From": f"{item['raisedBy']['name']} in {item['workspace']['slug']}",
        "Session": item["session"],
        "To": ", ".join(role["name"] for role in item["targets"]),
        "Priority": item["priority"].lower(),
        "Raised": moment(item["raisedAt"]),
        "Expires": item["open"] and moment(item["hold"]["expiresAt"]),
        "State": state(item),
        "Started": moment(item["redeemedAt"]),
        "Result": (ran := item["result"])
        and _saying("succeeded" if ran["succeeded"] else "failed", ran["text"]),
        "Tool": item["tool"],
    }
    yield from (f"{label:<10}{value}" for label, value in fields.items() if value)
    yield from _block("Choices", item["options"])
    yield from _block("Arguments", None if item["arguments"] is None else output.indented(item["arguments"]))


def moment(stamp: str | None) -> str:
    """In local time."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S}" if stamp else ""


def _block(label: str, lines: list[str] | None) -> Iterator[str]:
    """The margin keeps an agent's lines from passing for ours."""
    if lines:
        yield label
        yield from (f"  | {line}" for line in lines)


def _saying(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))
