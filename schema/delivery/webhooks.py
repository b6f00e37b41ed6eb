"""Webhooks and their delivery logs."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.core.paging import Page
from holdhub.db.delivery import webhooks
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type


@object_type
class WebhookDelivery:
    """One attempt at delivering an event."""

    @field()
    @staticmethod
    def id(attempt: Parent[webhooks.Attempt]) -> strawberry.ID:
        """Differs for each attempt."""
        return strawberry.ID(str(attempt.number))

    event_id: strawberry.ID = about("Sent as `webhook-id`. For `redeliverWebhook`.")
    kind: str = about("The event's kind.")
    at: datetime = about("When the attempt ended.")
    status: int | None = about("The receiver's HTTP status, if it gave one.")
    failure: str | None = about("Why it failed. Null if it did not.")


@object_type
class WebhookDeliveryConnection(Connection):
    """A page of attempts, newest first."""

    nodes: list[WebhookDelivery] = about("The attempts on this page.")
    edges: object = edges_of(WebhookDelivery)


@object_type
class Webhook:
    """A URL that receives a workspace's events, in order and at least once."""

    id: strawberry.ID = about("Never changes.")
    url: str = about("Where the events are sent.")
    kinds: list[str] | None = about("Which kinds of event. Null for all.")
    created_by: Actor = about("Who made it, and was shown its secret.")
    created_at: datetime = about("It gets the events from then on.")
    failures: int = about("How many attempts in a row have failed. Later events wait behind them.")
    retry_at: datetime | None = about("After a failure, when the next attempt is due.")

    @field(WebhookDeliveryConnection)
    @staticmethod
    async def deliveries(
        hook: Parent[webhooks.Webhook], info: Info, first: int = 50, after: str | None = None
    ) -> Page[webhooks.Attempt]:
        """The latest 1,000 attempts."""
        return await info.context.read_page(webhooks.attempts, hook.workspace_id, hook.id, first, after)


@object_type
class WebhookSecret:
    """A webhook that was just made."""

    id: strawberry.ID = about("The webhook's id.")
    secret: str = about("For checking signatures, with any Standard Webhooks library. Shown this once.")


@object_type
class Query:
    @field(Webhook)
    async def webhook(self, info: Info, id: strawberry.ID) -> webhooks.Webhook:
        """One webhook. For managers."""
        return await webhooks.find(info.context.db, info.context.caller, id)


@object_type
class Mutation:
    @field(WebhookSecret | None)
    async def create_webhook(
        self, info: Info, workspace: str, url: str, kinds: list[str] | None = None
    ) -> webhooks.WebhookSecret:
        """Sends a workspace's events of these kinds (left out: all) to a URL. For managers."""
        return await webhooks.create(info.context.db, info.context.caller, workspace, url, kinds)

    @field()
    async def delete_webhook(self, info: Info, id: strawberry.ID) -> bool | None:
        """Deletes a webhook, and drops its undelivered events. For managers."""
        await webhooks.delete(info.context.db, info.context.caller, id)
        return True

    @field(Webhook | None)
    async def redeliver_webhook(
        self, info: Info, id: strawberry.ID, event_id: strawberry.ID | None = None
    ) -> webhooks.Webhook:
        """Retries now, without waiting for the backoff. With `eventId`, sends that event once more."""
        return await webhooks.redeliver(info.context.db, info.context.caller, id, event_id)
