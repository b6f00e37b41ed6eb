"""The event feed, and notices."""

import asyncio
from collections.abc import AsyncGenerator
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.events import audit, feed, notices
from holdhub.db.events import reading as events
from holdhub.db.items import reading
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import EventKind
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.paging import PageInfo, edges_of
from holdhub.schema.events.details import EventDetails
from holdhub.schema.items.filters import SharedFilter
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import (
    about,
    field,
    input_type,
    lazy,
    long_text,
    object_type,
    subscription,
)


@object_type
class AuditedPerson:
    """What tells two people of one name apart, as it was at the time."""

    id: strawberry.ID = about("The same as their id as an actor.")
    email: str | None = about("What they sign in with. Nobody has verified it.")
    external_id: str | None = about("How another system knows them.")


@object_type
class Event:
    """A record of something that happened. It never changes."""

    id: strawberry.ID = about("Never changes.")
    cursor: str = about("Its position in the feed, for `after` and `markRead`.")
    kind: str = about("One of `eventKinds`, such as item.raised, item.settled or hold.taken.")
    workspace: object = about(
        "Null for a hold on the platform, and where the caller is not in the workspace.",
        lazy("Workspace", "workspaces.workspaces") | None,
    )
    actor: Actor = about("Who did it.")
    subject: Actor | None = about("The person or agent that it is about.")
    at: datetime = about("When.")
    summary: str = about("What happened, as plain text that starts with who did it. For a notice, its title.")
    action: str | None = about(
        "The words that follow the actor's name, for showing the two apart. Null where `details` is."
    )
    details: object = about(
        "Its facts, with a type for each kind. Null for an event from before the hub stored them.",
        EventDetails | None,
    )
    body: str | None = long_text(
        "A notice's Markdown, a comment's or vote's text, a turn's error, or why a hold was released."
    )
    read: bool = about("Whether the caller has marked the feed read this far.")

    @field(ActionItem | None)
    @staticmethod
    async def item(event: Parent[events.Event], info: Info) -> Item | None:
        """The item that it is about, in its current state."""
        load = audit.each_item if event.audited else reading.each
        return await info.context.batched(load, event.item_id) if event.item_id else None

    @field(list[AuditedPerson])
    @staticmethod
    async def people(event: Parent[events.Event], info: Info) -> list[audit.Identity]:
        """In `auditTrail`: the people who did this, whom it is about, or who decided its item. Elsewhere
        it is empty."""
        if not event.audited:
            return []
        item = await info.context.batched(audit.each_item, event.item_id) if event.item_id else None
        mentions = audit.people_in(event, item)
        return await asyncio.gather(
            *(info.context.batched(audit.identities_unscoped, mention) for mention in mentions)
        )


@object_type
class EventConnection:
    """A page of events."""

    nodes: list[Event] = about("The events on this page.")
    edges: object = edges_of(Event)
    page_info: PageInfo = about("An empty page ends at the `after` that was given.")


@input_type
class AuditFilter(SharedFilter):
    """Filters an audit trail. The dates are the event's, and an agent's events are those about it or its
    items. `outcome` and `tool` keep all the events of an item that passes, and no event without an item."""

    search: str | None = about(
        "As in `ActionItemFilter`, for all the events of an item. A comment or a vote is also found by its "
        "text, and an event without an item by its `summary`."
    )
    person_id: strawberry.ID | None = about("Only events whose actor is this person.")


@object_type
class ReadMark:
    """How far the caller has read."""

    @field()
    @staticmethod
    def unread_count(count: Parent[int]) -> int:
        """How many events come after the read mark."""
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
    ) -> events.EventPage:
        """The events the caller may see. With `waitSeconds` (at most 60) it waits while the page is empty."""
        context = info.context
        page = await feed.page(context.hub.live, context.caller, first, after, newest_first, wait_seconds)
        context.count_rows(len(page.nodes))
        return page

    @field()
    def event_kinds(self) -> list[str]:
        """Every kind of event that this hub knows. Later releases may add more."""
        return list(EventKind)

    @field()
    async def unread_count(self, info: Info) -> int:
        """How many events come after the caller's read mark, counted up to 10,000. It is not the badge."""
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
    ) -> events.Event:
        """Tells roles (left out: the default one) something that needs no answer. For agents."""
        return await notices.post(info.context.db, info.context.caller, title, body, roles, idempotency_key)

    @field(ReadMark | None)
    async def mark_read(self, info: Info, cursor: str) -> int:
        """Marks the feed read up to this cursor. It settles nothing."""
        return await feed.mark_read(info.context.db, info.context.caller, cursor)


@object_type
class Subscription:
    @subscription(Event)
    def event_added(self, info: Info, after: str | None = None) -> AsyncGenerator[events.Event, None]:
        """Each event after this cursor, in order. Without one, each from now on."""
        return feed.follow(info.context.hub.live, info.context.caller, after)

    @subscription(ReadMark)
    def read_mark_changed(self, info: Info) -> AsyncGenerator[int, None]:
        """The caller's read mark now, and each time that they move it, on any device."""
        return feed.follow_mark(info.context.hub.live, info.context.caller)
