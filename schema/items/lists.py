"""Reading the queue, once or live."""

from collections.abc import AsyncGenerator

import strawberry

from holdhub.db import queue
from holdhub.db.items import Item, Kind
from holdhub.db.paging import Page
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, input_type, object_type, subscription
from holdhub.schema.items import ActionItem, ActionItemConnection


@input_type
class ActionItemFilter:
    """Narrows a list of items. Without one, a list has the open items."""

    open: bool | None = about("True for open items, false for settled ones, null for both.", default=True)
    kind: Kind | None = about("Only approvals, or only questions.", default=None)
    agent_id: strawberry.ID | None = about("Only this agent's.", default=None)
    session: str | None = about("Only this session's.", default=None)
    search: str | None = about("Words in the title, body, tool, arguments or agent's name.", default=None)


def wanted(given: ActionItemFilter | None) -> queue.Filter:
    return queue.Filter(**vars(given)) if given else queue.Filter()


@object_type
class Query:
    @field(ActionItemConnection)
    async def action_items(
        self, info: Info, filter: ActionItemFilter | None = None, first: int = 50, after: str | None = None
    ) -> Page[Item]:
        """Items addressed to the caller, in all their workspaces."""
        return await info.context.listed(queue.addressed, wanted(filter), first, after)

    @field(ActionItemConnection)
    async def raised_items(
        self, info: Info, filter: ActionItemFilter | None = None, first: int = 50, after: str | None = None
    ) -> Page[Item]:
        """The calling agent's own items."""
        return await info.context.listed(queue.raised, wanted(filter), first, after)

    @field(ActionItem)
    async def action_item(self, info: Info, id: strawberry.ID, wait_seconds: int = 0) -> Item:
        """One item. With `waitSeconds` (at most 60) it returns as soon as the item is settled or its
        session is stopped, or else as it stands when the time is up."""
        return await queue.wait_for(info.context.hub.live, info.context.caller, id, wait_seconds)


@object_type
class Subscription:
    @subscription(ActionItem)
    def item_changed(self, info: Info, id: strawberry.ID) -> AsyncGenerator[Item, None]:
        """The item now and after each change. It ends once the item is settled."""
        return queue.follow(info.context.hub.live, info.context.caller, id)
