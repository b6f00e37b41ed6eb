"""An item as the command shows it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from holdhub_client import Hub, exact_json
from holdhub_client.cli import output, values
from holdhub_client.cli.diffs import Differ
from holdhub_client.cli.lines import QUOTED, Line
from holdhub_client.documents import document
from holdhub_client.records import Rule, decider


def fetch(hub: Hub, item_id: str) -> Any:
    return read(hub.graphql(document("ShowItem"), {"id": item_id}, repeatable=True)["actionItem"])


def fetch_with_comments(hub: Hub, item_id: str) -> Any:
    return read(hub.graphql(document("ShowItemWithComments"), {"id": item_id}, repeatable=True)["actionItem"])


def read(item: Any) -> Any:
    """JSON is fetched as text, since parsing a response would round its numbers."""
    item["arguments"] = output.exact(item.pop("argumentsText"))
    item["metadata"] = output.exact(item.pop("metadataText"))
    item["schema"] = output.exact(item.pop("schemaText"))
    if answer := item["answer"]:
        answer["arguments"] = output.exact(answer.pop("argumentsText"))
        answer["data"] = output.exact(answer.pop("dataText"))
    return item


def state(item: Any) -> str:
    if item["revokedBy"]:
        return _joined(outcome(item), item["revokeText"])
    if answer := item["answer"]:
        return _joined(outcome(item), answer["option"], answer["text"])
    return "abandoned by its agent, so it can only be denied or cleared" if item["abandonedAt"] else "open"


def outcome(item: Any) -> str:
    """Of a settled item, as in "denied by Ann"."""
    if item["revokedBy"]:
        return f"revoked by {item['revokedBy']['name']}"
    answer = item["answer"]
    by = decider(answer["outcome"], answer["by"]["name"], answer["automatic"], Rule.read(item["rule"]))
    return f"{answer['outcome'].lower()}{' automatically' * answer['automatic']} by {by}"


def votes(item: Any) -> str:
    names = [voter["name"] for voter in item["approvedBy"]]
    return _joined(f"{len(names)} of {item['approvalsRequired']}", ", ".join(names))


def describe(item: Any, edit: object = None) -> Iterator[str | Line]:
    """What will run, and what people said of it, come last: no explanation can push them off the screen.

    `edit` is the arguments that the reader is about to approve in place of the item's.
    """
    answer = item["answer"] or {}
    if answer.get("edited"):
        edit = answer["arguments"]
    yield from _block("Body", _quoted(output.split(item["body"]) if item["body"] else []))
    yield from _json_block("Metadata", item["metadata"])
    yield from _json_block("Schema", item["schema"])
    fields = {
        item["kind"].title(): item["title"],
        "Link": item["url"],
        "From": f"{item['raisedBy']['name']} in {item['workspace']['slug']}",
        "For": item["requestedBy"] and item["requestedBy"]["name"],
        "Session": item["session"],
        "To": ", ".join(role["name"] for role in item["targets"]),
        "Rule": (rule := item["rule"])
        and f"{rule['name']} ({rule['effect'].lower()}, policy version {rule['policyVersion']})",
        "Priority": item["priority"].lower(),
        "Raised": moment(item["raisedAt"]),
        "Expires": item["open"] and moment(item["hold"]["expiresAt"]),
        "State": state(item),
        "Approvals": item["approvalsRequired"] > 1 and votes(item),
        "Editable": item["editable"]
        and item["open"]
        and not item["abandonedAt"]
        and "yes, with `hold approve --arguments`",
        "Started": moment(item["redeemedAt"]),
        "Result": (ran := item["result"])
        and _joined("succeeded" if ran["succeeded"] else "failed", ran["text"]),
        "Tool": item["tool"],
    }
    yield from (_field(label, value) for label, value in fields.items() if value)
    yield from _block("Choices", _quoted(item["options"]))
    yield from _call(answer.get("data"), item["arguments"], edit)
    for comment in item["comments"]:
        label = "Vote" if comment["withVote"] else "Comment"
        yield _field(label, f"{moment(comment['at'])} by {comment['by']['name']}")
        yield from _quoted(output.split(comment["text"]))


def _call(data: object, arguments: object, edit: object) -> Iterator[str | Line]:
    differ = Differ()
    if data is not None:
        yield from _block("Data", values.shown(data, differ))
    if edit is not None:
        old, new = (exact_json.loads(output.compact(each)) for each in (arguments, edit))
        yield from _block("Edits", list(values.edits(old, new, differ)))
        yield from _block("Arguments, as edited", values.shown(edit, differ))
    elif arguments is not None:
        yield from _block("Arguments", values.shown(arguments, differ))


def moment(stamp: str | None) -> str:
    """In local time."""
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M:%S}" if stamp else ""


def _field(label: str, value: str) -> Line:
    return Line(f"{label:<10}", value)


def _quoted(lines: Iterable[str]) -> list[Line]:
    return [Line(QUOTED, line) for line in lines]


def _block(label: str, lines: list[Line]) -> list[str | Line]:
    return [label, *lines] if lines else []


def _json_block(label: str, value: object) -> list[str | Line]:
    return [] if value is None else _block(label, _quoted(output.indented(value)))


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))
