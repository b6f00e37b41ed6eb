"""Writing the rows of items that `raising` has accepted. An automatic one is written as settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson
from sqlalchemy import JSON, Select, Text, Uuid, column, func, insert, literal, select, true

from holdhub.db import tables
from holdhub.db.core import ids, large_text
from holdhub.db.core.actors import Actor
from holdhub.db.core.database import Transaction
from holdhub.db.core.event_details.items import ItemDetails, ItemRaised, ItemRedeemed, ItemSettled
from holdhub.db.core.keyed_content import Content
from holdhub.db.core.statements import Statement, nested, param, per_row
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items import history
from holdhub.db.items.drafts import Draft
from holdhub.db.items.records import audience_of
from holdhub.db.policy.rules import RuleMatch, Step
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import Outcome
from holdhub.db.workspaces import roles
from holdhub.db.workspaces.roles import Role

# The stored reason of an item's hold. Those who may see the item are shown its title instead.
_HOLD_REASON = "Waiting for an answer"
_BYTES_PER_INSERT = 2 * 2**20


@dataclass(frozen=True, slots=True)
class AutomaticAnswer:
    outcome: Outcome
    by: Actor
    text: str | None = None
    standing_id: UUID | None = None


@dataclass(frozen=True, slots=True)
class NewItem:
    id: UUID
    agent: Actor
    scope: AgentScope
    draft: Draft  # On its rule's terms. `targets` and `steps` stand for its roles and escalation.
    targets: list[Role]
    steps: list[Step]
    requester_id: UUID | None
    rule: RuleMatch | None
    answer: AutomaticAnswer | None = None
    content: Content | None = None  # Of what the agent sent, if it has an idempotency key.
    attempt: str | None = None  # The one that redeems it at once.

    @property
    def role_ids(self) -> list[UUID]:
        return [role.id for role in self.targets]


# One statement writes a whole batch. `$items` is a JSON list of pairs: a row of `items`, and what goes
# into the other tables. Each item's deadlines count from the same moment as its hold.
_INSERT = Statement("""
    WITH new AS MATERIALIZED (
        SELECT item, related.*, clock_timestamp() AS at
        FROM json_array_elements($items) AS pair,
            json_populate_record(NULL::items, pair->0) AS item,
            json_to_record(pair->1) AS related (
                session text, seconds int, role_ids uuid[], steps json, answered_by uuid, answer_text text
            )
    ), hold AS (
        INSERT INTO holds (
            workspace_id, id, scope, strength, agent_id, session, for_item, reason, held_by, taken_at,
            expires_at, released_by, release_text, released_at, release_cause
        )
        SELECT (item).workspace_id, (item).hold_id, 'SESSION', 'SUSPENDED', (item).agent_id, session, true,
            $reason, (item).agent_id, at, at + make_interval(secs => seconds), answered_by, answer_text,
            CASE WHEN answered_by IS NOT NULL THEN at END,
            CASE WHEN answered_by IS NOT NULL THEN 'ANSWERED' END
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
        idempotency_key, fingerprint, approvals_required, requested_by, editable, schema,
        field_checksums, rule_name, rule_effect, policy_version, standing_id, automatic_at
    )
    SELECT workspace_id, id, hold_id, agent_id, kind, priority, title, body, tool, arguments, metadata,
        options, idempotency_key, fingerprint, approvals_required, requested_by, editable, schema,
        field_checksums, rule_name, rule_effect, policy_version, standing_id,
        CASE WHEN answered_by IS NOT NULL THEN at END
    FROM (SELECT (item).*, at, answered_by FROM new) AS item
""")


def _store_answers() -> Select[*tuple[Any, ...]]:
    """What `settling.settle` stores beside the release of a hold, and the redemption."""
    texts = (column(name, Text) for name in ("session", "outcome", "attempt"))
    answered = (
        func.json_to_recordset(param("answers", JSON))
        .table_valued(column("item_id", Uuid), *texts)
        .render_derived("answered", with_types=True)
    )
    item = tables.items.c
    its_item = nested(tables.items, *item["workspace_id", "agent_id"], item.automatic_at.label("settled_at"))
    found = per_row(its_item.where(item.id == answered.c.item_id)).lateral("item")
    settled = (
        select(answered, found, literal(history.AUTOMATIC).label("kind"))
        .join_from(answered, found, true())
        .cte("settled")
    )
    key = ("workspace_id", "item_id")
    spent = select(*settled.c[*key, "settled_at", "attempt"]).where(settled.c.attempt.is_not(None))
    return select(1).add_cte(
        insert(tables.answers)
        .from_select([*key, "outcome"], select(*settled.c[*key, "outcome"]))
        .cte("stored"),
        insert(tables.grants).from_select([*key, "redeemed_at", "attempt"], spent).cte("redeemed"),
        *history.recording(settled),
    )


_STORE_ANSWERS = Statement(_store_answers())


async def write(tx: Transaction, accepted: Sequence[NewItem]) -> None:
    for part in large_text.split_by_size(accepted, lambda item: item.draft.size, _BYTES_PER_INSERT):
        if part:
            rows = _json([(_row(item), _related(item)) for item in part])
            await tx.run(_INSERT, items=rows, reason=_HOLD_REASON)
    if answers := [
        {
            "item_id": item.id,
            "session": item.scope.session,
            "outcome": answer.outcome,
            "attempt": item.attempt,
        }
        for item in accepted
        if (answer := item.answer)
    ]:
        tx.run_with_commit(_STORE_ANSWERS, answers=_json(answers))
    for item in accepted:
        if item.answer:
            _record_answered(tx, item, item.answer)
        else:
            _record_asked(tx, item)
        if item.answer and item.answer.standing_id:
            tx.count("decisions", "standing")
        elif item.rule:
            tx.count("decisions", item.rule.effect.lower())


def _json(value: object) -> str:
    return orjson.dumps(value, default=str).decode()


def _row(item: NewItem) -> dict[str, object]:
    draft, rule = item.draft, item.rule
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
        "fingerprint": item.content and rf"\x{item.content.fingerprint.hex()}",
        "field_checksums": item.content and item.content.checksums,
        "approvals_required": 1 + draft.further_approvals,
        "requested_by": item.requester_id,
        "editable": draft.editable,
        "schema": draft.schema,
        "rule_name": rule and rule.name,
        "rule_effect": rule and rule.effect,
        "policy_version": rule and rule.policy_version,
        "standing_id": item.answer and item.answer.standing_id,
    }


def _related(item: NewItem) -> dict[str, object]:
    related: dict[str, object] = {"session": item.scope.session, "role_ids": item.role_ids}
    if item.answer:
        return related | {"answered_by": item.answer.by.id, "answer_text": item.answer.text}
    steps = [
        {"number": number, "after": after, "roles": role_ids}
        for number, (after, role_ids) in enumerate(item.steps)
    ]
    return related | {"seconds": item.draft.expires_in_seconds, "steps": steps}


def _record_asked(tx: Transaction, item: NewItem) -> None:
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
    if waits := [*filter(None, [draft.expires_in_seconds]), *(step.after_seconds for step in item.steps)]:
        tx.announce(keys.deadline(min(waits)))


def _record_answered(tx: Transaction, item: NewItem, answer: AutomaticAnswer) -> None:
    title, rule = item.draft.title, item.rule
    settled = ItemSettled(
        title,
        answer.outcome,
        edited=False,
        automatic=True,
        standing_id=answer.standing_id,
        rule=rule.name if rule else None,
        policy_version=rule.policy_version if rule else None,
    )
    events: list[tuple[ItemDetails, Actor]] = [
        (ItemRaised(title, roles.names(item.targets)), item.agent),
        (settled, answer.by),
    ]
    for details, by in [*events, (ItemRedeemed(title), item.agent)] if item.attempt else events:
        tx.record(
            details,
            by,
            item.scope.workspace_id,
            subject=item.agent.id,
            item=item.id,
            audience=audience_of(automatic=True),
        )
    tx.announce(keys.item(item.id))
