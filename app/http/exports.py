"""The audit trail as JSON Lines or CSV."""

import csv
import io
import unicodedata
from collections.abc import AsyncIterator, Callable
from datetime import datetime
from urllib.parse import quote
from uuid import UUID

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from holdhub.app import serializers
from holdhub.app.http import authentication, export_filters
from holdhub.db.core import byte_shares
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.errors import NotFound
from holdhub.db.events import audit
from holdhub.db.events.audit import ExportRecord, Identity
from holdhub.db.events.reading import Event
from holdhub.db.items.records import Answer, Item
from holdhub.db.workspaces import workspaces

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
_OF_ITEM: dict[str, Callable[[Item[str]], object]] = {
    "item_id": lambda item: item.id,
    "agent": lambda item: item.raised_by.name,
    "requested_by": lambda item: item.requested_by and item.requested_by.name,
    "session": lambda item: item.session,
    "title": lambda item: item.title,
    "body": lambda item: item.body,
    "tool": lambda item: item.tool,
    "arguments": lambda item: item.arguments,
    "options": lambda item: "\n".join(orjson.loads(item.options)),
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
_OF_ANSWER: dict[str, Callable[[Answer[str]], object]] = {
    "outcome": lambda answer: answer.outcome,
    "answered_by": lambda answer: answer.by.name,
    "answered_at": lambda answer: answer.at,
    "answer_text": lambda answer: answer.text,
    "option": lambda answer: answer.option,
    "edited_arguments": lambda answer: answer.arguments if answer.edited else None,
    "data": lambda answer: answer.data,
}


def _identity(record: ExportRecord, who: Actor | None) -> Identity:
    return record.identities.get(who.id, _NO_IDENTITY) if who else _NO_IDENTITY


def _answerer(record: ExportRecord) -> Actor | None:
    return record.item.answer.by if record.item and record.item.answer else None


def _approvers_accounts(record: ExportRecord) -> str:
    known = [_identity(record, voter) for voter in record.item.approved_by] if record.item else []
    return "\n".join(person.email or person.external_id or "" for person in known)


_NO_IDENTITY = Identity(UUID(int=0), None, None)
# New columns go last, so that a program which reads them by position keeps working.
_OF_RECORD: dict[str, Callable[[ExportRecord], object]] = {
    "actor_email": lambda record: _identity(record, record.event.actor).email,
    "actor_external_id": lambda record: _identity(record, record.event.actor).external_id,
    "answered_by_id": lambda record: (by := _answerer(record)) and by.id,
    "answered_by_email": lambda record: _identity(record, _answerer(record)).email,
    "answered_by_external_id": lambda record: _identity(record, _answerer(record)).external_id,
    "approved_by_accounts": _approvers_accounts,
    "requested_by_id": lambda record: (
        record.item and record.item.requested_by and record.item.requested_by.id
    ),
    "rule": lambda record: record.item and record.item.rule and record.item.rule.name,
    "policy_version": lambda record: record.item and record.item.rule and record.item.rule.policy_version,
    "automatic": lambda record: record.item and record.item.answer and record.item.answer.automatic,
    "abandoned_at": lambda record: record.item and record.item.abandoned_at,
    "detailed_outcome": lambda record: record.outcome,
    "priority": lambda record: record.item and record.item.priority.name,
    "item_kind": lambda record: record.item and record.item.kind,
    "raised_at": lambda record: record.item and record.item.raised_at,
    "expires_at": lambda record: record.item and record.item.hold.expires_at,
    "approvals_required": lambda record: record.item and record.item.approvals_required,
    "editable": lambda record: record.item and record.item.editable,
    "revoked_by": lambda record: record.item and record.item.revoked_by and record.item.revoked_by.name,
}


async def trail(request: Request, caller: Caller) -> Response:
    hub, form = authentication.hub_of(request), request.path_params["format"].lower()
    if form not in _MEDIA_TYPES:
        raise NotFound("The audit trail comes as audit.jsonl or audit.csv.")
    wanted = export_filters.parse(request.query_params)
    workspace = await workspaces.find(hub.db, caller, request.path_params["slug"])
    batches = audit.export(hub.db, caller, workspace.id, wanted)
    first = await anext(batches)  # Now, so that a refusal still has a status of its own.

    def written(each: ExportRecord) -> bytes:
        if form == "csv":
            return _csv([_row(each)])
        line = serializers.event(
            each.event, each.item, workspace.slug, hub.public_url, identities=each.identities
        )
        if isinstance(item := line["item"], dict):
            item["detailedOutcome"] = each.outcome
        return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)

    async def stream(batch: list[ExportRecord] | None) -> AsyncIterator[bytes]:
        """An error from here on breaks the connection, so that part of a trail cannot pass for the whole."""
        if form == "csv":  # Without a byte-order mark, Excel misreads UTF-8.
            yield "\ufeff".encode() + _csv([[*_OF_EVENT, *_OF_ITEM, *_OF_ANSWER, *_OF_RECORD]])
        while batch is not None:
            batch.reverse()
            while batch:
                lines = bytearray()
                while batch and len(lines) < byte_shares.SMALL_BYTES:
                    lines += written(batch.pop())
                yield bytes(lines)
            byte_shares.release_reply()
            batch = await anext(batches, None)

    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(workspace.slug)}-audit.{form}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(stream(first), media_type=_MEDIA_TYPES[form], headers=headers)


def _row(record: ExportRecord) -> list[str]:
    item, answer = record.item, record.item and record.item.answer
    values = [read(record.event) for read in _OF_EVENT.values()]
    values += [item and read(item) for read in _OF_ITEM.values()]
    values += [answer and read(answer) for read in _OF_ANSWER.values()]
    values += [read(record) for read in _OF_RECORD.values()]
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
