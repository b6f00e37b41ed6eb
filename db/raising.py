"""Raising items."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from holdhub.db import caps, escalation, forms, holds, items, locks, people, places, roles, topics, verdicts
from holdhub.db.actors import Caller
from holdhub.db.caps import Caps
from holdhub.db.database import Database, Transaction
from holdhub.db.drafts import Draft
from holdhub.db.errors import Conflict
from holdhub.db.items import Item
from holdhub.db.journal import Audience
from holdhub.db.places import Place
from holdhub.db.roles import Role


async def raise_item(db: Database, caller: Caller, limits: Caps, draft: Draft) -> Item:
    place = places.of(caller, "raise items", draft.session or str(uuid4()))
    await check_schemas(caller, [draft])
    async with db.transaction() as tx:
        await admit(tx, caller, place)
        (item_id,) = await raise_all(tx, caller, limits, place, [draft])
    return await items.reread(db, caller, item_id)


async def check_schemas(caller: Caller, drafts: Sequence[Draft]) -> None:
    """This can be slow, so it comes before any lock."""
    for draft in drafts:
        if draft.schema:
            await forms.check_schema(draft.schema, caller.id)


async def admit(tx: Transaction, caller: Caller, place: Place) -> None:
    """Take the locks for raising. The cap's lock also lines up requests that share an idempotency key."""
    await verdicts.admit(tx, caller, place, locks.cap(place.workspace_id))


async def raise_all(
    tx: Transaction, caller: Caller, limits: Caps, place: Place, drafts: Sequence[Draft]
) -> list[UUID]:
    """Raise items in one session, once admitted. The caps count them together."""
    earlier = [await _raised_before(tx, caller, draft) for draft in drafts]
    new = [draft for draft, item_id in zip(drafts, earlier, strict=True) if item_id is None]
    known = await roles.of(tx, place.workspace_id) if new else []
    for draft in new:  # A wrong role is named even at the cap.
        roles.pick(known, draft.roles)
    await caps.require_room(tx, limits, place, len(new))
    return [
        item_id or await _insert(tx, caller, place, draft, known)
        for draft, item_id in zip(drafts, earlier, strict=True)
    ]


async def _raised_before(tx: Transaction, caller: Caller, draft: Draft) -> UUID | None:
    if draft.idempotency_key is None:
        return None
    row = await tx.row(
        "SELECT id, fingerprint FROM items WHERE (agent_id, idempotency_key) = ($agent, $key)",
        agent=caller.id,
        key=draft.idempotency_key,
    )
    if row and row["fingerprint"] != draft.fingerprint():
        raise Conflict("This idempotencyKey was used for an item with other content. Use a new key.")
    return row["id"] if row else None


async def _insert(tx: Transaction, caller: Caller, place: Place, draft: Draft, known: list[Role]) -> UUID:
    workspace_id, item_id = place.workspace_id, uuid4()
    role_ids = [role.id for role in roles.pick(known, draft.roles)]
    await tx.run(
        """
        WITH hold AS (
            INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item,
                               reason, held_by, expires_at)
            VALUES ($workspace, $hold, 'SESSION', 'SUSPENDED', $agent, $session, true,
                    $reason, $agent, clock_timestamp() + make_interval(secs => $seconds))
        ), item AS (
            INSERT INTO items (workspace_id, id, hold_id, agent_id, kind, priority, title, body, tool,
                               arguments, metadata, options, idempotency_key, fingerprint,
                               approvals_required, requested_by, editable, schema)
            VALUES ($workspace, $item, $hold, $agent, $kind, $priority, $title, $body, $tool,
                    $arguments, $metadata, $options, $key, $fingerprint,
                    $approvals, $requester, $editable, $schema)
        )
        INSERT INTO targets SELECT $workspace, $item, unnest($roles::uuid[])
        """,
        workspace=workspace_id,
        hold=uuid4(),
        item=item_id,
        agent=caller.id,
        session=place.session,
        seconds=draft.expires_in_seconds,
        reason=holds.WAITING,
        kind=draft.kind,
        priority=draft.priority,
        title=draft.title,
        body=draft.body,
        tool=draft.tool,
        arguments=draft.arguments,
        metadata=draft.metadata,
        options=draft.options,
        key=draft.idempotency_key,
        fingerprint=draft.fingerprint() if draft.idempotency_key else None,
        approvals=1 + draft.further_approvals,
        requester=draft.requested_by and await people.requester(tx, draft.requested_by),
        editable=draft.editable,
        schema=draft.schema,
        roles=role_ids,
    )
    await escalation.plan(tx, workspace_id, item_id, draft.escalation, known)
    did = f"asked: {draft.title}"
    tx.record(
        "item.raised",
        caller,
        workspace_id,
        did,
        Audience.ITEM,
        subject=caller.id,
        item=item_id,
        calls=role_ids,
    )
    tx.announce(topics.queue(workspace_id), place.topics[-1])
    if draft.expires_in_seconds:
        tx.announce(topics.deadline(draft.expires_in_seconds))
    return item_id
