"""Holds, and the verdicts that they add up to."""

from collections.abc import AsyncGenerator
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db import holds, pauses, verdicts
from holdhub.db.holds import Scope, Strength
from holdhub.schema.actors import Actor
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, input_type, later, object_type, subscription

strawberry.enum(Scope, name="HoldScope", description="How much a hold covers.")
strawberry.enum(Strength, name="HoldStrength", description="SUSPENDED pauses work, and STOPPED ends it.")
strawberry.enum(verdicts.Kind, name="VerdictKind", description="Go on only at PROCEED.")


@object_type
class Hold:
    """A reason why work may not go on."""

    id: strawberry.ID = about("Not the same as its item's id.")
    scope: Scope = about("How much it covers.")
    workspace: object = about(
        "The workspace that it covers or lies in.", later("Workspace", "workspaces") | None
    )
    agent: Actor | None = about("The agent that it covers, or whose session it covers.")
    session: str | None = about("The session that it covers.")
    strength: Strength = about("Whether it pauses or stops.")
    for_item: bool = about("True for an item's hold, and false for a pause or stop that a person took.")
    reason: str = about("Why. For an item's hold, the item's title, if the caller may see the item.")
    held_by: Actor = about("Who took it.")
    taken_at: datetime = about("When it was taken.")
    expires_at: datetime | None = about("When it ends by itself. It never moves.")
    released_at: datetime | None = about("Null while it is held.")
    released_by: Actor | None = about("Who released it. The hub, if it expired.")
    release_text: str | None = about("What they said.")


@object_type
class Verdict:
    """Whether work may go on: the strongest of the holds that cover it."""

    kind: verdicts.Kind = about("STOPPED comes before SUSPENDED, and that before PROCEED.")

    @field(list[Hold])
    @staticmethod
    def holds(verdict: Parent[verdicts.Verdict], info: Info) -> list[holds.Hold]:
        """Every hold that contributes, strongest first."""
        info.context.spend(len(verdict.holds))
        return verdict.holds


@input_type
class HoldInput:
    """A pause or a stop."""

    scope: Scope = about("How much it covers.")
    strength: Strength = about("A pause loses no work. A stop tells the agent to end it.")
    reason: str = about("Why, for the people and agents that it affects.")
    workspace: str | None = about("The slug, for WORKSPACE.", default=None)
    agent_id: strawberry.ID | None = about("For AGENT and SESSION.", default=None)
    session: str | None = about("For SESSION.", default=None)
    expires_in_seconds: int | None = about("Left out: it lasts until it is released.", default=None)


@object_type
class Query:
    @field(Verdict)
    async def verdict(
        self, info: Info, session: str | None = None, wait_seconds: int = 0
    ) -> verdicts.Verdict:
        """May the calling agent go on? With `waitSeconds` (at most 60) it waits while SUSPENDED."""
        return await verdicts.wait(info.context.hub.live, info.context.caller, session, wait_seconds)

    @field(list[Hold])
    async def holds(self, info: Info) -> list[holds.Hold]:
        """The pauses and stops in force in the caller's workspaces and on the platform, strongest first."""
        return await info.context.read(pauses.in_force)


@object_type
class Mutation:
    @field(Hold | None)
    async def take_hold(self, info: Info, input: HoldInput) -> holds.Hold:
        """Pauses or stops. An agent or session needs AGENTS_INHIBIT; anything wider, WORKSPACES_INHIBIT."""
        return await pauses.take(info.context.db, info.context.caller, **vars(input))

    @field(Hold | None)
    async def release_hold(self, info: Info, id: strawberry.ID, text: str | None = None) -> holds.Hold:
        """Ends one hold, for those who could have taken it. On an item's hold it dismisses the item."""
        return await pauses.release(info.context.db, info.context.caller, id, text)


@object_type
class Subscription:
    @subscription(Verdict)
    def verdict_changed(
        self, info: Info, session: str | None = None
    ) -> AsyncGenerator[verdicts.Verdict, None]:
        """The calling agent's verdict now and after each change."""
        return verdicts.follow(info.context.hub.live, info.context.caller, session)

    @subscription(list[Hold])
    def holds_changed(self, info: Info) -> AsyncGenerator[list[holds.Hold], None]:
        """`holds` now and after each change."""
        return pauses.follow(info.context.hub.live, info.context.caller)
