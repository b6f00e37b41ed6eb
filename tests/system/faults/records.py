"""What the clients were told during a run, and what the database holds after it. Both are plain data."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

AGENT_CAP, WORKSPACE_CAP, TURN_CAP = 4, 9, 3
CATCH_UP_SECONDS = 45  # Less than a long poll, so that one which only timed out does not pass for woken.


@dataclass
class History:
    """A write is listed once the hub has acknowledged it. An answer is (outcome, by whom, text)."""

    raised: list = field(default_factory=list)  # (item, title)
    answered: list = field(default_factory=list)  # (item, answer)
    redeemed: list = field(default_factory=list)  # (item, attempt)
    parked: list = field(default_factory=list)  # (turn, state)
    claimed: list = field(default_factory=list)  # (turn, state, the answers of its items)
    finished: list = field(default_factory=list)  # (turn, lease)
    awaited: list = field(default_factory=list)  # (item, waiter)
    woken: dict = field(default_factory=dict)  # (item, waiter) -> (answer, when)
    badges: list = field(default_factory=list)  # (after what, whose, count shown, count in the database)
    feeds: dict = field(default_factory=lambda: defaultdict(list))  # reader -> ids of events about items
    delivered: list = field(default_factory=list)  # ids of events, as the webhook got them
    faults: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)
    retries: Counter = field(default_factory=Counter)

    def counts(self):
        lists = "raised answered redeemed parked claimed finished woken badges delivered".split()  # noqa: SIM905
        return {
            **{f"fault: {name}": count for name, count in sorted(self.faults.items())},
            **{name: len(getattr(self, name)) for name in lists},
            **{f"events read by {reader}": len(ids) for reader, ids in sorted(self.feeds.items())},
            **{f"refused: {code}": count for code, count in sorted(self.refusals.items())},
            **{f"retried: {cause}": count for cause, count in sorted(self.retries.items())},
        }


@dataclass
class State:
    """Rows by id, and the events in the feed's order. `busy` is the workspace whose feed is followed."""

    busy: str
    items: dict
    turns: dict
    events: list


_ITEMS = """
    SELECT item.id::text, slug AS workspace, item.agent_id::text AS agent, title, attempt,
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
    SELECT id::text, agent_id::text AS agent, convert_from(state, 'UTF8') AS state, attempt, error,
           extract(epoch FROM parked_at)::float AS began, extract(epoch FROM finished_at)::float AS ended
    FROM turns
"""
_EVENTS = """
    SELECT events.id::text, slug AS workspace, kind, item_id::text AS item
    FROM events JOIN workspaces ON workspaces.id = workspace_id ORDER BY position
"""


async def read_state(team):
    """Straight from the tables, so that the hub is not its own witness."""
    async with team.hub.sql() as sql, sql.transaction(isolation="repeatable_read"):
        items, turns, events = [list(map(dict, await sql.fetch(rows))) for rows in (_ITEMS, _TURNS, _EVENTS)]
    return State(team.slug, {row["id"]: row for row in items}, {row["id"]: row for row in turns}, events)
