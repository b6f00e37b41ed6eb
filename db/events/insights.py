"""How many calls a workspace had, how many needed a person, and what people said. For managers."""

import sys
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, timezone
from enum import Enum, auto
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Double,
    Integer,
    Select,
    Text,
    cast,
    extract,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from holdhub.db import tables
from holdhub.db.core import requester
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.shares import Shares
from holdhub.db.core.statements import WORKSPACE, Variants, nested, per_row
from holdhub.db.items import recent_calls
from holdhub.db.items.recent_calls import SINCE
from holdhub.db.tables.enums import Outcome
from holdhub.db.workspaces import access

MOST_TOOLS = 100
_MOST_OFFSET_MINUTES = 18 * 60

# A long history keeps one of Postgres's cores busy, so a workspace reads one summary at a time.
_summarizing = Shares(total=sys.maxsize, each=1)


@dataclass(frozen=True, slots=True)
class Insight:
    calls: int = 0
    automatic: int = 0
    approved: int = 0
    edited: int = 0
    denied: int = 0
    median_seconds_to_answer: float | None = None
    p90_seconds_to_answer: float | None = None
    abandoned: int = 0
    tool: str | None = None
    day: date | None = None


class _By(Enum):
    NOTHING = auto()
    TOOL = auto()
    DAY = auto()


async def overall(db: Database, caller: Caller, workspace_id: UUID, days: int) -> Insight:
    found = await _read(db, caller, workspace_id, _By.NOTHING, _days_ago(days))
    return found.get(None, Insight())


async def by_tool(db: Database, caller: Caller, workspace_id: UUID, days: int) -> list[Insight]:
    found = await _read(db, caller, workspace_id, _By.TOOL, _days_ago(days))
    return [replace(insight, tool=tool) for tool, insight in found.items()]


async def by_day(
    db: Database, caller: Caller, workspace_id: UUID, days: int, offset_minutes: int
) -> list[Insight]:
    if abs(offset_minutes) > _MOST_OFFSET_MINUTES:
        raise InvalidInput(
            f"utcOffsetMinutes is {offset_minutes}. Give at most {_MOST_OFFSET_MINUTES} either way."
        )
    zone = timezone(timedelta(minutes=offset_minutes))
    first = _days_ago(days).astimezone(zone).date() + timedelta(days=1)
    found = await _read(db, caller, workspace_id, _By.DAY, datetime.combine(first, time(), zone))
    return [replace(found.get(n, Insight()), day=first + timedelta(days=n)) for n in range(days)]


def _days_ago(days: int) -> datetime:
    recent_calls.check_days(days)
    return datetime.now(UTC) - timedelta(days=days)


async def _read(
    db: Database, caller: Caller, workspace_id: UUID, by: _By, since: datetime
) -> dict[Any, Insight]:
    await access.require_manager(db, caller, workspace_id)
    async with _summarizing.holding(requester.share()):
        rows = await db.rows(_summary(by), workspace=workspace_id, since=since)
    return {key: Insight(*figures) for key, *figures in rows}


def _key(by: _By, tool: ColumnElement[Any], raised_at: ColumnElement[Any]) -> ColumnElement[Any]:
    """A day's key is its number, counted from `$since`."""
    day = cast(func.date_part("day", raised_at - SINCE), Integer)
    return {_By.NOTHING: cast(null(), Text), _By.TOOL: tool, _By.DAY: day}[by].label("key")


@Variants
def _summary(by: _By) -> Select[*tuple[Any, ...]]:
    """Automatic answers are only counted, so they are grouped before they meet the others."""
    _item, _hold, _answer = tables.items.c, tables.holds.c, tables.answers.c
    ids = recent_calls.asked().subquery("ids")
    item = per_row(
        nested(tables.items, *_item["tool", "hold_id", "abandoned_at"]).where(_item.id == ids.c.id)
    ).lateral("its_item")
    times = nested(tables.holds, *_hold["taken_at", "released_at"])
    hold = per_row(times.where(_hold.workspace_id == WORKSPACE, _hold.id == item.c.hold_id)).lateral("hold")
    said = nested(tables.answers, _answer.outcome, _answer.edited_arguments.is_not(None).label("edited"))
    answer = per_row(said.where(_answer.workspace_id == WORKSPACE, _answer.item_id == ids.c.id)).lateral(
        "answer"
    )
    asked = (
        select(
            _key(by, item.c.tool, hold.c.taken_at),
            literal(1).label("calls"),
            literal(0).label("automatic"),
            answer,
            cast(extract("epoch", hold.c.released_at - hold.c.taken_at), Double).label("seconds"),
            item.c.abandoned_at,
        )
        .select_from(ids.join(item, true()).join(hold, true()).outerjoin(answer, true()))
        .where(hold.c.taken_at >= SINCE)
    )
    keyed = recent_calls.automatic(_key(by, _item.tool, _item.automatic_at)).subquery("keyed")
    automatic = select(keyed.c.key, func.count(), func.count(), null(), null(), null(), null()).group_by(
        keyed.c.key
    )
    call = union_all(asked, automatic).subquery("call").c
    calls, answered = cast(func.sum(call.calls), Integer), call.outcome.is_not(None)
    return (
        select(
            call.key,
            calls,
            cast(func.sum(call.automatic), Integer),
            func.count().filter(call.outcome == Outcome.APPROVED, ~call.edited),
            func.count().filter(call.edited),
            func.count().filter(call.outcome == Outcome.DENIED),
            *(
                func.percentile_cont(share).within_group(call.seconds).filter(answered)
                for share in (0.5, 0.9)
            ),
            func.count(call.abandoned_at),
        )
        .group_by(call.key)
        .order_by(calls.desc(), call.key)
        .limit(MOST_TOOLS if by is _By.TOOL else None)
    )
