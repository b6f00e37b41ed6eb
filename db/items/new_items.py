"""Writing the rows of items that `raising` has accepted."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import orjson

from holdhub.db.core import ids
from holdhub.db.core.actors import Actor
from holdhub.db.core.database import Transaction
from holdhub.db.core.event_details.items import ItemRaised
from holdhub.db.core.statements import Statement
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items.drafts import Draft
from holdhub.db.pubsub import keys
from holdhub.db.workspaces import roles
from holdhub.db.workspaces.roles import Role

# The stored reason of an item's hold. Those who may see the item are shown its title instead.
_HOLD_REASON = "Waiting for an answer"


@dataclass(frozen=True, slots=True)
class NewItem:
    id: UUID
    agent: Actor
    scope: AgentScope
    draft: Draft
    fingerprint: bytes | None  # The draft's, if it has an idempotency key.
    targets: list[Role]
    step_role_ids: list[list[UUID]]
    requester_id: UUID | None

    @property
    def role_ids(self) -> list[UUID]:
        return [role.id for role in self.targets]


# One statement writes a whole batch. `$items` is a JSON list of pairs: a row of `items`, and what goes
# into the other tables. Each item's deadlines count from the same moment as its hold.
_INSERT = Statement("""
    WITH new AS MATERIALIZED (
        SELECT item, session, seconds, role_ids, steps, clock_timestamp() AS at
        FROM json_array_elements($items) AS pair,
            json_populate_record(NULL::items, pair->0) AS item,
            json_to_record(pair->1) AS related (session text, seconds int, role_ids uuid[], steps json)
    ), hold AS (
        INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item,
                           reason, held_by, taken_at, expires_at)
        SELECT (item).workspace_id, (item).hold_id, 'SESSION', 'SUSPENDED', (item).agent_id, session, true,
               $reason, (item).agent_id, at, at + make_interval(secs => seconds)
        FROM new
    ), target AS (
        INSERT INTO targets (workspace_id, item_id, role_id)
        SELECT (item).workspace_id, (item).id, unnest(role_ids) FROM new
    ), step AS (
        INSERT INTO escalations (workspace_id, item_id, step, due_at, role_ids)
        SELECT (item).workspace_id, (item).id, number, at + make_interval(secs => after), roles
        FROM new, json_to_recordset(steps) AS step (number int, after int, roles uuid[])
    )
    INSERT INTO items (
        workspace_id, id, hold_id, agent_id, kind, priority, title, body, tool, arguments, metadata, options,
        idempotency_key, fingerprint, approvals_required, requested_by, editable, schema
    )
    SELECT workspace_id, id, hold_id, agent_id, kind, priority, title, body, tool, arguments, metadata,
           options, idempotency_key, fingerprint, approvals_required, requested_by, editable, schema
    FROM (SELECT (item).* FROM new) AS item
""")


async def write(tx: Transaction, accepted: Sequence[NewItem]) -> None:
    if accepted:
        rows = orjson.dumps([(_row(item), _related(item)) for item in accepted], default=str).decode()
        await tx.run(_INSERT, items=rows, reason=_HOLD_REASON)
    for item in accepted:
        _record(tx, item)


def _row(item: NewItem) -> dict[str, object]:
    draft = item.draft
    return {
        "workspace_id": item.scope.workspace_id,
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
        "fingerprint": item.fingerprint and rf"\x{item.fingerprint.hex()}",
        "approvals_required": 1 + draft.further_approvals,
        "requested_by": item.requester_id,
        "editable": draft.editable,
        "schema": draft.schema,
    }


def _related(item: NewItem) -> dict[str, object]:
    steps = enumerate(zip(item.draft.escalation, item.step_role_ids, strict=True))
    return {
        "session": item.scope.session,
        "seconds": item.draft.expires_in_seconds,
        "role_ids": item.role_ids,
        "steps": [
            {"number": number, "after": step.after_seconds, "roles": role_ids}
            for number, (step, role_ids) in steps
        ],
    }


def _record(tx: Transaction, item: NewItem) -> None:
    draft, workspace_id = item.draft, item.scope.workspace_id
    tx.record(
        ItemRaised(draft.title, roles.names(item.targets)),
        item.agent,
        workspace_id,
        subject=item.agent.id,
        item=item.id,
        called_roles=item.role_ids,
    )
    tx.announce(keys.queue(workspace_id), item.scope.notification_keys[-1])
    if waits := [
        *filter(None, [draft.expires_in_seconds]),
        *(step.after_seconds for step in draft.escalation),
    ]:
        tx.announce(keys.deadline(min(waits)))
