"""The role match. Whatever is addressed to a role, be it an item, a notice or a nudge, reaches people here.

Membership is joined at each read, so a change of roles takes effect at once and rewrites nothing.
"""

from typing import Any

from sqlalchemy import ColumnElement, Exists, Select

from holdhub.db import tables
from holdhub.db.core.statements import nested

_holder = tables.memberships.alias("role_holder")


def holders(workspace_id: ColumnElement[Any], role_id: ColumnElement[Any]) -> Select[Any]:
    """The people who hold the role today. For any one of several roles, pass `any_(role_ids)`."""
    is_this_role = _holder.c.role_id == role_id
    return nested(_holder, _holder.c.person_id).where(_holder.c.workspace_id == workspace_id, is_this_role)


def holds_role(
    person_id: ColumnElement[Any], workspace_id: ColumnElement[Any], role_id: ColumnElement[Any]
) -> Exists:
    return holders(workspace_id, role_id).where(_holder.c.person_id == person_id).exists()
