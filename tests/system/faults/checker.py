"""The promises. Each is a pure function of a history and a final state, which yields what broke it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, zip_longest
from math import inf

from holdhub.db.turns.leases import MAX_LAPSES
from tests.system.faults.records import (
    AGENT_CAP,
    CATCH_UP_SECONDS,
    LIMIT_CALLS,
    LIMIT_SECONDS,
    LIMIT_TOTAL,
    TURN_CAP,
    WORKSPACE_CAP,
)

_FORBIDS = {
    "SUSPENDED": {"redeemApproval", "claimTurn"},
    "STOPPED": {"redeemApproval", "claimTurn", "raiseActionItem", "parkTurn"},
}


def check(history, state):
    """The violations of each promise, by its name."""
    return {promise.__name__: list(promise(history, state)) for promise in PROMISES}


def every_acknowledged_write_is_there(history, state):
    for writes, rows, column in [
        (history.raised, state.items, "title"),
        (history.answered, state.items, "answer"),
        (history.redeemed, state.items, "attempt"),
        (history.parked, state.turns, "state"),
    ]:
        for id, told in writes:
            if (stored := rows.get(id, {}).get(column)) != told:
                yield f"The {column} of {id} was acknowledged as {told}, and is {stored}."
    # Clients retry until they get a reply, so anything more was refused or doubled.
    for id in {*state.items, *state.turns} - {id for id, _ in history.raised + history.parked}:
        yield f"{id} is stored, and was never acknowledged."
    for id, scope, strength, _ in history.held:
        if (hold := state.holds.get(id, {})).get("scope") != scope or hold["strength"] != strength:
            yield f"{id} was acknowledged as {strength} on {scope}, and is {hold}."
    for id in history.released:
        if not state.holds.get(id, {}).get("ended"):
            yield f"{id} is not stored as released."


def every_refusal_was_true(history, state):
    for id, code, refused in history.rejected:
        item = state.items.get(id, {})
        answer, attempt = item.get("answer"), item.get("attempt")
        if not {
            "already_answered": answer not in (None, refused),
            "already_redeemed": attempt not in (None, refused),
            "conflict": answer and answer[0] != "APPROVED",
        }[code]:
            yield f"{refused} was refused with {code}, and the item is {item}."
    for call, strength, id in history.forbidden:
        hold, (_, released) = state.holds.get(id), history.released.get(id, (inf, inf))
        if not (
            hold
            and hold["strength"] == strength
            and call.field in _FORBIDS[strength]
            and hold["scope"] in _covering(call.scope)
            and hold["began"] < call.ended
            and call.began < released
        ):
            yield f"{call} was refused as {strength} by {id}, which is {hold}."


def nothing_forbidden_commits_after_its_hold(history, state):
    """Once by what the clients saw, and once by the rows' own times, which leave no call in doubt."""
    told = _HeldTimes(
        (id, scope, strength, acknowledged, history.released.get(id, [inf])[0])
        for id, scope, strength, acknowledged in history.held
    )
    for call in history.worked:
        if hold := told.forbidding(*call):
            yield f"{call} succeeded after {hold} was acknowledged, and before its release was sent."
    stored = _HeldTimes(
        (id, hold["scope"], hold["strength"], hold["began"], hold["ended"] or inf)
        for id, hold in state.holds.items()
    )
    for field, stamps in {
        "raiseActionItem": ((item, item["began"]) for item in state.items.values()),
        "redeemApproval": ((item, item["redeemed"]) for item in state.items.values() if item["redeemed"]),
        "parkTurn": ((turn, turn["began"]) for turn in state.turns.values()),
        "claimTurn": ((state.turns[id], when) for id, when in history.leased if id in state.turns),
    }.items():
        for row, when in stamps:
            if hold := stored.forbidding(field, scope_of(row), when, when):
                yield f"The {field} of {row['id']} is stamped between the taking and the release of {hold}."


def no_item_has_two_answers(history, state):
    told = [
        *history.answered,
        *((item, answer) for (item, _), (answer, _) in history.woken.items()),
        *(pair for _, _, answers in history.claimed for pair in answers.items()),
        *((id, item["answer"]) for id, item in state.items.items()),
    ]
    for item, answers in _grouped(pair for pair in told if pair[1]).items():
        if len(answers) > 1:
            yield f"{item} has the answers {answers}."
    yield from _repeated(state, "item.settled")


def no_approval_was_spent_twice(history, state):
    for item, attempts in _grouped(history.redeemed).items():
        if len(attempts) > 1:
            yield f"{item} was spent by {attempts}."
    for id, item in state.items.items():
        if item["attempt"] and (item["answer"] or [None])[0] != "APPROVED":
            yield f"{id} was spent, and its answer is {item['answer']}."
    yield from _repeated(state, "item.redeemed")


def no_cap_was_passed(_, state):
    """A row is stamped after its cap was counted, and its end before its slot is free for others."""
    for what, rows, holder, cap in [
        ("open items", state.items, "agent", AGENT_CAP),
        ("open items", state.items, "workspace", WORKSPACE_CAP),
        ("unfinished turns", state.turns, "agent", TURN_CAP),
    ]:
        steps = defaultdict(list)
        for row in rows.values():
            steps[row[holder]] += [(row["began"], +1), (row["ended"] or inf, -1)]
        for name, own in steps.items():
            if (most := max(accumulate(step for _, step in sorted(own)))) > cap:
                yield f"The {holder} {name} had {most} {what}, and its cap is {cap}."


def no_limit_was_passed(_, state):
    """By the items, and not by the hub's own counts. An item is stamped after its limit was read."""
    allowed = sorted((item["began"], item["allowed"]) for item in state.items.values() if item["allowed"])
    for last, (when, _) in enumerate(allowed):
        in_span = [
            cents for _, cents in allowed[bisect_left(allowed, (when - LIMIT_SECONDS, inf)) : last + 1]
        ]
        if len(in_span) > LIMIT_CALLS or sum(in_span) > LIMIT_TOTAL:
            yield f"The amounts {in_span} were allowed in the span that ends at {when}."


def no_turn_was_lost(history, state):
    """A turn is finished by one worker, or fails aloud when its lease has lapsed too often."""
    parked, leases = dict(history.parked), _grouped(history.finished)
    failed = {id for id, turn in state.turns.items() if turn["error"] and turn["attempt"] >= MAX_LAPSES}
    for turn in parked:
        if len(leases[turn]) + (turn in failed) != 1:
            yield f"{turn} was finished {len(leases[turn])} times."
        if not state.turns.get(turn, {}).get("ended"):
            yield f"{turn} is not stored as ended."
    if len(failed) != (told := sum(event["kind"] == "turn.failed" for event in state.events)):
        yield f"{len(failed)} turns failed, and the feed tells of {told}."
    for turn, given, answers in history.claimed:
        if given != parked.get(turn) or not all(answers.values()):
            yield f"{turn} was claimed with the state {given} and the answers {answers}."


def the_feed_has_no_gap(history, state):
    written = {(event["item"], event["kind"]) for event in state.events}
    for id, item in state.items.items():
        for kind, column in [
            ("item.raised", "began"),
            ("item.settled", "ended"),
            ("item.redeemed", "attempt"),
        ]:
            if bool(item[column]) != ((id, kind) in written):
                yield f"The feed and the tables disagree about {kind} for {id}."
    # A webhook may get an event again. A cursor may not.
    for reader, read, workspaces in [
        *((reader, read, state.busy) for reader, read in history.feeds.items()),
        ("the webhook", dict.fromkeys(history.delivered), state.busy[:1]),
    ]:
        for number, (got, due) in enumerate(zip_longest(read, followed(state, workspaces))):
            if got != due:
                yield f"Event {number} of {reader} is {got}, and should be {due}."
                break


def every_badge_and_waiter_caught_up(history, state):
    for after, whose, shown, stored in history.badges:
        if shown != stored:
            yield f"After {after}, the badge of {whose} stayed at {shown} with {stored} items open."
    for item, waiter in history.awaited:
        _, when = history.woken.get((item, waiter), (None, None))
        settled = state.items.get(item, {}).get("ended")
        if not when or (settled and when - settled > CATCH_UP_SECONDS):
            yield f"{waiter} was not woken for {item}."


def every_process_ran_cleanly(history, _):
    yield from history.process_bugs


PROMISES = [
    every_acknowledged_write_is_there,
    every_refusal_was_true,
    nothing_forbidden_commits_after_its_hold,
    no_item_has_two_answers,
    no_approval_was_spent_twice,
    no_cap_was_passed,
    no_limit_was_passed,
    no_turn_was_lost,
    the_feed_has_no_gap,
    every_badge_and_waiter_caught_up,
    every_process_ran_cleanly,
]


def followed(state, workspaces):
    """The ids of the events that a reader in these workspaces is due."""
    return [event["id"] for event in state.events if event["item"] and event["workspace"] in workspaces]


def scope_of(row):
    return row["workspace"], row["agent"], row["session"]


class _HeldTimes:
    """Finds a hold by bisection, since a long run has thousands."""

    def __init__(self, holds):
        spans = defaultdict(list)
        for id, scope, strength, began, ended in holds:
            for field in _FORBIDS[strength]:
                spans[field, scope].append((began, (ended, id)))
        self._starts, self._latest_ends = {}, {}
        for key, own in spans.items():
            self._starts[key], ends = zip(*sorted(own), strict=True)
            self._latest_ends[key] = list(accumulate(ends, max))

    def forbidding(self, field, scope, began, ended):
        """A hold that forbade this work for all of that time, if there is one."""
        for held in _covering(scope):
            if earlier := bisect_left(self._starts.get((field, held), ()), began):
                until, id = self._latest_ends[field, held][earlier - 1]
                if ended < until:
                    return id
        return None


def _covering(scope):
    return [scope[:length] for length in range(len(scope) + 1)]


def _grouped(pairs):
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return groups


def _repeated(state, kind):
    for item, count in Counter(event["item"] for event in state.events if event["kind"] == kind).items():
        if count > 1:
            yield f"{item} has {count} {kind} events."
