"""Where an agent works, and so which holds, locks and notifications concern that work."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db.core import locks, validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.locks import Lock
from holdhub.db.pubsub import keys


@dataclass(frozen=True, slots=True)
class AgentScope:
    """An agent and, if it names one, a session."""

    workspace_id: UUID
    agent_id: UUID
    session: str | None = None

    @property
    def locks(self) -> list[Lock]:
        """The narrowest last."""
        return locks.scope(self.workspace_id, self.agent_id, self.session)

    @property
    def notification_keys(self) -> list[str]:
        """The narrowest last."""
        wide = [keys.workspace(self.workspace_id), keys.agent(self.agent_id)]
        return wide if self.session is None else [*wide, keys.session(self.agent_id, self.session)]


def of(caller: Caller, doing: str, session: str | None = None) -> AgentScope:
    return AgentScope(caller.as_agent(doing), caller.id, validation.optional_line(session, "session"))
