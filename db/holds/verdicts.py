"""Whether work may go on. A verdict is worked out from the holds on each call, and never stored."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from holdhub.db import credentials, holds, locks, places
from holdhub.db.actors import HUB, Actor, Caller
from holdhub.db.database import Queries, Transaction
from holdhub.db.errors import Refusal, Stopped, Suspended
from holdhub.db.holds import Hold, Strength
from holdhub.db.live import Live
from holdhub.db.locks import Lock
from holdhub.db.places import Place


class Kind(StrEnum):
    PROCEED = "PROCEED"
    SUSPENDED = "SUSPENDED"
    STOPPED = "STOPPED"


@dataclass(frozen=True, slots=True)
class Verdict:
    holds: list[Hold]  # Strongest first.

    @property
    def kind(self) -> Kind:
        return Kind(self.holds[0].strength) if self.holds else Kind.PROCEED

    def refusal(self) -> Refusal:
        """For a verdict that is not PROCEED."""
        hold = self.holds[0]
        if hold.strength is Strength.STOPPED:
            return Stopped(f"{hold.story} (End this work, and do not retry.)", holdId=str(hold.id))
        return Suspended(f"{hold.story} (Wait on verdict, then try again.)", holdId=str(hold.id))


async def at(db: Queries, caller: Actor, place: Place, which: str = holds.HELD) -> Verdict:
    return (await at_each(db, caller, [place], which))[0]


async def at_each(
    db: Queries, caller: Actor, wanted: Sequence[Place], which: str = holds.HELD
) -> list[Verdict]:
    """For places that the caller is known to see, in one query."""
    tail = f"covers = ANY($covers) AND {which} ORDER BY {holds.STRONGEST_FIRST}"
    found = await holds.select(db, caller, tail, covers=[key for place in wanted for key in place.covers])
    ranks: defaultdict[str, list[int]] = defaultdict(list)
    for rank, hold in enumerate(found):
        ranks[hold.covers].append(rank)
    return [
        Verdict([found[n] for n in sorted(n for key in place.covers for n in ranks[key])]) for place in wanted
    ]


async def wait(live: Live, caller: Caller, session: str | None, seconds: int) -> Verdict:
    place = places.of(caller, "ask for a verdict", session)
    read = partial(at, live.db, caller, place)
    return await live.until(
        caller, place.topics, read, lambda verdict: verdict.kind is not Kind.SUSPENDED, seconds
    )


def follow(live: Live, caller: Caller, session: str | None) -> AsyncGenerator[Verdict, None]:
    place = places.of(caller, "follow a verdict", session)
    return live.follow(place.topics, partial(at, live.db, caller, place))


async def admit(tx: Transaction, place: Place, *also: Lock) -> Verdict:
    """Lock an agent's scopes for work, and refuse the work under a stop. Returns the pauses.

    Whoever takes a hold locks its scope exclusively, so the result stands until this transaction ends.
    """
    (admitted,) = await admit_each(tx, [place], *also)
    if isinstance(admitted, Refusal):
        raise admitted
    return admitted


async def admit_each(tx: Transaction, wanted: Sequence[Place], *also: Lock) -> list[Verdict | Refusal]:
    """The same for several places in one workspace. Each gets its own refusal."""
    await locks.take(tx, *locks.merged(place.locks for place in wanted), *also)
    revoked, held = await tx.one(
        f"""
        SELECT ARRAY(SELECT id FROM agents WHERE id = ANY($agents) AND revoked_at IS NOT NULL),
               EXISTS (SELECT FROM holds AS hold WHERE covers = ANY($covers) AND {holds.IMPOSED})
        """,
        covers=list({key for place in wanted for key in place.covers}),
        agents=[place.agent_id for place in wanted],
    )
    found = await at_each(tx, HUB, wanted, holds.IMPOSED) if held else [Verdict([])] * len(wanted)
    return [
        credentials.ended()
        if place.agent_id in revoked
        else verdict.refusal()
        if verdict.kind is Kind.STOPPED
        else verdict
        for place, verdict in zip(wanted, found, strict=True)
    ]
