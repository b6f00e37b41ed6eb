"""Raising items."""

from uuid import UUID, uuid4

from holdhub.db import caps, credentials, holds, items, locks, roles, topics
from holdhub.db.actors import Caller
from holdhub.db.caps import Caps
from holdhub.db.database import Database, Transaction
from holdhub.db.drafts import Draft
from holdhub.db.errors import Conflict
from holdhub.db.items import Item
from holdhub.db.roles import Role


async def raise_item(db: Database, caller: Caller, limits: Caps, draft: Draft) -> Item:
    workspace_id = caller.as_agent("raise items")
    session = draft.session or str(uuid4())
    async with db.transaction() as tx:
        # The cap's lock also lines up raises that share an idempotency key.
        await locks.take(tx, *locks.scope(workspace_id, caller.id, session), locks.cap(workspace_id))
        item_id = await _raised_before(tx, caller, draft)
        if item_id is None:
            targets = roles.pick(await _roles_for(tx, caller), draft.roles)
            await caps.require_room(tx, limits, workspace_id, caller.id, 1)
            item_id = await _insert(tx, caller, workspace_id, session, draft, targets)
    return await items.reread(db, caller, item_id)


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


async def _roles_for(tx: Transaction, caller: Caller) -> list[Role]:
    """The roles that the agent may address, unless it was revoked while this request waited."""
    row = await tx.row(
        f"""
        SELECT {roles.roles_json("workspace_id = agent.workspace_id")}
        FROM agents AS agent WHERE id = $agent AND revoked_at IS NULL
        """,
        agent=caller.id,
    )
    if row is None:
        raise credentials.ended()
    return roles.roles_from(row[0])


async def _insert(
    tx: Transaction, caller: Caller, workspace_id: UUID, session: str, draft: Draft, targets: list[Role]
) -> UUID:
    item_id = uuid4()
    await tx.run(
        """
        WITH hold AS (
            INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item,
                               reason, held_by)
            VALUES ($workspace, $hold, 'SESSION', 'SUSPENDED', $agent, $session, true, $reason, $agent)
        ), item AS (
            INSERT INTO items (workspace_id, id, hold_id, agent_id, kind, priority, title, body, tool,
                               arguments, metadata, options, idempotency_key, fingerprint)
            VALUES ($workspace, $item, $hold, $agent, $kind, $priority, $title, $body, $tool,
                    $arguments, $metadata, $options, $key, $fingerprint)
        )
        INSERT INTO targets SELECT $workspace, $item, unnest($roles::uuid[])
        """,
        workspace=workspace_id,
        hold=uuid4(),
        item=item_id,
        agent=caller.id,
        session=session,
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
        roles=[role.id for role in targets],
    )
    tx.announce(topics.queue(workspace_id), within=workspace_id)
    return item_id
