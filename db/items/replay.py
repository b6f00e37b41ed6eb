"""What a draft policy would have decided about a workspace's recent approvals. It changes nothing."""

import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select, union_all

from holdhub.db import tables
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Database
from holdhub.db.core.statements import Statement
from holdhub.db.items import reading, recent_calls, rejudging
from holdhub.db.items.records import Item
from holdhub.db.policy import rules, versions
from holdhub.db.policy.judging import Judgement
from holdhub.db.policy.limits import SimulatedLimits
from holdhub.db.tables.enums import Outcome, RuleEffect

MOST_CALLS = 10_000
_MOST_SHOWN = 50
_MOST_SECONDS = 20
_READ_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Replay:
    calls: int
    allowed: int
    asked: int
    denied: int
    allowed_but_refused: list[Item]
    unused_rules: list[str]
    truncated: bool


class _Judged(NamedTuple):
    raised_at: datetime
    item_id: UUID
    agent_id: UUID
    refused: bool
    judgement: Judgement


_item = tables.items.c
_recent = union_all(
    recent_calls.asked(MOST_CALLS + 1),
    recent_calls.automatic(_item.id, _item.automatic_at)
    .order_by(_item.automatic_at.desc())
    .limit(MOST_CALLS + 1),
).subquery("recent")
_NEWEST = Statement(select(_recent.c.id).order_by(_recent.c.at.desc()).limit(MOST_CALLS + 1))


async def replay(db: Database, caller: Caller, workspace_id: UUID, source: str, days: int) -> Replay:
    """Limits count from zero, as if the draft had come into force before the oldest call."""
    recent_calls.check_days(days)
    draft = await versions.draft(db, caller, workspace_id, source)
    since, deadline = datetime.now(UTC) - timedelta(days=days), time.monotonic() + _MOST_SECONDS
    ids = [item_id for (item_id,) in await db.rows(_NEWEST, workspace=workspace_id, since=since)]
    judged, truncated = [], len(ids) > MOST_CALLS
    async for item in _items(db, caller, ids[:MOST_CALLS]):
        if time.monotonic() > deadline:
            truncated = True
            break
        if item.raised_at >= since:
            judgement = await rejudging.judge(db, caller, draft, item, item.arguments)
            if (
                item.approvals_required > 1 and item.rule is None
            ):  # So it was the agent that asked for several.
                judgement = judgement.without_allows()
            judged.append(_Judged(item.raised_at, item.id, item.raised_by.id, _was_refused(item), judgement))

    limits, effects, used, refused = SimulatedLimits(workspace_id), Counter[RuleEffect](), set(), []
    for call in sorted(judged, key=lambda each: each.raised_at):
        match = rules.deciding(call.judgement.matches, partial(limits.take, call.agent_id, call.raised_at))
        effects[match.effect if match else RuleEffect.ASK] += 1
        used.add(match and match.rule.name)
        if call.refused and match and match.effect is RuleEffect.ALLOW:
            refused.append(call.item_id)
    return Replay(
        calls=len(judged),
        allowed=effects[RuleEffect.ALLOW],
        asked=effects[RuleEffect.ASK],
        denied=effects[RuleEffect.DENY],
        allowed_but_refused=[item async for item in _items(db, caller, refused[::-1][:_MOST_SHOWN])],
        unused_rules=[rule.name for rule in draft.rules if rule.name not in used],
        truncated=truncated,
    )


async def _items(db: Database, caller: Caller, ids: list[UUID]) -> AsyncIterator[Item]:
    for start in range(0, len(ids), _READ_AT_ONCE):
        for item in await reading.each(db, caller, ids[start : start + _READ_AT_ONCE], or_managed=True):
            if item:
                yield item


def _was_refused(item: Item) -> bool:
    answer = item.answer
    return answer is not None and not answer.automatic and (answer.outcome is Outcome.DENIED or answer.edited)
