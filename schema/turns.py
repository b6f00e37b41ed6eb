"""Parking, claiming and managing turns."""

import asyncio
from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.admin import backlog
from holdhub.db.core.paging import Page
from holdhub.db.holds import verdicts
from holdhub.db.items import reading, sessions
from holdhub.db.items.records import Item
from holdhub.db.turns import leases, parking, turns
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.holds import Verdict
from holdhub.schema.items.raising import RaiseInput
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, input_type, object_type


@input_type
class ParkInput:
    """A piece of work to store, with the items that it raises."""

    session: str = about("The conversation or run. Its items get the same session.")
    state: str = about("At most 8 MB. The hub does not read it, and never shows it to people.")
    items: list[RaiseInput] | None = about("At most 100. With none, the turn is simply queued.")
    serial_key: str | None = about(
        "Turns of one agent that share this key never run together. Left out: the session, or for a turn "
        "that is parked again, the key that it has."
    )
    queue: str = about("Which workers may claim it.", default="default")
    lease: str | None = about("Parks a claimed turn again, instead of finishing it.")
    idempotency_key: str | None = about("Makes a retry safe: the same key and content return the same turn.")

    async def parking(self) -> parking.Parking:
        fields = dict(vars(self))
        asked = fields.pop("items") or []
        parking.check_item_count(len(asked))
        drafts = []
        for item in asked:
            drafts.append(await item.draft())
            parking.check_arguments(drafts)
        return parking.validated(drafts=drafts, **fields)


@object_type
class Turn:
    """A piece of an agent's work, as the agent sees it."""

    id: strawberry.ID = about("Stays the same when it is parked again.")
    session: str = about("The conversation or run.")

    @field(str)
    @staticmethod
    async def state(turn: Parent[turns.Turn], info: Info) -> str:
        """As it was last parked."""
        if isinstance(turn.state, str):
            return info.context.count_characters(turn.state)
        await info.context.make_room(turn.state.size)
        return await info.context.read(turns.load_state, turn.state)

    attempt: int = about("How often it has been claimed since then.")

    @field(list[ActionItem])
    @staticmethod
    async def items(turn: Parent[turns.Turn], info: Info) -> list[Item | None]:
        """In the order of the latest `parkTurn`."""
        return await asyncio.gather(
            *(info.context.batched(reading.each, item_id) for item_id in turn.item_ids)
        )


@object_type
class Claim:
    """A worker's temporary right to run one turn."""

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
        """The verdict for its session."""
        return await info.context.batched(sessions.verdicts_of, turn.scope)


@object_type
class ParkedTurnConnection(Connection):
    """A page of turns, oldest first."""

    nodes: list[ParkedTurn] = about("The turns on this page.")
    edges: object = edges_of(ParkedTurn)


@object_type
class Query:
    @field(ParkedTurnConnection)
    async def turns(
        self, info: Info, agent_id: strawberry.ID, first: int = 50, after: str | None = None
    ) -> Page[backlog.ParkedTurn]:
        """An agent's unfinished turns. For managers."""
        return await info.context.read_page(backlog.page, agent_id, first, after)


@object_type
class Mutation:
    @field(Turn | None)
    async def park_turn(self, info: Info, input: ParkInput) -> turns.Turn:
        """Stores a turn and raises its items, all or nothing."""
        return await parking.park(
            info.context.db, info.context.caller, info.context.hub.caps, await input.parking()
        )

    @field(Claim | None)
    async def claim_turn(
        self, info: Info, queue: str = "default", lease_seconds: int = 60, wait_seconds: int = 0
    ) -> leases.Claim | None:
        """Takes the oldest turn that no hold covers. Null if none is ready within `waitSeconds`."""
        return await leases.claim(
            info.context.hub.live, info.context.caller, queue, lease_seconds, wait_seconds
        )

    @field(Claim | None)
    async def renew_claim(self, info: Info, lease: str, lease_seconds: int = 60) -> leases.Claim:
        """Makes an active lease expire `leaseSeconds` from now."""
        return await leases.renew(info.context.db, info.context.caller, lease, lease_seconds)

    @field(Turn | None)
    async def finish_turn(self, info: Info, lease: str, error: str | None = None) -> turns.Turn:
        """Ends a claimed turn. With `error` it has failed permanently, and the managers are told."""
        return await leases.finish(info.context.db, info.context.caller, lease, error)

    @field()
    async def discard_turn(self, info: Info, id: strawberry.ID) -> bool | None:
        """Ends a turn, dismisses its open items and revokes its unredeemed approvals. For managers."""
        await backlog.discard(info.context.db, info.context.caller, id)
        return True
