"""Events about pauses and stops. An item's hold has the item's events instead."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import EventKind, HoldScope, Strength

_TARGETS = {
    HoldScope.PLATFORM: "the whole platform",
    HoldScope.WORKSPACE: "the workspace {name}",
    HoldScope.AGENT: "{name}",
    HoldScope.SESSION: "{name}'s session {session}",
}


@dataclass(frozen=True)
class HoldDetails(EventDetails):
    hold_id: UUID
    scope: HoldScope
    strength: Strength
    reason: str
    target_name: str | None  # The agent's, or else the workspace's.
    target_session: str | None
    expired: bool

    @property
    def target(self) -> str:
        return _TARGETS[self.scope].format(name=self.target_name, session=self.target_session)


class HoldTaken(HoldDetails):
    kind = EventKind.HOLD_TAKEN

    def describe(self, *, to_self: bool) -> str:
        return f"{'stopped' if self.strength is Strength.STOPPED else 'paused'} {self.target}: {self.reason}"


class HoldReleased(HoldDetails):
    kind = EventKind.HOLD_RELEASED

    def describe(self, *, to_self: bool) -> str:
        what = "stop" if self.strength is Strength.STOPPED else "pause"
        return f"released the {what} on {self.target}{' at its deadline' if self.expired else ''}"
