"""Who acts: people, agents and the hub itself."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, func

from holdhub.db import tables
from holdhub.db.core.errors import Forbidden
from holdhub.db.core.statements import nested
from holdhub.db.tables.enums import ActorKind

# The workspace whose managers are the operators.
PLATFORM = UUID(int=1)


@dataclass(frozen=True, slots=True)
class Actor:
    id: UUID
    kind: ActorKind
    name: str


HUB = Actor(UUID(int=0), ActorKind.HUB, "holdhub")


@dataclass(slots=True)
class CredentialCheck:
    """What a request last learned of its credential. See `credential_checks`."""

    trusted_until: float = 0
    ended: bool = False


@dataclass(frozen=True, slots=True)
class Caller(Actor):
    """An actor who has presented a live credential. It carries no rights: each operation looks those up."""

    credential_id: UUID
    agent_workspace: UUID | None = None
    delegated: bool = False  # The credential is from `issueToken`.
    # Whose share of the hub its requests use: its workspace's, or one for people who are in several.
    share: UUID = field(default=PLATFORM, compare=False)
    check: CredentialCheck = field(default_factory=CredentialCheck, compare=False)

    def require_own_credential(self) -> None:
        if self.delegated:
            raise Forbidden("A token from issueToken cannot make other credentials. Sign in another way.")

    def as_agent(self, doing: str) -> UUID:
        """The workspace of the calling agent."""
        if self.agent_workspace is None:
            raise Forbidden(f"Only an agent can {doing}. Use an agent's token.")
        return self.agent_workspace

    def as_person(self, doing: str) -> UUID:
        if self.kind is not ActorKind.PERSON:
            raise Forbidden(f"An agent cannot {doing}. Ask a person to do it.")
        return self.id


_actor, _former = tables.actors.alias("actor"), tables.former_names


def actor_json(
    actor_id: ColumnElement[Any], *, named_at: ColumnElement[Any] | None = None
) -> ColumnElement[Any]:
    """The actor with this id, for `actor_from`. For something that a person did, pass when they did it."""
    name: ColumnElement[Any] = _actor.c.name
    if named_at is not None:
        later = nested(_former, _former.c.name).where(
            _former.c.actor_id == _actor.c.id, _former.c.until > named_at
        )
        name = func.coalesce(later.order_by(_former.c.until).limit(1).scalar_subquery(), name)
    fields = func.json_build_array(_actor.c.id, _actor.c.kind, name)
    return nested(_actor, fields).where(_actor.c.id == actor_id).scalar_subquery()


def actor_from(fields: list[str]) -> Actor:
    actor_id, kind, name = fields
    return Actor(UUID(actor_id), ActorKind(kind), name)
