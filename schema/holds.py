"""Holds, and the verdicts that follow from them."""

from collections.abc import AsyncGenerator, Awaitable
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.admin import pauses
from holdhub.db.holds import reading, session_names, verdicts
from holdhub.db.holds.verdicts import VerdictKind
from holdhub.db.items import sessions
from holdhub.db.tables.enums import HoldScope, Strength
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.node import Node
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

strawberry.enum(HoldScope, description="How much a hold covers.")
strawberry.enum(Strength, name="HoldStrength", description="SUSPENDED pauses work, and STOPPED ends it.")
strawberry.enum(VerdictKind, description="Continue only on PROCEED.")


@object_type
class Hold(Node):
    """A reason why work may not continue."""

    id: strawberry.ID = about("Not the same as its item's id.")
    scope: HoldScope = about("How much it covers.")
    workspace: object = about(
        "The workspace that it covers or belongs to.", lazy("Workspace", "workspaces.workspaces") | None
    )
    agent: Actor | None = about("The agent that it covers, or whose session it covers.")
    session: str | None = about("The session that it covers.")
    strength: Strength = about("Whether it pauses or stops.")
    for_item: bool = about("True for an item's hold, and false for a pause or stop that a person took.")
    reason: str = about("Why. For an item's hold, the item's title, if the caller may see the item.")
    held_by: Actor = about("Who took it.")
    taken_at: datetime = about("When it was taken.")
    expires_at: datetime | None = about("When it expires. Never changes.")
    released_at: datetime | None = about("Null while it is held.")
    released_by: Actor | None = about("Who released it. The hub, if it expired.")
    release_text: str | None = long_text("The reason given for releasing it.")

    @field(bool | None)
    @staticmethod
    def session_known(hold: Parent[reading.Hold], info: Info) -> Awaitable[bool] | bool | None:
        """Whether the agent has an item or a turn in this session. If not, the name may be mistyped, and
        then the hold stops nothing. Null unless the scope is SESSION."""
        if hold.agent is None or hold.session is None:
            return None
        return hold.for_item or info.context.batched(session_names.known, (hold.agent.id, hold.session))


@object_type
class Verdict:
    """Whether work may continue: the strongest of the holds that cover it."""

    kind: VerdictKind = about("STOPPED overrides SUSPENDED, which overrides PROCEED.")

    @field(list[Hold])
    @staticmethod
    def holds(verdict: Parent[verdicts.Verdict], info: Info) -> list[reading.Hold]:
        """Every hold that contributes, strongest first."""
        info.context.count_rows(len(verdict.holds))
        return verdict.holds


@object_type
class RecentSession:
    """A session that an agent has used."""

    name: str = about("Its exact name, for `takeHold`.")
    active_at: datetime = about("When something last happened to one of its items, or a turn was parked.")


@input_type
class HoldInput:
    """A pause or a stop."""

    scope: HoldScope = about("How much it covers.")
    strength: Strength = about("A pause loses no work. A stop tells the agent to end it.")
    reason: str = about("Why, for the people and agents that it affects.")
    workspace: str | None = about("The slug, for WORKSPACE.")
    agent_id: strawberry.ID | None = about("For AGENT and SESSION.")
    session: str | None = about(
        "For SESSION. If no session has exactly this name, each that differs only in case or Unicode form."
    )
    expires_in_seconds: int | None = about("Left out: it lasts until it is released.")
    idempotency_key: str | None = about(
        "Makes a retry safe: the same caller and key get the same hold, even one that has been released."
    )


@object_type
class Query:
    @field(Verdict)
    async def verdict(
        self, info: Info, session: str | None = None, wait_seconds: int = 0
    ) -> verdicts.Verdict:
        """May the calling agent continue? With `waitSeconds` (at most 60) it waits while SUSPENDED."""
        return await sessions.wait_for_verdict(
            info.context.hub.live, info.context.caller, session, wait_seconds
        )

    @field(list[Hold])
    async def holds(self, info: Info) -> list[reading.Hold]:
        """The pauses and stops in effect in the caller's workspaces and on the platform, strongest first."""
        return await info.context.read(pauses.in_force)

    @field(list[RecentSession])
    async def recent_sessions(self, info: Info, agent_id: strawberry.ID) -> list[session_names.RecentSession]:
        """Up to 100 of an agent's sessions, the most recently active first. Needs AGENTS_INHIBIT."""
        found = await info.context.read(session_names.recent, agent_id)
        info.context.count_rows(len(found))
        return found


@object_type
class Mutation:
    @field(Hold | None)
    async def take_hold(self, info: Info, input: HoldInput) -> reading.Hold:
        """Pauses or stops. An agent or session needs AGENTS_INHIBIT; anything wider, WORKSPACES_INHIBIT."""
        return await pauses.take(info.context.db, info.context.caller, **vars(input))

    @field(Hold | None)
    async def release_hold(self, info: Info, id: strawberry.ID, text: str | None = None) -> reading.Hold:
        """Releases one hold, for those who could have taken it. On an item's hold it dismisses the item."""
        return await pauses.release(info.context.db, info.context.caller, id, text)


@object_type
class Subscription:
    @subscription(Verdict)
    def verdict_changed(
        self, info: Info, session: str | None = None
    ) -> AsyncGenerator[verdicts.Verdict, None]:
        """The calling agent's verdict now and after each change."""
        return sessions.follow_verdict(info.context.hub.live, info.context.caller, session)

    @subscription(list[Hold])
    def holds_changed(self, info: Info) -> AsyncGenerator[list[reading.Hold], None]:
        """`holds` now and after each change."""
        return pauses.follow(info.context.hub.live, info.context.caller)
