"""Where work happens, and so which holds, locks and notifications concern it."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db import inputs, locks, topics
from holdhub.db.actors import Caller
from holdhub.db.locks import Lock


@dataclass(frozen=True, slots=True)
class Place:
    """An agent and, if it names one, a session."""

    workspace_id: UUID
    agent_id: UUID
    session: str | None = None

    @property
    def covers(self) -> list[str]:
        """The values of `holds.covers` that reach this place, the narrowest last."""
        wide = ["", str(self.workspace_id), str(self.agent_id)]
        return wide if self.session is None else [*wide, f"{self.agent_id}/{self.session}"]

    @property
    def locks(self) -> list[Lock]:
        return locks.scope(self.workspace_id, self.agent_id, self.session)

    @property
    def topics(self) -> list[str]:
        """The narrowest last."""
        wide = [topics.workspace(self.workspace_id), topics.agent(self.agent_id)]
        return wide if self.session is None else [*wide, topics.session(self.agent_id, self.session)]


def of(caller: Caller, doing: str, session: str | None = None) -> Place:
    return Place(caller.as_agent(doing), caller.id, inputs.optional_line(session, "session"))
