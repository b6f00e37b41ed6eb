"""People's accounts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import UUID, uuid4

from holdhub.db import access, inputs
from holdhub.db.actors import Caller
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import Conflict, InvalidInput

_EMAIL_CHARACTERS = 254


@dataclass(frozen=True, slots=True)
class Account:
    id: UUID
    email: str | None
    password_hash: str | None


def email_address(typed: str) -> str:
    email = inputs.line(typed, "email", _EMAIL_CHARACTERS)
    key = inputs.key(email)
    if not (re.fullmatch(r"[^@\s]+@[^@\s]+", key) and email.isprintable() and len(key) <= _EMAIL_CHARACTERS):
        raise InvalidInput(f"email {email!r} is not an e-mail address. Write it like name@example.com.")
    return email


async def by_email(db: Queries, email: str) -> Account | None:
    row = await db.row(
        "SELECT id, email, password_hash FROM people WHERE email_key = $key", key=inputs.key(email)
    )
    return None if row is None else Account(*row)


async def by_id(db: Queries, person_id: UUID) -> Account | None:
    row = await db.row("SELECT id, email, password_hash FROM people WHERE id = $id", id=person_id)
    return None if row is None else Account(*row)


async def requester(db: Queries, named: str) -> UUID:
    """The person with this id, or else with this external id."""
    person_id = None
    with suppress(ValueError):
        person_id = UUID(named)
    found: UUID | None = await db.value(
        "SELECT id FROM people WHERE id = $id OR external_id = $named ORDER BY id = $id DESC LIMIT 1",
        id=person_id,
        named=named,
    )
    if found is None:
        raise InvalidInput("requestedBy names nobody. Give a person's id or external id.")
    return found


async def require_enabled(tx: Transaction, person_id: UUID) -> None:
    """The row's lock makes `disablePerson` wait, and then undo whatever this transaction gives them."""
    if await tx.value("SELECT disabled_at FROM people WHERE id = $id FOR NO KEY UPDATE", id=person_id):
        raise Conflict("This person is disabled. An operator can enable them again.")


async def self_made(db: Queries, emails: Sequence[str]) -> list[str]:
    """Those of these addresses that someone who is no operator has claimed, with a password."""
    return await db.column(
        f"""
        SELECT email FROM people
        WHERE email_key = ANY($keys) AND password_hash IS NOT NULL AND NOT {access.operates("people.id")}
        """,
        keys=[inputs.key(email_address(email)) for email in emails],
    )


async def create(tx: Transaction, email: str, name: str, password_hash: str | None) -> UUID | None:
    """The new person's id, or None when the address is taken."""
    created: UUID | None = await tx.value(
        """
        WITH person AS (
            INSERT INTO people (id, email, email_key, password_hash) VALUES ($id, $email, $key, $hash)
            ON CONFLICT DO NOTHING RETURNING id
        )
        INSERT INTO actors SELECT id, 'PERSON', $name FROM person RETURNING id
        """,
        id=uuid4(),
        email=email,
        key=inputs.key(email),
        hash=password_hash,
        name=name,
    )
    return created


def name_from(email: str) -> str:
    """A name for someone who gave none. Colleagues see it, so it is not the whole address."""
    return email.rpartition("@")[0][: inputs.NAME_CHARACTERS] or "Unnamed"


async def rename(db: Database, caller: Caller, name: str) -> Caller:
    person_id = caller.as_person("rename itself")
    name = inputs.name(name, "name")
    await db.run("UPDATE actors SET name = $name WHERE id = $id", id=person_id, name=name)
    return replace(caller, name=name)
