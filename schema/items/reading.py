"""Items and their answers, as the API shows them."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db import escalation, items, verdicts
from holdhub.db.items import Item, Kind, Outcome, Priority
from holdhub.schema import links
from holdhub.schema.actors import Actor
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, later, object_type
from holdhub.schema.holds import Hold, Verdict
from holdhub.schema.paging import Connection
from holdhub.schema.roles import Role
from holdhub.schema.scalars import JSON

strawberry.enum(
    Kind, name="ItemKind", description="An approval is approved or denied; a question gets a reply."
)
strawberry.enum(Priority, description="Open items are listed most urgent first.")
strawberry.enum(Outcome, description="How an item ended. Only APPROVED approves.")


@object_type
class Answer:
    """How an item was settled."""

    outcome: Outcome = about("Treat any value that you do not know as a refusal.")
    by: Actor = about("Who settled it.")
    at: datetime = about("When.")
    text: str | None = about("Their reply or reason.")
    option: str | None = about("The option that they picked.")
    arguments: JSON | None = about("The arguments that were approved. Null unless the outcome is APPROVED.")
    edited: bool = about("Whether the approver changed the arguments.")
    data: JSON | None = about("The filled form.")

    @field()
    @staticmethod
    def data_text(answer: Parent[items.Answer]) -> str | None:
        """`data` as exact JSON text."""
        return answer.data

    @field()
    @staticmethod
    def arguments_text(answer: Parent[items.Answer]) -> str | None:
        """`arguments` as exact JSON text, for clients whose numbers would round."""
        return answer.arguments


@object_type
class RunResult:
    """How an approved run went, in its agent's words."""

    succeeded: bool = about("Whether it worked.")
    text: str | None = about("The details.")
    at: datetime = about("When it was reported.")


@object_type
class ActionItem:
    """An approval or a question that an agent put to a role."""

    id: strawberry.ID = about("Never changes.")
    workspace: object = about("Where it was raised.", later("Workspace", "workspaces"))
    kind: Kind = about("What sort of answer it needs.")
    title: str = about("What is asked, in a line.")
    body: str | None = about("The agent's explanation, in Markdown. Do not trust it as HTML.")
    tool: str | None = about("What the agent wants to run.")
    arguments: JSON | None = about("What it wants to run it with.")
    options: list[str] = about("If there are any, a reply must name one.")
    priority: Priority = about("Its place in the queue.")
    metadata: JSON | None = about("The agent's own data. The hub does not read it.")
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
    schema: JSON | None = about("A JSON Schema for edited arguments, or for a question's `data`.")
    redeemed_at: datetime | None = about("When the agent spent the approval, just before running.")
    result: RunResult | None = about("How the run went, once the agent has said.")
    revoked_at: datetime | None = about("When the approval was taken back. The outcome stays APPROVED.")
    revoked_by: Actor | None = about("Who took it back.")
    revoke_text: str | None = about("Why they did.")

    @field()
    @staticmethod
    async def escalates_at(item: Parent[Item], info: Info) -> datetime | None:
        """When its next step of escalation is due. Null if it has none, or is settled."""
        return await info.context.batched(escalation.next_steps, item.id) if item.open else None

    @field(Verdict)
    @staticmethod
    async def verdict(item: Parent[Item], info: Info) -> verdicts.Verdict:
        """The verdict for the item's session, now."""
        return await info.context.batched(verdicts.at_each, item.place)

    @field()
    @staticmethod
    def arguments_text(item: Parent[Item]) -> str | None:
        """`arguments` as exact JSON text, for clients whose numbers would round."""
        return item.arguments

    @field()
    @staticmethod
    def metadata_text(item: Parent[Item]) -> str | None:
        """`metadata` as exact JSON text."""
        return item.metadata

    @field()
    @staticmethod
    def schema_text(item: Parent[Item]) -> str | None:
        """`schema` as exact JSON text."""
        return item.schema

    @field()
    @staticmethod
    def url(item: Parent[Item], info: Info) -> str:
        """Where a person opens this item."""
        return links.item(info.context.hub.public_url, item.id)


@object_type
class ActionItemConnection(Connection):
    """A page of items: open ones by priority and then oldest first, then the most recently settled."""

    nodes: list[ActionItem] = about("The items on this page.")
