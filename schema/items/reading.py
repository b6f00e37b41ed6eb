"""Items and their answers, as the API shows them."""

from datetime import datetime

import orjson
import strawberry
from strawberry import Parent

from holdhub.db.core.large_text import Deferred
from holdhub.db.holds import verdicts
from holdhub.db.items import comments, escalation, outcomes, sessions, standing_offers
from holdhub.db.items.outcomes import DetailedOutcome as DetailedOutcome
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ItemKind, Outcome, Priority
from holdhub.schema import links
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.node import Node
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.core.scalars import JSON
from holdhub.schema.holds import Hold, Verdict
from holdhub.schema.items.comments import Comment
from holdhub.schema.policy.rules import RuleMatch
from holdhub.schema.policy.standing import StandingOffer
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, lazy, long_text, object_type
from holdhub.schema.workspaces.roles import Role

strawberry.enum(ItemKind, description="An approval is approved or denied; a question gets a reply.")
strawberry.enum(Priority, description="Open items are listed most urgent first.")
strawberry.enum(Outcome, description="How an item ended. Only APPROVED approves.")
strawberry.enum(
    DetailedOutcome,
    description="What became of a settled item. An approval is the first of these that applies: ABANDONED "
    "(its agent gave it up), REVOKED, NEVER_RUN (not redeemed so far), FAILED, EDITED, APPROVED. An "
    "abandoned item that was dismissed or expired is ABANDONED too. No value is permission to run.",
)


@object_type
class Answer:
    """How an item was settled."""

    outcome: Outcome = about("Treat any value that you do not know as a refusal.")
    by: Actor = about("Who settled it.")
    at: datetime = about("When.")
    text: str | None = long_text("Their reply or reason.")
    option: str | None = about("The option that they picked.")
    arguments: JSON | None = long_text(
        "The arguments that were approved. Null unless the outcome is APPROVED."
    )
    arguments_text: str | None = long_text(
        "`arguments` as exact JSON text, for clients whose numbers would round.", attribute="arguments"
    )
    edited: bool = about("Whether the approver changed the arguments.")
    data: JSON | None = long_text("The filled form.")
    data_text: str | None = long_text("`data` as exact JSON text.", attribute="data")
    automatic: bool = about("Whether a rule or a standing approval gave it.")


@object_type
class RunResult:
    """How an approved run went, in its agent's words."""

    succeeded: bool = about("Whether it worked.")
    text: str | None = long_text("The details.")
    at: datetime = about("When it was reported.")


@object_type
class ActionItem(Node):
    """An approval or a question that an agent addressed to a role."""

    id: strawberry.ID = about("Never changes.")
    workspace: object = about("Where it was raised.", lazy("Workspace", "workspaces.workspaces"))
    kind: ItemKind = about("What kind of answer it needs.")
    title: str = about("What is asked, in a line.")
    body: str | None = long_text("The agent's explanation, in Markdown. Do not trust it as HTML.")
    tool: str | None = about("What the agent wants to run.")
    arguments: JSON | None = long_text("What it wants to run it with.")
    arguments_text: str | None = long_text(
        "`arguments` as exact JSON text, for clients whose numbers would round.", attribute="arguments"
    )

    @field(list[str])
    @staticmethod
    def options(item: Parent[Item], info: Info) -> object:
        """If there are any, a reply must name one."""

        async def load(stored: Deferred) -> object:
            info.context.count_size(stored.size)
            return orjson.loads(await info.context.batched(info.context.load_texts, stored))

        if isinstance(item.options, Deferred):
            return load(item.options)
        return orjson.loads(info.context.count_characters(item.options))

    priority: Priority = about("Orders it in the queue.")
    metadata: JSON | None = long_text("The agent's own data. Only a policy's conditions read it.")
    metadata_text: str | None = long_text("`metadata` as exact JSON text.", attribute="metadata")
    session: str = about("The conversation or run that waits.")
    targets: list[Role] = about("Who is asked.")
    raised_by: Actor = about("The agent that asks.")
    raised_at: datetime = about("When it asked.")
    hold: Hold = about("The hold on the session, which an answer releases.")
    open: bool = about("Whether the hold is still held.")
    can_answer: bool = about("Whether it is open and the caller may answer it.")
    answer: Answer | None = about("Null while it is open.")
    approvals_required: int = about("How many different people must approve.")
    approved_by: list[Actor] = about("Who has approved, in order. Only `answer` says whether that is enough.")
    requested_by: Actor | None = about("On whose behalf the agent asks. They cannot answer.")
    editable: bool = about("Whether the approver may change the arguments.")
    schema: JSON | None = long_text("A JSON Schema for edited arguments, or for a question's `data`.")
    schema_text: str | None = long_text("`schema` as exact JSON text.", attribute="schema")
    redeemed_at: datetime | None = about("When the agent redeemed the approval, just before running.")
    result: RunResult | None = about("How the run went, once the agent has reported it.")
    revoked_at: datetime | None = about("When the approval was revoked. The outcome stays APPROVED.")
    revoked_by: Actor | None = about("Who revoked it.")
    revoke_text: str | None = long_text("Why it was revoked.")
    abandoned_at: datetime | None = about(
        "When its agent stopped waiting. It can then be denied or dismissed, but never approved, replied to "
        "or redeemed."
    )
    rule: RuleMatch | None = about("The rule that decided it or set its terms.")

    @field(list[Comment])
    @staticmethod
    async def comments(item: Parent[Item], info: Info) -> list[comments.Comment]:
        """What people said, with the text of their votes, oldest first. An agent gets none."""
        said = await info.context.batched(comments.of_items, item.id)
        info.context.count_rows(len(said))
        return said

    @field()
    @staticmethod
    async def detailed_outcome(item: Parent[Item], info: Info) -> DetailedOutcome | None:
        """What has become of it so far, as a filter's `outcome` names it. Null while it is open."""
        return None if item.open else await info.context.batched(outcomes.each_unscoped, item.id)

    @field(StandingOffer | None)
    @staticmethod
    async def standing_offer(item: Parent[Item], info: Info) -> standing_offers.Offer | None:
        """Null unless the caller can give a standing approval with their answer."""
        return await info.context.batched(standing_offers.offers, item.id) if item.can_answer else None

    @field()
    @staticmethod
    async def escalates_at(item: Parent[Item], info: Info) -> datetime | None:
        """When its next step of escalation is due. Null if it has none, or is settled."""
        return await info.context.batched(escalation.next_steps, item.id) if item.open else None

    @field(Verdict)
    @staticmethod
    async def verdict(item: Parent[Item], info: Info) -> verdicts.Verdict:
        """The verdict for the item's session, now."""
        return await info.context.batched(sessions.verdicts_of, item.scope)

    @field()
    @staticmethod
    def url(item: Parent[Item], info: Info) -> str:
        """Where a person opens this item."""
        return links.item(info.context.hub.public_url, item.id)


@object_type
class ActionItemConnection(Connection):
    """A page of items: open ones by priority and then oldest first, then the most recently settled."""

    nodes: list[ActionItem] = about("The items on this page.")
    edges: object = edges_of(ActionItem)
