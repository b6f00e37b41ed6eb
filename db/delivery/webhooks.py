"""Webhooks, as their managers see them. `outbox` is the sender's side."""

import secrets
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID, uuid4

from yarl import URL

from holdhub.db import access, audit, feed, inputs, journal, paging, topics, workspaces
from holdhub.db.access import Authority
from holdhub.db.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import InvalidInput, TooLarge
from holdhub.db.origins import plain_origin_of
from holdhub.db.paging import Page

MAX_PER_WORKSPACE = 20
MAX_REDELIVERIES = 1000
_URL_CHARACTERS = 2048


@dataclass(frozen=True, slots=True)
class Webhook:
    id: UUID
    workspace_id: UUID
    url: str
    kinds: list[str] | None
    created_by: Actor
    created_at: datetime
    failures: int
    retry_at: datetime | None


@dataclass(frozen=True, slots=True)
class WebhookSecret:
    id: UUID
    secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Attempt:
    number: int
    event_id: UUID
    kind: str
    at: datetime
    status: int | None
    failure: str | None


async def create(
    db: Database, caller: Caller, slug: str, url: str, kinds: Sequence[str] | None
) -> WebhookSecret:
    webhook_id, secret, url = uuid4(), secrets.token_bytes(32), _address(url)
    wanted = None if kinds is None else _kinds(kinds)
    async with db.transaction() as tx:
        workspace = await workspaces.managed(tx, caller, slug)
        if len(await of(tx, caller, workspace.id)) >= MAX_PER_WORKSPACE:
            raise TooLarge(f"A workspace has at most {MAX_PER_WORKSPACE} webhooks. Delete one first.")
        await tx.run(
            """
            INSERT INTO webhooks (workspace_id, id, url, kinds, secret, created_by, position)
            VALUES ($workspace, $id, $url, $kinds, $secret, $by, $position)
            """,
            workspace=workspace.id,
            id=webhook_id,
            url=url,
            kinds=wanted,
            secret=secret,
            by=caller.id,
            position=await feed.newest(tx),
        )
        # The rest of an address may be a secret.
        tx.record("webhook.created", caller, workspace.id, f"added a webhook to {plain_origin_of(url)}")
    return WebhookSecret(webhook_id, f"whsec_{b64encode(secret).decode()}")


async def delete(db: Database, caller: Caller, webhook_id: str) -> None:
    async with db.transaction() as tx:
        hook = await _in_charge_of(tx, caller, webhook_id)
        await tx.run("DELETE FROM webhooks WHERE id = $id", id=hook.id)
        tx.record(
            "webhook.deleted",
            caller,
            hook.workspace_id,
            f"deleted the webhook to {plain_origin_of(hook.url)}",
        )


async def redeliver(db: Database, caller: Caller, webhook_id: str, event_id: str | None) -> Webhook:
    """End any back-off, and have one event of the workspace's trail sent again if one is named."""
    async with db.transaction() as tx:
        hook = await _in_charge_of(tx, caller, webhook_id)
        if event_id is not None:
            await _ask_again(tx, hook, inputs.identifier(event_id, "event"))
        await tx.run("UPDATE webhooks SET held_until = NULL WHERE id = $id AND lease IS NULL", id=hook.id)
        tx.announce(topics.WEBHOOKS)
        return await find(tx, caller, webhook_id)


async def of(db: Queries, caller: Caller, workspace_id: UUID) -> list[Webhook]:
    await access.require(db, caller, Authority.WORKSPACES_MANAGE, workspace_id)
    return await select(db, "workspace_id = $workspace", workspace=workspace_id)


async def find(db: Queries, caller: Caller, webhook_id: str) -> Webhook:
    manages = access.has(Authority.WORKSPACES_MANAGE, "$caller", "hook.workspace_id")
    for hook in await select(
        db, f"id = $id AND {manages}", id=inputs.identifier(webhook_id, "webhook"), caller=caller.id
    ):
        return hook
    raise inputs.unknown("webhook")


async def attempts(
    db: Database, _: Caller, workspace_id: UUID, webhook_id: UUID, first: int, after: str | None
) -> Page[Attempt]:
    """Whoever may see a webhook may see its log."""
    (start,) = paging.position(after, "attempts", paging.whole) if after else (feed.END,)
    own = "FROM webhook_attempts WHERE (workspace_id, webhook_id) = ($workspace, $id)"
    rows = await db.rows(
        f"""
        SELECT number, event_id, kind, at, status, failure {own} AND number < $start
        ORDER BY number DESC LIMIT $limit
        """,
        workspace=workspace_id,
        id=webhook_id,
        start=start,
        limit=paging.limit(first),
    )
    return paging.page(
        [Attempt(*row) for row in rows],
        first,
        lambda attempt: paging.cursor("attempts", attempt.number),
        lambda: db.value(f"SELECT count(*) {own}", workspace=workspace_id, id=webhook_id),
    )


async def select(db: Queries, condition: str, **parameters: object) -> list[Webhook]:
    rows = await db.rows(
        f"""
        SELECT id, workspace_id, url, kinds, {actor_json("hook.created_by")} AS created_by, created_at,
               failures, CASE WHEN failures > 0 AND lease IS NULL THEN held_until END AS retry_at
        FROM webhooks AS hook WHERE {condition} ORDER BY created_at
        """,
        **parameters,
    )
    return [Webhook(**{**dict(row), "created_by": actor_from(row["created_by"])}) for row in rows]


async def _in_charge_of(tx: Transaction, caller: Caller, webhook_id: str) -> Webhook:
    hook = await find(tx, caller, webhook_id)
    await access.take_charge(tx, caller, Authority.WORKSPACES_MANAGE, hook.workspace_id)
    return await find(tx, caller, webhook_id)


async def _ask_again(tx: Transaction, hook: Webhook, event_id: UUID) -> None:
    if not await tx.rows(
        audit.positions("$workspace", "id = $event"), workspace=hook.workspace_id, event=event_id, limit=1
    ):
        raise inputs.unknown("event")
    waiting = await tx.value(
        """
        UPDATE webhooks SET redeliveries = array_remove(redeliveries, $event) || $event::uuid
        WHERE id = $id RETURNING cardinality(redeliveries)
        """,
        id=hook.id,
        event=event_id,
    )
    if waiting > MAX_REDELIVERIES:
        raise TooLarge(f"{MAX_REDELIVERIES} redeliveries are waiting already. Let them go out first.")


def _address(typed: str) -> str:
    try:
        url = str(URL(inputs.line(typed, "url", _URL_CHARACTERS)).with_fragment(None))
    except ValueError:
        url = ""
    if not plain_origin_of(url):
        raise InvalidInput(
            "url must look like https://example.com/hook, with no user name or password in it."
        )
    return url


def _kinds(typed: Sequence[str]) -> list[str]:
    kinds = sorted({inputs.key(inputs.line(kind, "kinds")) for kind in typed})
    if not kinds:
        raise InvalidInput("kinds is empty. Name some, or leave it out for all.")
    for kind in kinds:
        if kind not in journal.KINDS:
            raise InvalidInput(
                f"There is no kind of event {kind!r}. The kinds are: {', '.join(journal.KINDS)}."
            )
    return kinds
