"""What became of a settled item, and who had a hand in that. Filters, rows and exports all read it here."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    FromClause,
    Select,
    Table,
    Text,
    and_,
    case,
    cast,
    func,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import array

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.statements import Statement, array_of, nested, numbered_ids, per_row
from holdhub.db.items import eligibility
from holdhub.db.tables.enums import Outcome


class DetailedOutcome(StrEnum):
    """Its values are in the stored search terms."""

    APPROVED = "APPROVED"
    EDITED = "EDITED"
    FAILED = "FAILED"
    REVOKED = "REVOKED"
    NEVER_RUN = "NEVER_RUN"
    DENIED = "DENIED"
    REPLIED = "REPLIED"
    DISMISSED = "DISMISSED"
    EXPIRED = "EXPIRED"
    ABANDONED = "ABANDONED"


_answer, _grant = tables.answers.c, tables.grants.c


def row_of(table: Table, item: FromClause, *columns: Any) -> Select[*tuple[Any, ...]]:
    """The item's row of `answers` or `grants`, or its rows of `targets`."""
    return nested(table, *columns).where(
        table.c.workspace_id == item.c.workspace_id, table.c.item_id == item.c.id
    )


def item_and_hold(item_id: ColumnElement[Any]) -> tuple[FromClause, FromClause]:
    """Lateral subqueries that look up an item, and then its hold."""
    items, holds = tables.items, tables.holds
    item = per_row(nested(items, items).where(items.c.id == item_id)).lateral("item")
    return item, per_row(nested(holds, holds).where(holds.c.id == item.c.hold_id)).lateral("hold")


def filed_under(item: FromClause, hold: FromClause) -> ColumnElement[Any]:
    """An array of the item's detailed outcome and, after an edit, EDITED. It is empty while the item is open.

    Whoever looks for edits wants them all, also those whose run failed or never began.
    """
    was_edited = _answer.edited_arguments.is_not(None).label("edited")
    answer = per_row(row_of(tables.answers, item, _answer.outcome, was_edited)).lateral("its_answer")
    grant = per_row(row_of(tables.grants, item, *_grant["redeemed_at", "revoked_at", "succeeded"])).lateral(
        "its_grant"
    )
    outcome = func.coalesce(answer.c.outcome, hold.c.release_cause)
    first_that_applies = case(
        (outcome.is_(None), None),
        (and_(item.c.abandoned_at.is_not(None), outcome != Outcome.DENIED), DetailedOutcome.ABANDONED.value),
        (outcome != Outcome.APPROVED, outcome),
        (grant.c.revoked_at.is_not(None), DetailedOutcome.REVOKED.value),
        (grant.c.redeemed_at.is_(None), DetailedOutcome.NEVER_RUN.value),
        (grant.c.succeeded.is_(False), DetailedOutcome.FAILED.value),
        (answer.c.edited, DetailedOutcome.EDITED.value),
        else_=DetailedOutcome.APPROVED.value,
    )
    both = array([first_that_applies, case((answer.c.edited, DetailedOutcome.EDITED.value))])
    source = select(1).subquery("one").outerjoin(answer, true()).outerjoin(grant, true())
    return cast(nested(source, func.array_remove(both, None)).scalar_subquery(), ARRAY(Text))


def deciders(item: FromClause, hold: FromClause) -> ColumnElement[Any]:
    """An array of the actors who settled the item, voted on it, or revoked its approval."""
    revoker = row_of(tables.grants, item, _grant.revoked_by).scalar_subquery()
    voters = array_of(eligibility.votes_on(item, eligibility.VOTE.c.person_id))
    return func.array_remove(func.array_cat(array([hold.c.released_by, revoker]), voters), None)


def _select_each() -> Select[Any]:
    wanted = numbered_ids("ids")
    item, hold = item_and_hold(wanted.c.id)
    source = wanted.outerjoin(item.join(hold, true()), true())
    return select(filed_under(item, hold)).select_from(source).order_by(wanted.c.number)


_EACH = Statement(_select_each())


async def each_unscoped(db: Queries, _: Caller, item_ids: Sequence[UUID]) -> list[DetailedOutcome | None]:
    """For items that the caller has read. None for one that is open."""
    return [DetailedOutcome(filed[0]) if filed else None for filed in await db.column(_EACH, ids=item_ids)]
