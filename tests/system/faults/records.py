"""What the clients were told during a run, and what the database holds after it. Both are plain data."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

AGENT_CAP, WORKSPACE_CAP, TURN_CAP = 4, 9, 3
LIMIT_SECONDS, LIMIT_CALLS, LIMIT_TOTAL = 2, 5, 20
CATCH_UP_SECONDS = 45  # Less than a long poll, so that one which only timed out does not pass for woken.

# A scope is the first 0 to 3 of (workspace, agent, session), and its length gives its name.
SCOPES = ("PLATFORM", "WORKSPACE", "AGENT", "SESSION")
STRENGTHS = ("SUSPENDED", "STOPPED")


class Call(NamedTuple):
    """One request for work that a hold can forbid, from its sending to its reply."""

    field: str
    scope: tuple
    began: float
    ended: float


@dataclass
class History:
    """A write is listed once the hub has acknowledged it. An answer is (outcome, by whom, text)."""

    raised: list = field(default_factory=list)  # (item, title)
    answered: list = field(default_factory=list)  # (item, answer)
    redeemed: list = field(default_factory=list)  # (item, attempt)
    limited: list = field(default_factory=list)  # items that were past the limit
    parked: list = field(default_factory=list)  # (turn, state)
    claimed: list = field(default_factory=list)  # (turn, state, the answers of its items)
    finished: list = field(default_factory=list)  # (turn, lease)
    leased: list = field(default_factory=list)  # (turn, when its row was leased, by the lease's end)
    held: list = field(default_factory=list)  # (hold, scope, strength, when it was acknowledged)
    released: dict = field(default_factory=dict)  # hold -> (when that was first sent, when acknowledged)
    worked: list = field(default_factory=list)  # the `Call` of each raise, redemption, parking and claim
    forbidden: list = field(default_factory=list)  # (call, the strength that refused it, the hold named)
    rejected: list = field(default_factory=list)  # (item, error code, the answer or attempt that was refused)
    awaited: list = field(default_factory=list)  # (item, waiter)
    woken: dict = field(default_factory=dict)  # (item, waiter) -> (answer, when)
    badges: list = field(default_factory=list)  # (after what, whose, count shown, count in the database)
    feeds: dict = field(default_factory=lambda: defaultdict(list))  # reader -> ids of events about items
    pages: int = 0  # long polls of the feed that gave such events
    delivered: list = field(default_factory=list)  # ids of events, as the webhook got them
    process_bugs: list = field(default_factory=list)  # a traceback in a log, or a failure to stop
    faults: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    retries: Counter = field(default_factory=Counter)

    def operations(self):
        """How many calls have an outcome that the checker compares with the tables, by that outcome."""
        writes = self.worked, self.answered, self.finished, self.held, self.released
        return Counter(
            writes=sum(map(len, writes)),
            refusals=len(self.forbidden) + len(self.rejected),
            reads=len(self.woken) + self.pages,
        )

    def counts(self):
        lists = "raised answered redeemed limited parked claimed finished woken badges delivered".split()  # noqa: SIM905
        holds = Counter(f"holds: {SCOPES[len(scope)]} {strength}" for _, scope, strength, _ in self.held)
        return {
            **{f"fault: {name}": count for name, count in sorted(self.faults.items())},
            **{name: len(getattr(self, name)) for name in lists},
            **dict(sorted(holds.items())),
            **{f"events read by {reader}": len(ids) for reader, ids in sorted(self.feeds.items())},
            **{f"refused: {code}": count for code, count in sorted(self.refusals.items())},
            **{f"retried: {cause}": count for cause, count in sorted(self.retries.items())},
        }


@dataclass
class State:
    """Rows by id, and the events in the feed's order.

    The feed's reader is in the `busy` workspaces, and the first of them has the webhook.
    """

    busy: list
    items: dict
    turns: dict
    holds: dict  # Pauses and stops.
    events: list


_ITEMS = """
    SELECT item.id::text, slug AS workspace, item.agent_id::text AS agent, session, title, attempt,
           CASE WHEN rule_effect = 'ALLOW' THEN (arguments::json->>'cents')::int END AS allowed,
           extract(epoch FROM redeemed_at)::float AS redeemed,
           extract(epoch FROM taken_at)::float AS began, extract(epoch FROM released_at)::float AS ended,
           CASE WHEN outcome IS NOT NULL THEN (outcome, released_by::text, release_text)
                WHEN released_at >= expires_at THEN ('EXPIRED'::text, released_by::text, release_text)
           END AS answer
    FROM items AS item
    JOIN workspaces ON workspaces.id = item.workspace_id
    JOIN holds ON holds.id = hold_id
    LEFT JOIN answers ON answers.item_id = item.id
    LEFT JOIN grants ON grants.item_id = item.id
"""
_TURNS = """
    SELECT turns.id::text, slug AS workspace, agent_id::text AS agent, session,
           convert_from(state, 'UTF8') AS state, attempt, error,
           extract(epoch FROM parked_at)::float AS began, extract(epoch FROM finished_at)::float AS ended
    FROM turns JOIN workspaces ON workspaces.id = workspace_id
"""
_HOLDS = """
    SELECT holds.id::text, strength,
           array_remove(ARRAY[CASE WHEN scope <> 'PLATFORM' THEN slug END, agent_id::text, session], NULL)
               AS scope,
           extract(epoch FROM taken_at)::float AS began, extract(epoch FROM released_at)::float AS ended
    FROM holds JOIN workspaces ON workspaces.id = workspace_id WHERE NOT for_item
"""
_EVENTS = """
    SELECT events.id::text, slug AS workspace, kind, item_id::text AS item
    FROM events JOIN workspaces ON workspaces.id = workspace_id ORDER BY position
"""


async def read_state(hub, busy):
    """Straight from the tables, so that the hub is not its own witness."""
    async with hub.sql() as sql, sql.transaction(isolation="repeatable_read"):
        items, turns, holds = [
            {row["id"]: dict(row) for row in await sql.fetch(rows)} for rows in (_ITEMS, _TURNS, _HOLDS)
        ]
        events = list(map(dict, await sql.fetch(_EVENTS)))
    for hold in holds.values():
        hold["scope"] = tuple(hold["scope"])
    return State(busy, items, turns, holds, events)
