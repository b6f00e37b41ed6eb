"""Reading the queue, once or live."""

from collections.abc import AsyncGenerator

import strawberry

from holdhub.db.core.paging import Page
from holdhub.db.items import choices, lists, watching
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ItemKind
from holdhub.schema.items.filters import FilterChoices, SharedFilter, read_choices
from holdhub.schema.items.reading import ActionItem, ActionItemConnection
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, input_type, object_type, subscription


@input_type
class ActionItemFilter(SharedFilter):
    """Filters a list of items. Without one, a list has the open items. An item's date is when it was settled
    or, while it is open, when it was raised."""

    open: bool | None = about("True for open items, false for settled ones, null for both.", default=True)
    kind: ItemKind | None = about("Only approvals, or only questions.")
    person_id: strawberry.ID | None = about("Only those that this person settled, voted on or revoked.")
    session: str | None = about("Only this session's.")
    search: str | None = about(
        'Words, parts of words and "quoted phrases", all of which must be in the title, body, tool, '
        "arguments, agent's name, session or answer. Also the start of the item's id. Case is ignored."
    )
    automatic: bool | None = about("Only automatic answers, or none of them. Left out: both.")
    abandoned: bool | None = about("Only abandoned items, or none of them. Left out: both.")


def to_filter(given: ActionItemFilter | None) -> lists.Filter:
    return lists.Filter(**vars(given)) if given else lists.Filter()


@object_type
class Query:
    @field(ActionItemConnection)
    async def action_items(
        self, info: Info, filter: ActionItemFilter | None = None, first: int = 50, after: str | None = None
    ) -> Page[Item]:
        """Items addressed to the caller, in all their workspaces."""
        return await info.context.read_page(lists.addressed, to_filter(filter), first, after)

    @field(ActionItemConnection)
    async def unattended_items(self, info: Info, first: int = 50, after: str | None = None) -> Page[Item]:
        """Open items that too few people can answer, in all the workspaces that the caller is in and manages.
        An operator also gets those of workspaces that have no manager of their own."""
        return await info.context.read_page(lists.unattended, first, after)

    @field(FilterChoices)
    async def item_filter_choices(self, info: Info) -> choices.Choices:
        """The agents, tools and people of the items that the caller may see, in all their workspaces."""
        return await read_choices(info, choices.addressed)

    @field(ActionItemConnection)
    async def raised_items(
        self, info: Info, filter: ActionItemFilter | None = None, first: int = 50, after: str | None = None
    ) -> Page[Item]:
        """The calling agent's own items."""
        return await info.context.read_page(lists.raised, to_filter(filter), first, after)

    @field(ActionItem)
    async def action_item(self, info: Info, id: strawberry.ID, wait_seconds: int = 0) -> Item:
        """One item. With `waitSeconds` (at most 60) it returns as soon as the item is settled or
        abandoned or its session is stopped, or else in its current state when the time is up.
        Without it, a manager also gets an item that is in their workspace's `unattendedItems`."""
        return await watching.wait_for(info.context.hub.live, info.context.caller, id, wait_seconds)


@object_type
class Subscription:
    @subscription(ActionItem)
    def item_changed(self, info: Info, id: strawberry.ID) -> AsyncGenerator[Item, None]:
        """The item now and after each change. It ends once the item is settled."""
        return watching.follow(info.context.hub.live, info.context.caller, id)
