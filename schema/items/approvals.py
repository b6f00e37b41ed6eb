"""Spending an approval, or taking it back."""

import strawberry

from holdhub.db import grants
from holdhub.db.items import Item
from holdhub.schema.context import Info
from holdhub.schema.declare import field, object_type
from holdhub.schema.items import ActionItem
from holdhub.schema.scalars import JSON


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
        """Spends an approval, once, on exactly the approved tool and arguments. Run only if this succeeds.
        `attempt` is random for each execution, and makes a lost response safe to retry."""
        return await grants.redeem(info.context.db, info.context.caller, item_id, tool, arguments, attempt)

    @field(ActionItem | None)
    async def revoke_approval(self, info: Info, item_id: strawberry.ID, text: str | None = None) -> Item:
        """Takes back an approval that is not yet spent. For anyone who could have answered."""
        return await grants.revoke(info.context.db, info.context.caller, item_id, text)

    @field(ActionItem | None)
    async def report_result(
        self, info: Info, item_id: strawberry.ID, succeeded: bool, text: str | None = None
    ) -> Item:
        """Tells the people who were asked how the run went. Once, after redeeming."""
        return await grants.report(info.context.db, info.context.caller, item_id, succeeded, text)
