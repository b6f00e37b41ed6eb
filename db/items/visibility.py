"""Who may see an item. Every read of items starts from one of these conditions."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, false, or_

from holdhub.db import tables
from holdhub.db.core.statements import CALLER, row_exists
from holdhub.db.tables.enums import ActorKind
from holdhub.db.workspaces import access, role_match

_target = tables.targets.alias("target")


def addressed_to(item: FromClause, person_id: ColumnElement[Any]) -> ColumnElement[bool]:
    """The person holds, today, a role that the item targets."""
    return row_exists(
        _target,
        _target.c.workspace_id == item.c.workspace_id,
        _target.c.item_id == item.c.id,
        role_match.holds_role(person_id, item.c.workspace_id, _target.c.role_id),
    )


def visible(item: FromClause, caller: ActorKind) -> ColumnElement[bool]:
    """Whether `$caller` may see the item: an agent sees its own, and a person those addressed to them."""
    if caller is ActorKind.AGENT:
        # With IS TRUE this only filters. Otherwise a plan could start from all of the agent's items.
        return (item.c.agent_id == CALLER).is_(True)
    return addressed_to(item, CALLER)


def managed(item: FromClause, caller: ActorKind) -> ColumnElement[bool]:
    return access.manages(CALLER, item.c.workspace_id) if caller is ActorKind.PERSON else false()


def visible_or_managed(item: FromClause, caller: ActorKind) -> ColumnElement[bool]:
    """A manager may act on any item and audit it, but gets it in no list or badge."""
    return or_(visible(item, caller), managed(item, caller))
