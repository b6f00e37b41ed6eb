"""An item as its readers see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic
from uuid import UUID

from typing_extensions import TypeVar

from holdhub.db.core.actors import Actor
from holdhub.db.core.database import Transaction
from holdhub.db.core.errors import AlreadyAnswered, Conflict
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.core.large_text import LargeText
from holdhub.db.holds.reading import Hold
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.items.eligibility import Eligibility
from holdhub.db.policy.rules import RuleMatch
from holdhub.db.pubsub import keys
from holdhub.db.tables.enums import Audience, ItemKind, Outcome, Priority
from holdhub.db.workspaces.roles import Role
from holdhub.db.workspaces.workspaces import Workspace

# A plain `Item` may have left its long texts in the database. `reading.with_texts` gives an `Item[str]`.
Text = TypeVar("Text", bound=LargeText, default=LargeText, covariant=True)


class Abandoned(Conflict):
    """Its agent has stopped waiting for the item."""


def audience_of(*, automatic: bool) -> Audience:
    """Of an item's events. One that was answered automatically is in no person's feed."""
    return Audience.SUBJECT if automatic else Audience.ITEM


@dataclass(frozen=True, slots=True)
class Answer(Generic[Text]):
    """How an item was settled, whatever the outcome. `arguments` and `data` are JSON text."""

    outcome: Outcome
    by: Actor
    at: datetime
    text: Text | None
    option: str | None
    arguments: Text | None
    edited: bool
    data: Text | None
    automatic: bool


@dataclass(frozen=True, slots=True)
class Result(Generic[Text]):
    succeeded: bool
    text: Text | None
    at: datetime


@dataclass(frozen=True, slots=True)
class Item(Generic[Text]):
    """`arguments`, `options`, `metadata` and `schema` are JSON text. The last two fields are the reader's."""

    id: UUID
    workspace: Workspace
    kind: ItemKind
    title: str
    body: Text | None
    tool: str | None
    arguments: Text | None
    options: Text
    priority: Priority
    metadata: Text | None
    session: str
    targets: list[Role]
    raised_by: Actor
    raised_at: datetime
    hold: Hold
    approvals_required: int
    votes: list[Actor]
    requested_by: Actor | None
    editable: bool
    schema: Text | None
    rule: RuleMatch | None
    answer: Answer[Text] | None
    standing_id: UUID | None
    redeemed_at: datetime | None
    result: Result[Text] | None
    revoked_at: datetime | None
    revoked_by: Actor | None
    revoke_text: Text | None
    abandoned_at: datetime | None
    eligibility: Eligibility
    may_manage: bool

    @property
    def open(self) -> bool:
        return self.answer is None

    @property
    def visible(self) -> bool:
        return self.eligibility is not Eligibility.HIDDEN

    @property
    def can_answer(self) -> bool:
        return self.open and self.eligibility is Eligibility.ELIGIBLE

    @property
    def has_unspent_approval(self) -> bool:
        approved = self.answer is not None and self.answer.outcome is Outcome.APPROVED
        return approved and not (self.redeemed_at or self.revoked_at)

    @property
    def approved_by(self) -> list[Actor]:
        approved_alone = self.answer and self.answer.outcome is Outcome.APPROVED and not self.votes
        return [self.answer.by] if self.answer and approved_alone else self.votes

    @property
    def scope(self) -> AgentScope:
        return AgentScope(self.workspace.id, self.raised_by.id, self.session)

    def record(
        self,
        tx: Transaction,
        details: EventDetails,
        by: Actor,
        *,
        called_roles: Sequence[UUID] | None = None,
        body: str | None = None,
    ) -> None:
        """Add an event about this item, and wake whoever follows it."""
        tx.record(
            details,
            by,
            self.workspace.id,
            subject=self.raised_by.id,
            item=self.id,
            called_roles=called_roles,
            body=body,
            audience=audience_of(automatic=bool(self.answer and self.answer.automatic)),
        )
        tx.announce(keys.item(self.id))

    def require_awaited(self, advice: str) -> None:
        if self.abandoned_at:
            raise Abandoned(
                f"This item was abandoned: {self.raised_by.name} stopped waiting for it. {advice}",
                abandoned=True,
            )

    def require_open(self) -> None:
        if self.answer is not None:
            outcome, by = self.answer.outcome, self.answer.by
            if not self.visible:
                raise AlreadyAnswered("This item is settled already. Nothing was changed.")
            raise AlreadyAnswered(
                f"This item was already settled by {by.name}: {outcome}. Nothing was changed.",
                outcome=outcome,
                answeredBy=by.name,
                answeredById=str(by.id),
            )
