"""Raising an item."""

import strawberry

from holdhub.db.core import exact_json
from holdhub.db.items import drafts, raising
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ItemKind, Priority
from holdhub.schema.core.scalars import JSON
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, input_type, object_type


@input_type
class EscalationInput:
    """Something to do if the item is still open after a while."""

    after_seconds: int = about("Counted from when the item is raised.")
    roles: list[str] = about("Added as targets. Empty: a reminder to those already asked.")


@input_type
class RaiseInput:
    """What an agent asks."""

    title: str = about("What is asked, in at most 500 characters.")
    kind: ItemKind = about("What kind of answer it needs.", default=ItemKind.APPROVAL)
    body: str | None = about("An explanation in Markdown, of at most 100 KB.")
    roles: list[str] | None = about("Who is asked. Left out: the workspace's default role.")
    session: str | None = about("The agent's name for the run that waits. Left out: a new one.")
    tool: str | None = about("What the agent wants to run.")
    arguments: JSON | None = about("What it wants to run it with, in at most 2 MB.")
    options: list[str] | None = about("For a question: the reply must name one of these.")
    priority: Priority = about("Orders it in the queue.", default=Priority.NORMAL)
    idempotency_key: str | None = about("Makes a retry safe: the same key and content return the same item.")
    metadata: JSON | None = about("The agent's own data. Those who are asked can read it.")
    expires_in_seconds: int | None = about("Left out: the item never expires.")
    approvals_required: int = about(
        "How many different people must approve. One denial settles it.", default=1
    )
    requested_by: strawberry.ID | None = about(
        "The person on whose behalf the agent asks, by id or external id. They cannot answer."
    )
    editable: bool = about("Whether the approver may change the arguments.", default=False)
    schema: JSON | None = about("A JSON Schema for edited arguments, or for a question's `data`.")
    escalation: list[EscalationInput] | None = about("At most 10 steps.")

    async def draft(self) -> drafts.Draft:
        fields = dict(vars(self))
        fields["arguments"] = await exact_json.packed_arguments(self.arguments)
        steps = [drafts.Step(**vars(step)) for step in fields.pop("escalation") or ()]
        return drafts.draft(role_names=fields.pop("roles"), escalation=steps, **fields)


@object_type
class Mutation:
    @field(ActionItem | None)
    async def raise_action_item(self, info: Info, input: RaiseInput) -> Item:
        """Asks a role for an approval or a reply, and holds the session until there is one. For agents."""
        context = info.context
        return await raising.raise_item(context.db, context.caller, context.hub.caps, await input.draft())

    @field(ActionItem | None)
    async def raise_and_redeem(self, info: Info, input: RaiseInput, attempt: str) -> Item:
        """Raises an item and, if it is approved automatically and no pause covers it, spends the approval in
        the same transaction. Run only if `redeemedAt` comes back set. It needs an `idempotencyKey`. For an
        item that is already spent, it answers as `redeemApproval` does: the same attempt succeeds for five
        minutes unless a hold forbids it, and any other is refused."""
        context = info.context
        return await raising.raise_and_redeem(
            context.db, context.caller, context.hub.caps, await input.draft(), attempt
        )
