"""Waiting on one item, or following it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from holdhub.db.core import validation
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import NotFound
from holdhub.db.holds import verdicts
from holdhub.db.holds.verdicts import Verdict, VerdictKind
from holdhub.db.items import comments, reading, unattended
from holdhub.db.items.records import Item
from holdhub.db.pubsub import keys
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import ActorKind

# A client that knows nothing of abandoning asks again at once, for as long as the item is open.
_ABANDONED_BEFORE_SECONDS = 1


@dataclass(frozen=True, slots=True)
class _State:
    item: Item
    pauses_and_stops: Verdict | None  # Not read once the item is settled.

    def is_settled_or_stopped(self) -> bool:
        return self.pauses_and_stops is None or self.pauses_and_stops.kind is VerdictKind.STOPPED


async def wait_for(pubsub: PubSub, caller: Caller, item_id: str, seconds: int) -> Item:
    """The item once it is settled or abandoned or its session is stopped, or else when the time is up."""
    wanted = validation.identifier(item_id, "item")
    if seconds == 0:
        try:
            return await reading.find(pubsub.db, caller, wanted)
        except NotFound:
            return await unattended.find(pubsub.db, caller, wanted)
    until = partial(pubsub.until, caller, _keys(caller, wanted), partial(_read, pubsub.db, caller, wanted))
    was_awaited = False

    def ends_the_wait(state: _State) -> bool:
        nonlocal was_awaited
        was_awaited = was_awaited or not state.item.abandoned_at
        return state.is_settled_or_stopped() or state.item.abandoned_at is not None

    state = await until(ends_the_wait, seconds)
    if not (was_awaited or state.is_settled_or_stopped()):
        state = await until(_State.is_settled_or_stopped, _ABANDONED_BEFORE_SECONDS)
    return state.item


async def follow(pubsub: PubSub, caller: Caller, item_id: str) -> AsyncGenerator[Item, None]:
    """The item now and after each change, pauses, stops and comments included, until it is settled."""
    wanted = validation.identifier(item_id, "item")

    async def read() -> tuple[_State, int]:
        state = await _read(pubsub.db, caller, wanted)
        # An agent is not even told that someone has commented.
        is_person = caller.kind is ActorKind.PERSON
        return state, await comments.count_unscoped(pubsub.db, wanted) if is_person else 0

    async with aclosing(
        pubsub.follow(_keys(caller, wanted), read, lambda found: not found[0].item.open)
    ) as changes:
        async for state, _ in changes:
            yield state.item


async def _read(db: Database, caller: Caller, item_id: UUID) -> _State:
    item = await reading.find(db, caller, item_id)
    return _State(item, (await verdicts.from_pauses_and_stops(db, [item.scope]))[0] if item.open else None)


def _keys(caller: Caller, item_id: UUID) -> list[str]:
    if caller.agent_workspace:
        return [keys.item(item_id), keys.workspace(caller.agent_workspace), keys.agent(caller.id)]
    return [keys.item(item_id), keys.ANY_WORKSPACE, keys.ANY_AGENT, keys.person(caller.id)]
