"""Cookies and bearer tokens. A secret is random, shown once, and stored only as a hash."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial
from uuid import UUID, uuid4

from holdhub.db import inputs, locks, members, people, roles, topics
from holdhub.db.access import Authority
from holdhub.db.actors import HUB, PLATFORM, Actor, ActorKind, Caller
from holdhub.db.database import Database, Queries, Row, Transaction
from holdhub.db.errors import Unauthenticated

COOKIE_LIFE = timedelta(days=90)
# Moving a cookie's deadline on every request would turn each read into a write.
_RENEW_AFTER = timedelta(minutes=10)
LIVE = "(expires_at IS NULL OR expires_at > clock_timestamp())"


class Kind(StrEnum):
    COOKIE = "COOKIE"
    TOKEN = "TOKEN"


@dataclass(frozen=True, slots=True)
class Issued:
    id: UUID
    token: str = field(repr=False)
    expires_at: datetime | None


@dataclass(frozen=True, slots=True)
class SignedIn:
    caller: Caller
    cookie: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Token:
    id: UUID
    label: str
    created_at: datetime
    expires_at: datetime | None


def new_secret() -> str:
    # The prefix lets secret scanners know it, and keeps it from starting like a command's flag.
    return f"hh_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


def ended() -> Unauthenticated:
    return Unauthenticated("The credential is unknown, revoked or expired. Sign in, or use a new token.")


async def authenticate(db: Database, kind: Kind, secret: str, *, renew: bool = False) -> Caller:
    """Who holds this secret. With `renew`, the use extends a cookie's life."""
    row = await db.convoys.join("authenticate", partial(_holders, db), digest(secret))
    if row is None or row["credential_kind"] != kind:
        raise ended()
    if renew and kind is Kind.COOKIE and row["life_left"] < COOKIE_LIFE - _RENEW_AFTER:
        await db.run(
            "UPDATE credentials SET expires_at = now() + $life WHERE id = $id",
            id=row["credential_id"],
            life=COOKIE_LIFE,
        )
    return Caller(
        row["id"],
        ActorKind(row["kind"]),
        row["name"],
        row["credential_id"],
        row["workspace_id"],
        row["delegated"],
    )


async def _holders(db: Database, hashes: list[bytes]) -> list[Row | None]:
    rows = await db.rows(
        f"""
        SELECT secret_hash, credentials.id AS credential_id, credentials.kind AS credential_kind, delegated,
               expires_at - now() AS life_left, actors.id, actors.kind, name, agents.workspace_id
        FROM credentials JOIN actors ON actors.id = actor_id LEFT JOIN agents ON agents.id = actor_id
        WHERE secret_hash = ANY($hashes) AND {LIVE}
        """,
        hashes=hashes,
    )
    return list(map({row["secret_hash"]: row for row in rows}.get, hashes))


async def life_left(db: Queries, ids: Collection[UUID]) -> dict[UUID, timedelta | None]:
    """For each of these credentials that is still live, how long it has."""
    rows = await db.rows(
        f"SELECT id, expires_at - clock_timestamp() FROM credentials WHERE id = ANY($ids) AND {LIVE}",
        ids=list(ids),
    )
    return {row[0]: row[1] for row in rows}


async def issue(
    db: Queries,
    holder: UUID,
    by: Actor,
    label: str,
    kind: Kind = Kind.TOKEN,
    life: timedelta | None = None,
    delegated: bool = False,
) -> Issued:
    credential_id, secret = uuid4(), new_secret()
    expires_at = await db.value(
        """
        INSERT INTO credentials (id, actor_id, kind, secret_hash, label, created_by, expires_at, delegated)
        VALUES ($id, $holder, $kind, $hash, $label, $by, now() + $life::interval, $delegated)
        RETURNING expires_at
        """,
        id=credential_id,
        holder=holder,
        kind=kind,
        hash=digest(secret),
        label=label,
        by=by.id,
        life=life,
        delegated=delegated,
    )
    return Issued(credential_id, secret, expires_at)


async def open_session(tx: Transaction, person_id: UUID) -> SignedIn:
    name = await tx.value("SELECT name FROM actors WHERE id = $id", id=person_id)
    person = Actor(person_id, ActorKind.PERSON, name)
    issued = await issue(tx, person_id, person, "Sign-in", Kind.COOKIE, COOKIE_LIFE)
    return SignedIn(Caller(person.id, person.kind, person.name, issued.id), issued.token)


async def end(tx: Transaction, holder: UUID, condition: str = "true", **parameters: object) -> int:
    """Revoke those of the holder's credentials that meet a condition, and count them."""
    ids = await tx.column(
        f"DELETE FROM credentials WHERE actor_id = $holder AND {condition} RETURNING id",
        holder=holder,
        **parameters,
    )
    tx.announce(*map(topics.credential, ids))
    return len(ids)


async def sign_out(db: Database, caller: Caller) -> None:
    async with db.transaction() as tx:
        await end(tx, caller.id, "id = $id", id=caller.credential_id)


async def tokens(db: Database, caller: Caller) -> list[Token]:
    rows = await db.rows(
        f"""
        SELECT id, label, created_at, expires_at FROM credentials
        WHERE actor_id = $caller AND kind = 'TOKEN' AND {LIVE} ORDER BY created_at
        """,
        caller=caller.id,
    )
    return [Token(*row) for row in rows]


async def create_token(db: Database, caller: Caller, label: str, expires_in_seconds: int | None) -> Issued:
    person_id = caller.as_person("make tokens")
    caller.require_own_credential()
    label = inputs.name(label, "label")
    seconds = inputs.seconds(expires_in_seconds, "expiresInSeconds")
    async with db.transaction() as tx:
        lives = [await keep_alive(tx, caller), timedelta(seconds=seconds) if seconds else None]
        tx.record("token.created", caller, PLATFORM, f"made the token {label}", subject=person_id)
        return await issue(tx, person_id, caller, label, life=min(filter(None, lives), default=None))


async def revoke_token(db: Database, caller: Caller, token_id: str) -> None:
    person_id = caller.as_person("revoke tokens")
    async with db.transaction() as tx:
        if not await end(tx, person_id, "id = $id", id=inputs.identifier(token_id, "token")):
            raise inputs.unknown("token")
        tx.record("token.revoked", caller, PLATFORM, "revoked a token", subject=person_id)


async def keep_alive(tx: Transaction, caller: Caller) -> timedelta | None:
    """Hold off the revocation of the caller's credential, so that a dead one begets no other."""
    await tx.run("SELECT FROM people WHERE id = $id FOR NO KEY UPDATE", id=caller.id)
    return await remaining(tx, caller)


async def remaining(tx: Transaction, caller: Caller) -> timedelta | None:
    """For a token that expires, how long it has: nothing made with it may outlive it."""
    row = await tx.row(
        f"SELECT kind, expires_at - now() AS life FROM credentials WHERE id = $id AND {LIVE} FOR SHARE",
        id=caller.credential_id,
    )
    if row is None:
        raise ended()
    return row["life"] if row["kind"] == Kind.TOKEN else None


async def issue_by_email(db: Database, emails: Sequence[str], operator: bool = False) -> list[str]:
    """A token for each address, creating whoever is missing. Only for those who can reach the database."""
    addresses = [people.email_address(email) for email in emails]
    issued = []
    async with db.transaction() as tx:
        await locks.take(tx, *locks.scope(PLATFORM, exclusive=operator))
        managing = [
            role for role in await roles.of(tx, PLATFORM) if Authority.WORKSPACES_MANAGE in role.authorities
        ]
        admin = max(managing, key=lambda role: (inputs.key(role.name) == "admin", len(role.authorities)))
        for email in addresses:
            await people.create(tx, email, people.name_from(email), None)
            account = await people.by_email(tx, email)
            assert account is not None
            await people.require_enabled(tx, account.id)
            if operator:
                await members.seat(tx, HUB, account.id, [admin])
            tx.record("token.created", HUB, PLATFORM, f"made a token for {email}", subject=account.id)
            issued.append((await issue(tx, account.id, HUB, "holdhub token")).token)
    return issued
