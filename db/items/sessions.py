"""A session's whole verdict, to which the holds of its open items add. Such a hold shows its item's title."""

from collections.abc import AsyncGenerator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Select, func

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import Statement, Variants, nested
from holdhub.db.holds import reading, scopes, verdicts
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.holds.verdicts import Verdict, VerdictKind
from holdhub.db.items import visibility
from holdhub.db.pubsub.waiting import PubSub
from holdhub.db.tables.enums import ActorKind
from holdhub.db.tables.hold_tables import HELD

_item, _hold = tables.items.c, tables.holds.c


def hold_reason(caller: ActorKind) -> ColumnElement[str]:
    """The title of the hold's item if `$caller` may see it, and otherwise the stored reason."""
    title = nested(tables.items, _item.title).where(
        _item.hold_id == _hold.id, visibility.visible(tables.items, caller)
    )
    return func.coalesce(title.scalar_subquery(), _hold.reason)


@Variants
def _verdicts(caller: ActorKind) -> Select[*tuple[Any, ...]]:
    return verdicts.covering(reading.select_known(hold_reason(caller)).where(HELD))


async def verdicts_of(db: Queries, caller: Caller, wanted: Sequence[AgentScope]) -> list[Verdict]:
    return await verdicts.read(db, _verdicts(caller.kind), wanted, caller=caller.id)


async def verdict_of(db: Queries, caller: Caller, scope: AgentScope) -> Verdict:
    return (await verdicts_of(db, caller, [scope]))[0]


_UNSCOPED = Statement(verdicts.covering(reading.select_unscoped().where(HELD)))


async def verdict_unscoped(db: Queries, scope: AgentScope) -> Verdict:
    """For the hub's own work. It has no titles."""
    return (await verdicts.read(db, _UNSCOPED, [scope]))[0]


async def wait_for_verdict(pubsub: PubSub, caller: Caller, session: str | None, seconds: int) -> Verdict:
    scope = scopes.of(caller, "ask for a verdict", session)
    read = partial(verdict_of, pubsub.db, caller, scope)
    return await pubsub.until(
        caller,
        scope.notification_keys,
        read,
        lambda verdict: verdict.kind is not VerdictKind.SUSPENDED,
        seconds,
    )


def follow_verdict(pubsub: PubSub, caller: Caller, session: str | None) -> AsyncGenerator[Verdict, None]:
    scope = scopes.of(caller, "follow a verdict", session)
    return pubsub.follow(scope.notification_keys, partial(verdict_of, pubsub.db, caller, scope))
