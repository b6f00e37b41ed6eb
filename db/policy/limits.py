"""The limits of `allow` rules. They are exact while the workspace's cap lock is held."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from typing import NamedTuple, Self
from uuid import UUID

import orjson

from holdhub.db.core.actors import HUB, Actor, Caller
from holdhub.db.core.database import Database, Queries, Transaction
from holdhub.db.core.event_details.policy import LimitReached
from holdhub.db.core.statements import Statement
from holdhub.db.core.throttles import first_in_window
from holdhub.db.policy import versions
from holdhub.db.policy.rules import Limit, Match, Rule
from holdhub.db.tables.enums import ActorKind, RuleEffect
from holdhub.db.workspaces import access

_UNROUNDED = Context(prec=MAX_PREC)


class Use(NamedTuple):
    calls: int = 0
    total: Decimal = Decimal(0)

    def with_call(self, amount: Decimal) -> "Use":
        return Use(self.calls + 1, _UNROUNDED.add(self.total, amount))

    def without_call(self, amount: Decimal) -> "Use":
        return Use(self.calls - 1, _UNROUNDED.subtract(self.total, amount))


class Counter(NamedTuple):
    """What a rule has allowed for one holder: the workspace, or an agent."""

    rule_key: str
    holder_id: UUID


def limit_of(rule: Rule) -> Limit:
    assert rule.limit, "Only an allow is counted."
    return rule.limit


def counter_for(rule: Rule, workspace_id: UUID, agent_id: UUID) -> Counter:
    return Counter(rule.key, agent_id if limit_of(rule).by_agent else workspace_id)


_SERIES = "FROM rule_uses WHERE (workspace_id, rule_key, holder_id) = ($workspace, rule, holder)"
_USE = Statement(f"""
    SELECT rule, holder, calls_after - calls_before, amount_after - amount_before
    FROM unnest($rules::text[], $holders::uuid[], $seconds::int[]) AS counter (rule, holder, seconds),
    LATERAL (
        SELECT calls_before, amount_before {_SERIES}
        AND at > statement_timestamp() - make_interval(secs => seconds) ORDER BY at LIMIT 1
    ) AS oldest,
    LATERAL (SELECT calls_after, amount_after {_SERIES} ORDER BY at DESC LIMIT 1) AS newest
""")
# A series stays in order even if the clock is set back.
_COUNT = Statement(f"""
    INSERT INTO rule_uses (
        workspace_id, rule_key, holder_id, at, calls_before, calls_after, amount_before, amount_after
    )
    SELECT $workspace, rule, holder, greatest(clock_timestamp(), at + '1 microsecond'),
        coalesce(calls_after, 0), coalesce(calls_after, 0) + calls,
        coalesce(amount_after, 0), coalesce(amount_after, 0) + amount
    FROM json_to_recordset($uses) AS counted (rule text, holder uuid, calls int, amount numeric)
    LEFT JOIN LATERAL (
        SELECT at, calls_after, amount_after {_SERIES} ORDER BY at DESC LIMIT 1
    ) AS newest ON true
""")


async def _read(db: Queries, workspace_id: UUID, spans: dict[Counter, int]) -> defaultdict[Counter, Use]:
    """Each counter's use in the last so many seconds."""
    used = defaultdict[Counter, Use](Use)
    if spans:
        rule_keys, holder_ids = zip(*spans, strict=True)
        for rule_key, holder_id, *use in await db.rows(
            _USE, workspace=workspace_id, rules=rule_keys, holders=holder_ids, seconds=list(spans.values())
        ):
            used[Counter(rule_key, holder_id)] = Use(*use)
    return used


class Limits:
    """The use of the limits that some calls in one workspace may meet."""

    def __init__(self, workspace_id: UUID, used: defaultdict[Counter, Use]) -> None:
        self._workspace_id, self._used = workspace_id, used
        self._counted = defaultdict[Counter, Use](Use)
        self._reached: dict[Counter, tuple[Rule, Actor]] = {}

    @classmethod
    async def read(cls, db: Queries, workspace_id: UUID, wanted: Iterable[tuple[UUID, Match]]) -> Self:
        """For these pairs of an agent and a match."""
        spans = {
            counter_for(match.rule, workspace_id, agent_id): limit_of(match.rule).seconds
            for agent_id, match in wanted
            if match.effect is RuleEffect.ALLOW
        }
        return cls(workspace_id, await _read(db, workspace_id, spans))

    def has_room(self, agent: Actor, match: Match) -> bool:
        counter = counter_for(match.rule, self._workspace_id, agent.id)
        if not (fits := limit_of(match.rule).admits(*self._used[counter].with_call(match.amount))):
            self._reached[counter] = match.rule, agent
        return fits

    def covers_counted(self, agent: Actor, match: Match) -> bool:
        """For a call that was counted under an earlier version, whose limit may have been higher."""
        used = self._used[counter_for(match.rule, self._workspace_id, agent.id)]
        return limit_of(match.rule).admits(used.calls, max(used.total, match.amount))

    def count(self, agent: Actor, match: Match) -> None:
        """For the workspace and for the agent, so that a later version may change `by`."""
        for holder_id in (self._workspace_id, agent.id):
            counter = Counter(match.rule.key, holder_id)
            for uses in (self._used, self._counted):
                uses[counter] = uses[counter].with_call(match.amount)

    async def write(self, tx: Transaction) -> None:
        """Store what was counted, and tell the managers of each limit that is reached, once in its span."""
        if uses := [
            {"rule": rule_key, "holder": holder_id, "calls": calls, "amount": total}
            for (rule_key, holder_id), (calls, total) in self._counted.items()
        ]:
            tx.run_with_commit(
                _COUNT, workspace=self._workspace_id, uses=orjson.dumps(uses, default=str).decode()
            )
        for counter, (rule, agent) in self._reached.items():
            limit = limit_of(rule)
            subject = counter.rule_key, str(counter.holder_id), limit.seconds, limit.calls, str(limit.total)
            if await first_in_window(tx, "limits", subject, timedelta(seconds=limit.seconds)):
                tx.record(LimitReached(rule.name, agent.name), HUB, self._workspace_id)


class SimulatedLimits:
    """Limits for a replay, which start at zero and are given the calls from the oldest."""

    def __init__(self, workspace_id: UUID) -> None:
        self._workspace_id = workspace_id
        self._used = defaultdict[Counter, Use](Use)
        self._calls = defaultdict[Counter, deque[tuple[datetime, Decimal]]](deque)

    def take(self, agent_id: UUID, at: datetime, match: Match) -> bool:
        """Count the call, if there is room for it."""
        limit, counter = limit_of(match.rule), counter_for(match.rule, self._workspace_id, agent_id)
        calls = self._calls[counter]
        while calls and calls[0][0] <= at - timedelta(seconds=limit.seconds):
            self._used[counter] = self._used[counter].without_call(calls.popleft()[1])
        if fits := limit.admits(*(used := self._used[counter].with_call(match.amount))):
            self._used[counter] = used
            calls.append((at, match.amount))
        return fits


@dataclass(frozen=True, slots=True)
class LimitUsage:
    rule: str
    by_agent: bool
    agent: Actor | None
    per_seconds: int
    calls: int | None
    calls_used: int
    total: Decimal | None
    total_used: Decimal | None


# One step down the index for each holder, however many calls each has made.
_AGENTS_COUNTED = Statement("""
    WITH RECURSIVE counter (rule, holder) AS (
        SELECT unnest($rules::text[]), '00000000-0000-0000-0000-000000000000'::uuid
        UNION ALL
        SELECT rule, (
            SELECT holder_id FROM rule_uses WHERE (workspace_id, rule_key) = ($workspace, rule)
            AND holder_id > holder ORDER BY holder_id LIMIT 1
        ) FROM counter WHERE holder IS NOT NULL
    )
    SELECT rule, holder, name FROM counter,
    LATERAL (SELECT name FROM actors WHERE id = holder AND kind = 'AGENT' OFFSET 0) AS agent ORDER BY name
""")


async def usage(db: Database, caller: Caller, workspace_id: UUID) -> list[LimitUsage]:
    await access.require_manager(db, caller, workspace_id)
    policy = await versions.in_force_unscoped(db, workspace_id)
    rules = {rule.key: rule for rule in policy.rules if rule.limit} if policy else {}
    agents = defaultdict[str, list[Actor]](list)
    by_agent = [key for key, rule in rules.items() if limit_of(rule).by_agent]
    for key, agent_id, name in await db.rows(_AGENTS_COUNTED, workspace=workspace_id, rules=by_agent):
        agents[key].append(Actor(agent_id, ActorKind.AGENT, name))
    spans = {
        Counter(key, holder_id): limit_of(rule).seconds
        for key, rule in rules.items()
        for holder_id in ([agent.id for agent in agents[key]] if key in by_agent else [workspace_id])
    }
    used = await _read(db, workspace_id, spans)
    found = []
    for key, rule in rules.items():
        active = [(agent, use) for agent in agents[key] if (use := used[Counter(key, agent.id)]).calls]
        found += [_usage(rule, *each) for each in active] or [
            _usage(rule, None, used[Counter(key, workspace_id)])
        ]
    return found


def _usage(rule: Rule, agent: Actor | None, use: Use) -> LimitUsage:
    limit = limit_of(rule)
    total_used = None if limit.total is None else use.total
    return LimitUsage(
        rule.name, limit.by_agent, agent, limit.seconds, limit.calls, use.calls, limit.total, total_used
    )
