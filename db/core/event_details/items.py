"""Events about items."""

from dataclasses import dataclass
from uuid import UUID

from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.tables.enums import Audience, EventKind, Outcome


@dataclass(frozen=True)
class ItemDetails(EventDetails):
    audience = Audience.ITEM
    title: str


@dataclass(frozen=True)
class ItemRaised(ItemDetails):
    kind, template = EventKind.ITEM_RAISED, "asked: {title}"
    roles: list[str]


class ItemRedeemed(ItemDetails):
    kind, template = EventKind.ITEM_REDEEMED, "started: {title}"


class ItemRevoked(ItemDetails):
    kind, template = EventKind.ITEM_REVOKED, "revoked the approval of: {title}"


class ItemAbandoned(ItemDetails):
    kind, template = EventKind.ITEM_ABANDONED, "stopped waiting for: {title}"


class ItemCommented(ItemDetails):
    """The comment's text is the event's body."""

    kind, template = EventKind.ITEM_COMMENTED, "commented on: {title}"


_SETTLED = {
    Outcome.APPROVED: "approved",
    Outcome.DENIED: "denied",
    Outcome.REPLIED: "replied to",
    Outcome.DISMISSED: "dismissed",
    Outcome.EXPIRED: "closed at its deadline",
}


@dataclass(frozen=True)
class ItemSettled(ItemDetails):
    kind = EventKind.ITEM_SETTLED
    outcome: Outcome
    edited: bool
    automatic: bool = False
    standing_id: UUID | None = None
    rule: str | None = None  # This and the version are given only for an automatic answer.
    policy_version: int | None = None

    def describe(self, *, to_self: bool) -> str:
        if self.automatic:
            how = "a standing approval" if self.standing_id else f'the rule "{self.rule}"'
            return f"{_SETTLED[self.outcome]} by {how}: {self.title}"
        return f"{'edited and ' if self.edited else ''}{_SETTLED[self.outcome]}: {self.title}"


@dataclass(frozen=True)
class ItemVoted(ItemDetails):
    kind = EventKind.ITEM_VOTED
    approvals: int
    approvals_required: int
    withdrawn_from: str | None = None

    def describe(self, *, to_self: bool) -> str:
        if self.withdrawn_from:
            return f"withdrew the approval of {self.withdrawn_from}: {self.title}"
        return f"gave approval {self.approvals} of {self.approvals_required}: {self.title}"


@dataclass(frozen=True)
class ItemRetargeted(ItemDetails):
    kind = EventKind.ITEM_RETARGETED
    role: str
    added: bool

    def describe(self, *, to_self: bool) -> str:
        return f"{'added' if self.added else 'removed'} the target {self.role}: {self.title}"


@dataclass(frozen=True)
class ItemEscalated(ItemDetails):
    kind = EventKind.ITEM_ESCALATED
    roles: list[str]
    reminder: bool

    def describe(self, *, to_self: bool) -> str:
        return f"{'reminded' if self.reminder else 'escalated to'} {', '.join(self.roles)}: {self.title}"


@dataclass(frozen=True)
class ItemReported(ItemDetails):
    kind = EventKind.ITEM_REPORTED
    succeeded: bool

    def describe(self, *, to_self: bool) -> str:
        return f"{'finished' if self.succeeded else 'failed at'}: {self.title}"
