"""A workspace's approvals since some time, for the replay of a draft policy and for insights.

These subqueries are not scoped to a caller, so whoever runs one has checked for a manager.
"""

from typing import Any

from sqlalchemy import DateTime, Select, literal, select, true, union_all

from holdhub.db import tables
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.statements import WORKSPACE, nested, param, per_row
from holdhub.db.items.reading import HOLDS_WITH_ITEMS, ITEM_OF_HOLD
from holdhub.db.tables.enums import ItemKind
from holdhub.db.tables.history_tables import list_key
from holdhub.db.tables.hold_tables import OPEN_ITEM

MOST_DAYS = 366
SINCE = param("since", DateTime(timezone=True))

_item, _hold, _entry, _agent = tables.items.c, tables.holds.c, tables.settled_items.c, tables.agents.c


def check_days(days: int) -> None:
    if not 1 <= days <= MOST_DAYS:
        raise InvalidInput(f"days is {days}. Give a number from 1 to {MOST_DAYS}.")


def automatic(*columns: Any) -> Select[*tuple[Any, ...]]:
    """Columns of the items that needed no person. Their index has `tool`, so counting them reads no item."""
    return nested(tables.items, *columns).where(_item.workspace_id == WORKSPACE, _item.automatic_at >= SINCE)


def asked(most_of_each_agent: int | None = None) -> Select[*tuple[Any, ...]]:
    """The `id` of each other one, and `at`: when it was settled or else raised. Some were raised earlier."""
    its_list = nested(tables.settled_items, _entry.item_id.label("id"), _entry.settled_at.label("at")).where(
        _entry.list == list_key(_agent.id, literal(ItemKind.APPROVAL.value), {}), _entry.settled_at >= SINCE
    )
    if most_of_each_agent:
        its_list = its_list.order_by(_entry.settled_at.desc()).limit(most_of_each_agent)
    entry = per_row(its_list).lateral("entry")
    both = union_all(
        nested(tables.agents.join(entry, true()), entry).where(_agent.workspace_id == WORKSPACE),
        nested(HOLDS_WITH_ITEMS, ITEM_OF_HOLD.c.id, _hold.taken_at).where(
            _hold.workspace_id == WORKSPACE, OPEN_ITEM, ITEM_OF_HOLD.c.kind == ItemKind.APPROVAL
        ),
    )
    return select(both.subquery("asked"))
