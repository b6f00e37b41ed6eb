"""Ending standing approvals ahead of their time. It is here because losing a role does so.

The caller holds the workspace's cap lock, or an exclusive lock on a scope around them.
"""

from uuid import UUID

from sqlalchemy import ColumnElement, and_, any_, func, select, update

from holdhub.db import tables
from holdhub.db.core.actors import Actor, actor_from, actor_json
from holdhub.db.core.database import Transaction
from holdhub.db.core.event_details.policy import StandingEnded
from holdhub.db.core.statements import WORKSPACE, Statement, param
from holdhub.db.tables.enums import Authority, StandingCause
from holdhub.db.workspaces import access, role_match

_standing = tables.standing_approvals.c

# Of `$workspace`. One with no uses left still stands behind the unspent approvals that it gave.
NOT_ENDED = and_(
    _standing.workspace_id == WORKSPACE,
    _standing.expires_at > func.statement_timestamp(),
    _standing.ended_at.is_(None),
)

_giver_may_answer = and_(
    access.has(Authority.APPROVALS_ANSWER, _standing.person_id, _standing.workspace_id),
    role_match.holds_role(_standing.person_id, _standing.workspace_id, any_(_standing.role_ids)),
)
_WHICH: dict[StandingCause, list[ColumnElement[bool]]] = {
    StandingCause.PERSON: [_standing.id == param("id")],
    StandingCause.GIVER_LOST_AUTHORITY: [~_giver_may_answer],
    StandingCause.AGENT_REVOKED: [_standing.agent_id == param("id")],
    StandingCause.WORKSPACE_ARCHIVED: [],
}
_ENDED = {
    cause: update(tables.standing_approvals)
    .where(NOT_ENDED, *which)
    .values(ended_at=func.clock_timestamp())
    .returning(*_standing["id", "tool", "agent_id", "person_id"])
    .cte("ended")
    for cause, which in _WHICH.items()
}
_END = {
    cause: Statement(
        select(*ended.c["id", "tool"], actor_json(ended.c.agent_id), actor_json(ended.c.person_id))
    )
    for cause, ended in _ENDED.items()
}


async def end(
    tx: Transaction, by: Actor, workspace_id: UUID, cause: StandingCause, whose_id: UUID | None = None
) -> int:
    """Count those that end. The id is the standing approval's for `PERSON`, or a revoked agent's."""
    rows = await tx.rows(_END[cause], workspace=workspace_id, id=whose_id)
    for standing_id, tool, its_agent, its_giver in rows:
        giver = actor_from(its_giver)
        details = StandingEnded(standing_id, tool, actor_from(its_agent).name, giver.name, cause)
        tx.record(details, by, workspace_id, subject=giver.id)
    return len(rows)
