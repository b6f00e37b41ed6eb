"""The audit trail as JSON Lines or CSV."""

import csv
import io
import unicodedata
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from urllib.parse import quote

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from holdhub.app import plain, signin
from holdhub.db import audit, workspaces
from holdhub.db.actors import Caller
from holdhub.db.audit import Line
from holdhub.db.errors import NotFound
from holdhub.db.feed import Event
from holdhub.db.items import Answer, Item

_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}

_OF_EVENT: dict[str, Callable[[Event], object]] = {
    "at": lambda event: event.at,
    "event_id": lambda event: event.id,
    "kind": lambda event: event.kind,
    "actor": lambda event: event.actor.name,
    "actor_id": lambda event: event.actor.id,
    "summary": lambda event: event.summary,
    "details": lambda event: event.body,
}
_OF_ITEM: dict[str, Callable[[Item], object]] = {
    "item_id": lambda item: item.id,
    "agent": lambda item: item.raised_by.name,
    "requested_by": lambda item: item.requested_by and item.requested_by.name,
    "session": lambda item: item.session,
    "title": lambda item: item.title,
    "body": lambda item: item.body,
    "tool": lambda item: item.tool,
    "arguments": lambda item: item.arguments,
    "options": lambda item: "\n".join(item.options),
    "schema": lambda item: item.schema,
    "metadata": lambda item: item.metadata,
    "targets": lambda item: "\n".join(role.name for role in item.targets),
    "approved_by": lambda item: "\n".join(voter.name for voter in item.approved_by),
    "revoked_at": lambda item: item.revoked_at,
    "revoke_text": lambda item: item.revoke_text,
    "redeemed_at": lambda item: item.redeemed_at,
    "succeeded": lambda item: item.result and item.result.succeeded,
    "result": lambda item: item.result and item.result.text,
}
_OF_ANSWER: dict[str, Callable[[Answer], object]] = {
    "outcome": lambda answer: answer.outcome,
    "answered_by": lambda answer: answer.by.name,
    "answered_at": lambda answer: answer.at,
    "answer_text": lambda answer: answer.text,
    "option": lambda answer: answer.option,
    "edited_arguments": lambda answer: answer.arguments if answer.edited else None,
    "data": lambda answer: answer.data,
}


async def trail(request: Request, caller: Caller) -> Response:
    hub, form = signin.hub_of(request), request.path_params["format"].lower()
    if form not in _MEDIA_TYPES:
        raise NotFound("The audit trail comes as audit.jsonl or audit.csv.")
    workspace = await workspaces.find(hub.db, caller, request.path_params["slug"])
    batches = audit.lines(hub.db, caller, workspace.id)
    first = await anext(batches)  # Now, so that a refusal still has a status of its own.

    def written(lines: list[Line]) -> bytes:
        if form == "csv":
            return _csv([_row(line) for line in lines])
        return b"".join(
            orjson.dumps(plain.event(line, workspace.slug, hub.public_url)) + b"\n" for line in lines
        )

    async def stream() -> AsyncIterator[bytes]:
        """A fault from here on breaks the connection, so that part of a trail cannot pass for the whole."""
        if form == "csv":  # Without the mark, Excel misreads UTF-8.
            yield "\ufeff".encode() + _csv([[*_OF_EVENT, *_OF_ITEM, *_OF_ANSWER]])
        yield written(first)
        async for batch in batches:
            yield written(batch)

    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(workspace.slug)}-audit.{form}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(stream(), media_type=_MEDIA_TYPES[form], headers=headers)


def _row(line: Line) -> list[str]:
    item, answer = line.item, line.item and line.item.answer
    values = [read(line.event) for read in _OF_EVENT.values()]
    values += [item and read(item) for read in _OF_ITEM.values()]
    values += [answer and read(answer) for read in _OF_ANSWER.values()]
    return [_cell(value) for value in values]


def _cell(value: object) -> str:
    """A leading apostrophe makes a spreadsheet take as text what it would run as a formula."""
    text = "" if value is None else value.isoformat() if isinstance(value, datetime) else str(value)
    start = next((c for c in text if unicodedata.category(c)[0] not in "CZ"), "")
    runs = unicodedata.normalize("NFKC", start).startswith(("=", "+", "-", "@")) or text.startswith(
        ("\t", "\r", "\n")
    )
    return f"'{text}" if runs else text


def _csv(rows: list[list[str]]) -> bytes:
    csv.writer(sheet := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return sheet.getvalue().encode()
