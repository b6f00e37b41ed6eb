"""The event feed, and notices."""

from collections.abc import AsyncGenerator
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db import audit, feed, items, journal, notices
from holdhub.schema.actors import Actor
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, later, object_type, subscription
from holdhub.schema.items import ActionItem
from holdhub.schema.paging import PageInfo


@object_type
class Event:
    """A record of something that happened. It never changes."""

    id: strawberry.ID = about("Never changes.")
    cursor: str = about("Its place in the feed, for `after` and `markRead`.")
    kind: str = about("Such as item.raised, item.settled, hold.taken, hold.released or notice.posted.")
    workspace: object = about(
        "Null for a hold on the platform, and where the caller is not in the workspace.",
        later("Workspace", "workspaces") | None,
    )
    actor: Actor = about("Who did it.")
    subject: Actor | None = about("The person or agent that it is about.")
    at: datetime = about("When.")
    summary: str = about("What happened, as plain text that starts with who did it. For a notice, its title.")
    body: str | None = about("A notice's Markdown, a turn's error, or why a hold was released.")
    read: bool = about("Whether the caller has marked the feed read this far.")

    @field(ActionItem | None)
    @staticmethod
    async def item(event: Parent[feed.Event], info: Info) -> items.Item | None:
        """The item that it is about, as it stands now."""
        load = audit.each_item if event.audited else items.each
        return await info.context.batched(load, event.item_id) if event.item_id else None


@object_type
class EventConnection:
    """A page of events."""

    nodes: list[Event] = about("The events on this page.")
    page_info: PageInfo = about("An empty page ends at the `after` that was given.")


@object_type
class ReadMark:
    """How far the caller has read."""

    @field()
    @staticmethod
    def unread_count(count: Parent[int]) -> int:
        """How many events lie beyond the mark."""
        return count


@object_type
class Query:
    @field(EventConnection)
    async def events(
        self,
        info: Info,
        first: int = 50,
        after: str | None = None,
        newest_first: bool = False,
        wait_seconds: int = 0,
    ) -> feed.EventPage:
        """What the caller may know of. With `waitSeconds` (at most 60) it waits while the page is empty."""
        context = info.context
        page = await feed.page(context.hub.live, context.caller, first, after, newest_first, wait_seconds)
        context.spend(len(page.nodes))
        return page

    @field()
    def event_kinds(self) -> list[str]:
        """Every kind of event that this hub knows. Later releases may add more."""
        return list(journal.KINDS)

    @field()
    async def unread_count(self, info: Info) -> int:
        """How many events lie beyond the caller's read mark, counted up to 10,000. It is not the badge."""
        return await info.context.read(feed.unread)


@object_type
class Mutation:
    @field(Event | None)
    async def post_notice(
        self,
        info: Info,
        title: str,
        body: str | None = None,
        roles: list[str] | None = None,
        idempotency_key: str | None = None,
    ) -> feed.Event:
        """Tells roles (left out: the default one) something that needs no answer. For agents."""
        return await notices.post(info.context.db, info.context.caller, title, body, roles, idempotency_key)

    @field(ReadMark | None)
    async def mark_read(self, info: Info, cursor: str) -> int:
        """Marks the feed read up to this cursor. It settles nothing."""
        return await feed.mark_read(info.context.db, info.context.caller, cursor)


@object_type
class Subscription:
    @subscription(Event)
    def event_added(self, info: Info, after: str | None = None) -> AsyncGenerator[feed.Event, None]:
        """Each event after this cursor, in order. Without one, each from now on."""
        return feed.follow(info.context.hub.live, info.context.caller, after)
