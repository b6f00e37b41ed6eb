"""Events about agents, their turns and their notices."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import Audience, EventKind


@dataclass(frozen=True)
class AgentDetails(EventDetails):
    name: str
    discarded_turns: int = 0


class AgentCreated(AgentDetails):
    kind, template = EventKind.AGENT_CREATED, "added the agent {name}"


class AgentRotated(AgentDetails):
    kind, template = EventKind.AGENT_ROTATED, "replaced the token of {name}"


class AgentRevoked(AgentDetails):
    kind = EventKind.AGENT_REVOKED

    def describe(self, *, to_self: bool) -> str:
        did = f"revoked the agent {self.name}"
        return (
            f"{did}, which discarded {self.discarded_turns:,} of its turns" if self.discarded_turns else did
        )


@dataclass(frozen=True)
class TurnDetails(EventDetails):
    turn_id: UUID
    session: str


class TurnFailed(TurnDetails):
    kind, template = EventKind.TURN_FAILED, "gave up on a turn in the session {session}"


class TurnDiscarded(TurnDetails):
    kind, template = EventKind.TURN_DISCARDED, "discarded a turn in the session {session}"


@dataclass(frozen=True)
class NoticePosted(EventDetails):
    kind, template, audience = EventKind.NOTICE_POSTED, "posted a notice", Audience.ROLES
    title: str
    roles: list[str]

    def summary(self, actor_name: str, *, to_self: bool, delegated: bool) -> str:
        return self.title
