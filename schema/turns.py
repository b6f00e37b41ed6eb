"""Parking, claiming and overseeing turns."""

import asyncio
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db import backlog, claims, items, turns, verdicts
from holdhub.db.paging import Page
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, input_type, object_type
from holdhub.schema.holds import Verdict
from holdhub.schema.items import ActionItem
from holdhub.schema.paging import Connection
from holdhub.schema.raising import RaiseInput


@input_type
class ParkInput:
    """A piece of work to store, with whatever it has to ask."""

    session: str = about("The conversation or run. The items take it as theirs.")
    state: str = about("At most 8 MB. The hub does not read it, and never shows it to people.")
    items: list[RaiseInput] | None = about("At most 100. With none, the turn is simply queued.", default=None)
    serial_key: str | None = about(
        "Turns of one agent that share this key never run together. Left out: the session, or for a turn "
        "that is parked again, the key that it has.",
        default=None,
    )
    queue: str = about("Which workers may claim it.", default="default")
    lease: str | None = about("Parks a claimed turn again, in place of finishing it.", default=None)
    idempotency_key: str | None = about(
        "Makes a retry safe: the same key and content return the same turn.", default=None
    )

    def parking(self) -> turns.Parking:
        fields = dict(vars(self))
        asked = fields.pop("items") or []
        turns.check_item_count(len(asked))
        return turns.parking(drafts=[item.draft() for item in asked], **fields)


@object_type
class Turn:
    """A piece of an agent's work, as the agent sees it."""

    id: strawberry.ID = about("Stays the same when it is parked again.")
    session: str = about("The conversation or run.")
    state: str = about("As it was last parked.")
    attempt: int = about("How often it has been claimed since then.")

    @field(list[ActionItem])
    @staticmethod
    async def items(turn: Parent[turns.Turn], info: Info) -> list[items.Item | None]:
        """In the order of the latest `parkTurn`."""
        return await asyncio.gather(*(info.context.batched(items.each, item_id) for item_id in turn.item_ids))


@object_type
class Claim:
    """A worker's right to run one turn, for a while."""

    lease: str = about("For renewing, finishing or parking again.")
    expires_at: datetime = about("Unless it is renewed, the turn then goes to another worker.")
    turn: Turn = about("What to run.")


@object_type
class ParkedTurn:
    """An unfinished turn, as a manager sees it: without its state."""

    id: strawberry.ID = about("For `discardTurn`.")
    session: str = about("The conversation or run.")
    queue: str = about("Which workers may claim it.")
    serial_key: str = about("Turns that share it never run together.")
    attempt: int = about("How often it has been claimed since it was parked.")
    parked_at: datetime = about("When it was last parked.")
    running: bool = about("Whether a worker has it.")
    key_busy: bool = about("Whether it waits for a running turn with the same serial key.")

    @field(Verdict)
    @staticmethod
    async def verdict(turn: Parent[backlog.ParkedTurn], info: Info) -> verdicts.Verdict:
        """What holds it."""
        return await info.context.batched(verdicts.at_each, turn.place)


@object_type
class ParkedTurnConnection(Connection):
    """A page of turns, oldest first."""

    nodes: list[ParkedTurn] = about("The turns on this page.")


@object_type
class Query:
    @field(ParkedTurnConnection)
    async def turns(
        self, info: Info, agent_id: strawberry.ID, first: int = 50, after: str | None = None
    ) -> Page[backlog.ParkedTurn]:
        """An agent's unfinished turns. For managers."""
        return await info.context.listed(backlog.page, agent_id, first, after)


@object_type
class Mutation:
    @field(Turn | None)
    async def park_turn(self, info: Info, input: ParkInput) -> turns.Turn:
        """Stores a turn and raises its items, all or nothing."""
        return await turns.park(info.context.db, info.context.caller, info.context.hub.caps, input.parking())

    @field(Claim | None)
    async def claim_turn(
        self, info: Info, queue: str = "default", lease_seconds: int = 60, wait_seconds: int = 0
    ) -> claims.Claim | None:
        """Takes the oldest turn that no hold covers. Null if none is ready within `waitSeconds`."""
        return await claims.claim(
            info.context.hub.live, info.context.caller, queue, lease_seconds, wait_seconds
        )

    @field(Claim | None)
    async def renew_claim(self, info: Info, lease: str, lease_seconds: int = 60) -> claims.Claim:
        """Makes a live lease end `leaseSeconds` from now."""
        return await claims.renew(info.context.db, info.context.caller, lease, lease_seconds)

    @field(Turn | None)
    async def finish_turn(self, info: Info, lease: str, error: str | None = None) -> turns.Turn:
        """Ends a claimed turn. With `error` it has failed for good, and the managers are told."""
        return await claims.finish(info.context.db, info.context.caller, lease, error)

    @field()
    async def discard_turn(self, info: Info, id: strawberry.ID) -> bool | None:
        """Ends a turn, dismisses its open items and revokes its unspent approvals. For managers."""
        await backlog.discard(info.context.db, info.context.caller, id)
        return True
