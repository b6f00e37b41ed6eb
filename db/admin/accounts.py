"""Company accounts: what operators do with the people of the whole hub."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

import asyncpg

from holdhub.db import (
    access,
    agents,
    credentials,
    holds,
    inputs,
    items,
    members,
    paging,
    people,
    roles,
    topics,
    webhooks,
    workspaces,
)
from holdhub.db.access import Authority
from holdhub.db.actors import PLATFORM, Actor, ActorKind, Caller
from holdhub.db.agents import Agent
from holdhub.db.credentials import Issued
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict
from holdhub.db.paging import Page
from holdhub.db.webhooks import Webhook

LONGEST_TOKEN = 30 * 86_400


@dataclass(frozen=True, slots=True)
class Person(Actor):
    email: str | None
    external_id: str | None
    disabled_at: datetime | None


async def page(
    db: Database, caller: Caller, search: str | None, first: int, after: str | None
) -> Page[Person]:
    await access.require_operator(db, caller)
    name, person_id = paging.position(after, "people", str, UUID) if after else ("", UUID(int=0))
    matching = "strpos(lower(concat_ws(' ', name, email, external_id)), lower($search)) > 0"
    words = inputs.line(search, "search") if search and search.strip() else ""
    found = await _select(
        db,
        f"{matching} AND (lower(name), id) > (lower($name), $person) ORDER BY lower(name), id LIMIT $limit",
        search=words,
        name=name,
        person=person_id,
        limit=paging.limit(first),
    )
    return paging.page(
        found,
        first,
        lambda person: paging.cursor("people", person.name, person.id),
        lambda: db.value(
            f"SELECT count(*) FROM people JOIN actors USING (id) WHERE {matching}", search=words
        ),
    )


async def find(db: Queries, caller: Caller, person_id: str) -> Person:
    await access.require_operator(db, caller)
    for person in await _select(db, "id = $id", id=inputs.identifier(person_id, "person")):
        return person
    raise inputs.unknown("person")


async def agents_of(db: Queries, caller: Caller, person_id: UUID) -> list[Agent]:
    await access.require_operator(db, caller)
    return await agents.made_by(db, person_id)


async def webhooks_of(db: Queries, caller: Caller, person_id: UUID) -> list[Webhook]:
    await access.require_operator(db, caller)
    return await webhooks.select(db, "created_by = $person", person=person_id)


async def ensure(db: Database, caller: Caller, external_id: str, name: str) -> Actor:
    """Someone who exists takes the name that is given. Another system's id keeps its letter case."""
    external_id, name = inputs.line(external_id, "externalId"), inputs.name(name, "name")
    async with db.transaction() as tx:
        await access.operate(tx, caller)
        new_id = uuid4()
        person_id = await tx.value(
            """
            WITH person AS (
                INSERT INTO people (id, external_id) VALUES ($id, $external)
                ON CONFLICT (external_id) DO UPDATE SET disabled_at = people.disabled_at RETURNING id
            )
            INSERT INTO actors SELECT id, 'PERSON', $name FROM person
            ON CONFLICT (id) DO UPDATE SET name = $name RETURNING id
            """,
            id=new_id,
            external=external_id,
            name=name,
        )
        if person_id == new_id:
            tx.record("person.created", caller, PLATFORM, f"added {name}", subject=person_id)
    return Actor(person_id, ActorKind.PERSON, name)


async def link(db: Database, caller: Caller, person_id: str, external_id: str) -> Actor:
    """Two accounts for one person would let them answer their own request, so an account can take an id."""
    external_id = inputs.line(external_id, "externalId")
    try:
        async with db.transaction() as tx:
            await access.operate(tx, caller)
            person = await find(tx, caller, person_id)
            if person.external_id != external_id:
                await tx.run(
                    "UPDATE people SET external_id = $external WHERE id = $id",
                    id=person.id,
                    external=external_id,
                )
                tx.record(
                    "person.linked", caller, PLATFORM, f"gave {person.name} an external id", subject=person.id
                )
    except asyncpg.UniqueViolationError:
        raise Conflict("Another person has this externalId. Give them another first.") from None
    return person


async def issue_token(db: Database, caller: Caller, person_id: str, seconds: int) -> Issued:
    inputs.seconds(seconds, "expiresInSeconds", LONGEST_TOKEN)
    async with db.transaction() as tx:
        await access.operate(tx, caller)
        caller.require_own_credential()
        person = await find(tx, caller, person_id)
        await people.require_enabled(tx, person.id)
        await credentials.end(tx, person.id, "delegated AND expires_at < now()")
        life = min(filter(None, [await credentials.remaining(tx, caller), timedelta(seconds=seconds)]))
        tx.record("token.created", caller, PLATFORM, f"issued a token for {person.name}", subject=person.id)
        return await credentials.issue(
            tx, person.id, caller, f"Issued by {caller.name}", life=life, delegated=True
        )


async def disable(db: Database, caller: Caller, person_id: str) -> Actor:
    """The whole platform is locked, so nothing that the person began can commit after this has."""
    async with db.transaction() as tx:
        await access.take_charge(tx, caller, Authority.WORKSPACES_MANAGE, PLATFORM)
        person = await find(tx, caller, person_id)
        if person.disabled_at is None:
            await tx.run(
                "UPDATE people SET disabled_at = now(), password_hash = NULL WHERE id = $id", id=person.id
            )
            await credentials.end(tx, person.id)
            await _withdraw_votes(tx, caller, person)
            for workspace in await workspaces.select(tx, workspaces.OWN, caller=person.id):
                await members.unseat(tx, caller, workspace, person.id, await roles.of(tx, workspace.id))
            left = await _left_behind(tx, person)
            tx.record(
                "person.disabled", caller, PLATFORM, f"disabled {person.name}", subject=person.id, body=left
            )
    return person


async def enable(db: Database, caller: Caller, person_id: str) -> Actor:
    """Nothing comes back but the leave to be given roles and credentials."""
    async with db.transaction() as tx:
        await access.operate(tx, caller)
        person = await find(tx, caller, person_id)
        if person.disabled_at:
            await tx.run("UPDATE people SET disabled_at = NULL WHERE id = $id", id=person.id)
            tx.record("person.enabled", caller, PLATFORM, f"enabled {person.name}", subject=person.id)
    return person


async def _withdraw_votes(tx: Transaction, caller: Caller, person: Person) -> None:
    voted = f"{holds.OPEN_ITEM} AND item.id IN (SELECT item_id FROM votes WHERE person_id = $person)"
    for item in await items.select(tx, caller, voted, person=person.id):
        await tx.run(
            "DELETE FROM votes WHERE (item_id, person_id) = ($item, $person)", item=item.id, person=person.id
        )
        item.record(tx, "item.voted", caller, f"withdrew the approval of {person.name}")
        tx.announce(topics.queue(item.workspace.id))


async def _left_behind(tx: Transaction, person: Person) -> str | None:
    """They may have kept these things' secrets."""
    made = [f"the agent {agent.name}" for agent in await agents.made_by(tx, person.id)]
    made += [
        f"the webhook {hook.id}"
        for hook in await webhooks.select(tx, "created_by = $person", person=person.id)
    ]
    return f"They made these, which still work: {', '.join(made)}." if made else None


async def _select(db: Queries, tail: str, **parameters: object) -> list[Person]:
    sql = f"SELECT id, name, email, external_id, disabled_at FROM people JOIN actors USING (id) WHERE {tail}"
    return [Person(kind=ActorKind.PERSON, **dict(row)) for row in await db.rows(sql, **parameters)]
