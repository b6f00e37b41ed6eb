"""Redeeming, revoking or giving up an approval."""

import strawberry

from holdhub.db.items import abandoning, approvals
from holdhub.db.items.records import Item
from holdhub.schema.core.scalars import JSON
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import field, object_type


@object_type
class Mutation:
    @field(ActionItem | None)
    async def redeem_approval(
        self,
        info: Info,
        item_id: strawberry.ID,
        tool: str | None = None,
        arguments: JSON | None = None,
        attempt: str | None = None,
    ) -> Item:
        """Redeems an approval, once, on exactly the approved tool and arguments. Run only if this succeeds.
        `attempt` is random for each execution, and makes a lost response safe to retry."""
        return await approvals.redeem(info.context.db, info.context.caller, item_id, tool, arguments, attempt)

    @field(ActionItem | None)
    async def revoke_approval(self, info: Info, item_id: strawberry.ID, text: str | None = None) -> Item:
        """Revokes an approval that is not yet redeemed. For anyone who could have answered."""
        return await approvals.revoke(info.context.db, info.context.caller, item_id, text)

    @field(ActionItem | None)
    async def abandon_action_item(self, info: Info, item_id: strawberry.ID) -> Item:
        """Says that nothing waits for this item any more, and gives up an unspent approval. It frees no slot.
        For its agent."""
        return await abandoning.abandon(info.context.db, info.context.caller, item_id)

    @field(ActionItem | None)
    async def report_result(
        self, info: Info, item_id: strawberry.ID, succeeded: bool, text: str | None = None
    ) -> Item:
        """Tells the people who were asked how the run went. Once, after redeeming."""
        return await approvals.report(info.context.db, info.context.caller, item_id, succeeded, text)
