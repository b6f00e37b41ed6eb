"""Events about policies, their limits, and standing approvals."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import Audience, EventKind, StandingCause


@dataclass(frozen=True)
class PolicySaved(EventDetails):
    kind, template = EventKind.POLICY_SAVED, "saved version {version} of the policy"
    version: int


@dataclass(frozen=True)
class LimitReached(EventDetails):
    kind = EventKind.LIMIT_REACHED
    template = 'found that {agent_name} has reached the limit of the rule "{rule}"'
    rule: str
    agent_name: str


@dataclass(frozen=True)
class StandingDetails(EventDetails):
    standing_id: UUID
    tool: str
    agent_name: str
    given_by: str
    standing_cause: StandingCause
    only_session: str | None = None
    same_arguments: list[str] | None = None
    uses: int | None = None
    expires_at: datetime | None = None


class StandingGiven(StandingDetails):
    kind, audience = EventKind.STANDING_GIVEN, Audience.ITEM

    def describe(self, *, to_self: bool) -> str:
        return f"gave {self.agent_name} a standing approval for {self.tool}"


_BECAUSE = {
    StandingCause.GIVER_LOST_AUTHORITY: ", who can no longer answer such calls",
    StandingCause.AGENT_REVOKED: ", by revoking the agent",
    StandingCause.WORKSPACE_ARCHIVED: ", by archiving the workspace",
}


class StandingEnded(StandingDetails):
    kind = EventKind.STANDING_ENDED

    def describe(self, *, to_self: bool) -> str:
        if to_self:
            return f"ended their standing approval of {self.tool} for {self.agent_name}"
        what = f"the standing approval for {self.tool} that {self.agent_name} had from {self.given_by}"
        return f"ended {what}{_BECAUSE.get(self.standing_cause, '')}"
