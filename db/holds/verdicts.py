"""Whether work may go on. A verdict is worked out from the holds on each call, and never stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, Text, any_, func, or_, select, true
from sqlalchemy.dialects.postgresql import array

from holdhub.db import tables
from holdhub.db.core import locks
from holdhub.db.core.database import Queries, Transaction
from holdhub.db.core.errors import Refusal, Stopped, Suspended, credential_ended
from holdhub.db.core.locks import Lock
from holdhub.db.core.statements import Statement, Value, array_param, nested, per_row, row_exists
from holdhub.db.holds import reading
from holdhub.db.holds.reading import Hold
from holdhub.db.holds.scopes import AgentScope
from holdhub.db.tables.enums import Strength
from holdhub.db.tables.hold_tables import PAUSE_OR_STOP, scope_keys


class VerdictKind(StrEnum):
    PROCEED = "PROCEED"
    SUSPENDED = "SUSPENDED"
    STOPPED = "STOPPED"


@dataclass(frozen=True, slots=True)
class Verdict:
    holds: list[Hold]  # Strongest first.

    @property
    def kind(self) -> VerdictKind:
        return VerdictKind(self.holds[0].strength) if self.holds else VerdictKind.PROCEED

    def refusal(self) -> Refusal:
        """For a verdict that is not PROCEED."""
        hold = self.holds[0]
        if hold.strength is Strength.STOPPED:
            return Stopped(f"{hold.description} (End this work, and do not retry.)", holdId=str(hold.id))
        return Suspended(f"{hold.description} (Wait on verdict, then try again.)", holdId=str(hold.id))


_scope = (
    func.unnest(array_param("workspaces"), array_param("agents"), array_param("sessions", Text))
    .table_valued("workspace_id", "agent_id", "session", with_ordinality="number")
    .render_derived("wanted")
)
_COVERS_SCOPE: ColumnElement[bool] = tables.holds.c.covers == any_(
    array(scope_keys(_scope.c.workspace_id, _scope.c.agent_id, _scope.c.session).values())
)


def covering(holds: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    """Narrows a read of holds to those that cover each of the scopes that `read` is given."""
    rank = func.row_number().over(order_by=reading.STRONGEST_FIRST).label("rank")
    found = per_row(holds.add_columns(rank).where(_COVERS_SCOPE).correlate(_scope)).lateral("covering")
    return select(_scope.c.number, found).join_from(_scope, found, true()).order_by(found.c.rank)


async def read(
    db: Queries, statement: Statement, scopes: Sequence[AgentScope], **parameters: object
) -> list[Verdict]:
    """Each scope's verdict, from a statement that `covering` built."""
    verdicts = [Verdict([]) for _ in scopes]
    for row in await db.rows(statement, **_columns_of(scopes), **parameters):
        verdicts[row["number"] - 1].holds.append(reading.from_row(row))
    return verdicts


def _columns_of(scopes: Sequence[AgentScope]) -> dict[str, Value]:
    return {
        "workspaces": [scope.workspace_id for scope in scopes],
        "agents": [scope.agent_id for scope in scopes],
        "sessions": [scope.session for scope in scopes],
    }


_PAUSES_AND_STOPS = Statement(covering(reading.select_unscoped().where(PAUSE_OR_STOP)))


async def from_pauses_and_stops(db: Queries, scopes: Sequence[AgentScope]) -> list[Verdict]:
    """Verdicts that leave out items' holds. They are for the hub's own decisions, so they are unscoped."""
    return await read(db, _PAUSES_AND_STOPS, scopes)


async def admit(tx: Transaction, scope: AgentScope, *also: Lock) -> Verdict:
    """Lock an agent's scopes for work, and refuse the work under a stop. Returns the pauses.

    Whoever takes a hold locks its scope exclusively, so the result stands until this transaction ends.
    """
    (admitted,) = await admit_each(tx, [scope], *also)
    if isinstance(admitted, Refusal):
        raise admitted
    return admitted


_agent = tables.agents.c
_revoked = select(_agent.id).where(_agent.id == any_(array_param("agents")), _agent.revoked_at.is_not(None))
_held = nested(_scope, 1).where(row_exists(tables.holds, _COVERS_SCOPE, PAUSE_OR_STOP))
_REVOKED = Statement(_revoked)
# Almost always nothing is in the way, and this finds that out in the same round trip as the locks.
_IN_THE_WAY = Statement(select(1).where(or_(_revoked.exists(), _held.exists())))


async def admit_each(tx: Transaction, scopes: Sequence[AgentScope], *also: Lock) -> list[Verdict | Refusal]:
    """The same for several scopes in one workspace. Each gets its own refusal."""
    columns = _columns_of(scopes)
    if not await tx.count_rows(_IN_THE_WAY, *locks.merged(each.locks for each in scopes), *also, **columns):
        return [Verdict([])] * len(scopes)
    revoked = await tx.column(_REVOKED, **columns)
    verdicts = await from_pauses_and_stops(tx, scopes)

    def outcome(scope: AgentScope, verdict: Verdict) -> Verdict | Refusal:
        if scope.agent_id in revoked:
            return credential_ended()
        return verdict.refusal() if verdict.kind is VerdictKind.STOPPED else verdict

    return list(map(outcome, scopes, verdicts))
