"""Whom a member can ask for what their own roles do not allow."""

from uuid import UUID

from sqlalchemy import func, or_, select

from holdhub.db import tables
from holdhub.db.core.actors import Actor, Caller
from holdhub.db.core.database import Database
from holdhub.db.core.statements import CALLER, WORKSPACE, Statement, nested
from holdhub.db.tables.enums import ActorKind, Authority
from holdhub.db.workspaces import access

MOST_NAMED = 5

_actor, _member = tables.actors.c, tables.memberships.c
_WHO_CAN_STOP = Statement(
    select(_actor.id, _actor.name)
    .where(
        access.belongs(CALLER, WORKSPACE),
        _actor.id.in_(nested(tables.memberships, _member.person_id).where(_member.workspace_id == WORKSPACE)),
        or_(
            access.has(Authority.AGENTS_INHIBIT, _actor.id, WORKSPACE),
            access.has(Authority.WORKSPACES_INHIBIT, _actor.id, WORKSPACE),
        ),
    )
    .order_by(func.lower(_actor.name), _actor.id)
    .limit(MOST_NAMED)
)


async def who_can_stop_agents(db: Database, caller: Caller, workspace_id: UUID) -> list[Actor]:
    """Only a few, and only names: the list of members is for managers."""
    caller.as_person("see who can stop agents")
    rows = await db.rows(_WHO_CAN_STOP, caller=caller.id, workspace=workspace_id)
    return [Actor(person_id, ActorKind.PERSON, name) for person_id, name in rows]
