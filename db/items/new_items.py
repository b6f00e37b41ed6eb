"""Writing the rows of items that `raising` has accepted."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import orjson

from holdhub.db import holds, ids, topics
from holdhub.db.actors import Actor
from holdhub.db.database import Transaction
from holdhub.db.drafts import Draft
from holdhub.db.journal import Audience
from holdhub.db.places import Place


@dataclass(frozen=True, slots=True)
class NewItem:
    id: UUID
    agent: Actor
    place: Place
    draft: Draft
    role_ids: list[UUID]
    step_role_ids: list[list[UUID]]
    requester_id: UUID | None


_INSERT = """
    WITH new AS MATERIALIZED (
        SELECT item, more.*, clock_timestamp() AS at FROM json_array_elements($items) AS given,
        json_populate_record(NULL::items, given->0) AS item,
        json_to_record(given->1) AS more (session text, seconds int, role_ids uuid[], steps json)
    ), hold AS (
        INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item,
                           reason, held_by, taken_at, expires_at)
        SELECT (item).workspace_id, (item).hold_id, 'SESSION', 'SUSPENDED', (item).agent_id, session, true,
               $reason, (item).agent_id, at, at + make_interval(secs => seconds)
        FROM new
    ), target AS (
        INSERT INTO targets SELECT (item).workspace_id, (item).id, unnest(role_ids) FROM new
    ), step AS (
        INSERT INTO escalations
        SELECT (item).workspace_id, (item).id, number, at + make_interval(secs => after), roles
        FROM new, json_to_recordset(steps) AS step (number int, after int, roles uuid[])
    )
    INSERT INTO items SELECT (item).* FROM new
"""


async def write(tx: Transaction, accepted: Sequence[NewItem]) -> None:
    if accepted:
        rows = orjson.dumps([(_row(item), _more(item)) for item in accepted], default=str).decode()
        await tx.run(_INSERT, items=rows, reason=holds.WAITING)
    for item in accepted:
        _tell(tx, item)


def _row(item: NewItem) -> dict[str, object]:
    draft = item.draft
    return {
        "workspace_id": item.place.workspace_id,
        "id": item.id,
        "hold_id": ids.in_time_order(),
        "agent_id": item.agent.id,
        "kind": draft.kind,
        "priority": draft.priority,
        "title": draft.title,
        "body": draft.body,
        "tool": draft.tool,
        "arguments": draft.arguments,
        "metadata": draft.metadata,
        "options": draft.options,
        "idempotency_key": draft.idempotency_key,
        "fingerprint": draft.idempotency_key and rf"\x{draft.fingerprint().hex()}",
        "approvals_required": 1 + draft.further_approvals,
        "requested_by": item.requester_id,
        "editable": draft.editable,
        "schema": draft.schema,
    }


def _more(item: NewItem) -> dict[str, object]:
    steps = enumerate(zip(item.draft.escalation, item.step_role_ids, strict=True))
    return {
        "session": item.place.session,
        "seconds": item.draft.expires_in_seconds,
        "role_ids": item.role_ids,
        "steps": [
            {"number": number, "after": step.after_seconds, "roles": roles} for number, (step, roles) in steps
        ],
    }


def _tell(tx: Transaction, item: NewItem) -> None:
    draft, workspace_id = item.draft, item.place.workspace_id
    tx.record(
        "item.raised",
        item.agent,
        workspace_id,
        f"asked: {draft.title}",
        Audience.ITEM,
        subject=item.agent.id,
        item=item.id,
        calls=item.role_ids,
    )
    tx.announce(topics.queue(workspace_id), item.place.topics[-1])
    if waits := [
        *filter(None, [draft.expires_in_seconds]),
        *(step.after_seconds for step in draft.escalation),
    ]:
        tx.announce(topics.deadline(min(waits)))
