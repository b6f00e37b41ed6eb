"""Who acts: people, agents and the hub itself."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from holdhub.db.errors import Forbidden

# The workspace whose managers are the operators.
PLATFORM = UUID(int=1)


class ActorKind(StrEnum):
    PERSON = "PERSON"
    AGENT = "AGENT"
    HUB = "HUB"


@dataclass(frozen=True, slots=True)
class Actor:
    id: UUID
    kind: ActorKind
    name: str

    @property
    def signature(self) -> str:
        """How the feed names them."""
        return self.name


HUB = Actor(UUID(int=0), ActorKind.HUB, "holdhub")


@dataclass(frozen=True, slots=True)
class Caller(Actor):
    """An actor who has shown a live credential. It carries no rights: each operation looks those up."""

    credential_id: UUID
    agent_workspace: UUID | None = None
    delegated: bool = False  # The credential is from `issueToken`.

    @property
    def signature(self) -> str:
        return f"{self.name} (with an issued token)" if self.delegated else self.name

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


def actor_json(actor_id: str) -> str:
    """SQL for the actor with this id, in the form that `actor_from` reads."""
    return f"(SELECT json_build_array(id, kind, name) FROM actors WHERE id = {actor_id})"


def actor_from(fields: list[str]) -> Actor:
    actor_id, kind, name = fields
    return Actor(UUID(actor_id), ActorKind(kind), name)
