"""Events about the hub as a whole."""

from dataclasses import dataclass
from datetime import UTC, datetime

from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import Audience, EventKind


@dataclass(frozen=True)
class HubRestored(EventDetails):
    """Every workspace's history may have a gap before it, so everyone sees it, and it holds no counts."""

    kind, audience = EventKind.HUB_RESTORED, Audience.EVERYONE
    last_event_at: datetime | None
    paused: bool

    def describe(self, *, to_self: bool) -> str:
        if self.last_event_at is None:
            return "was restored from a backup"
        last = self.last_event_at.astimezone(UTC)
        return f"was restored from a backup whose last event is from {last:%Y-%m-%d %H:%M:%S} UTC"
