"""Bugs to plant in a sound run. Each edits the history or the state to what that bug would have left."""

from tests.system.faults import checker
from tests.system.faults.checker import followed, scope_of
from tests.system.faults.records import AGENT_CAP, LIMIT_CALLS, LIMIT_TOTAL, SCOPES, TURN_CAP, WORKSPACE_CAP

PLANTS = []
_MOMENT = 1e-5  # Seconds: too short to take in any other work.


def breaks(promise):
    def register(plant):
        PLANTS.append((plant, promise))
        return plant

    return register


@breaks(checker.every_acknowledged_write_is_there)
def a_raise_is_acknowledged_and_rolled_back(history, state):
    del state.items[history.raised[-1][0]]


@breaks(checker.every_acknowledged_write_is_there)
def an_answer_is_acknowledged_and_rolled_back(history, state):
    state.items[history.answered[-1][0]].update(answer=None, ended=None)


@breaks(checker.every_acknowledged_write_is_there)
def a_retry_raises_a_second_item(history, state):
    state.items["twin"] = state.items[history.raised[-1][0]]


@breaks(checker.every_acknowledged_write_is_there)
def a_hold_is_acknowledged_and_rolled_back(history, state):
    del state.holds[history.held[-1][0]]


@breaks(checker.every_acknowledged_write_is_there)
def a_release_is_acknowledged_and_rolled_back(history, state):
    state.holds[history.held[0][0]]["ended"] = None


@breaks(checker.every_refusal_was_true)
def an_answer_is_refused_and_stored(history, _):
    item, answer = history.answered[-1]
    history.rejected.append((item, "already_answered", answer))


@breaks(checker.every_refusal_was_true)
def a_retried_redemption_is_told_that_another_spent_it(history, _):
    item, attempt = history.redeemed[-1]
    history.rejected.append((item, "already_redeemed", attempt))


@breaks(checker.every_refusal_was_true)
def an_approval_is_taken_for_a_denial(history, _):
    history.rejected.append((history.redeemed[-1][0], "conflict", "another attempt"))


@breaks(checker.every_refusal_was_true)
def a_released_hold_still_refuses(history, _):
    call, _, hold = history.forbidden[0]
    history.released[hold] = call.began - 2, call.began - 1


@breaks(checker.every_refusal_was_true)
def a_hold_refuses_another_workspace(history, state):
    state.holds[history.forbidden[0][2]]["scope"] = ("elsewhere",)


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_raise_ignores_a_stop_of_the_platform(history, _):
    _acknowledge_hold_around(history, "raiseActionItem", "PLATFORM", "STOPPED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_parking_ignores_a_stop_of_its_workspace(history, _):
    _acknowledge_hold_around(history, "parkTurn", "WORKSPACE", "STOPPED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_redemption_ignores_a_pause_of_its_agent(history, _):
    _acknowledge_hold_around(history, "redeemApproval", "AGENT", "SUSPENDED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_claim_ignores_a_pause_of_its_session(history, _):
    _acknowledge_hold_around(history, "claimTurn", "SESSION", "SUSPENDED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_stop_of_a_session_overtakes_a_raise(history, state):
    item = state.items[history.raised[-1][0]]
    _store_hold_around(state, item, item["began"], "SESSION", "STOPPED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_stop_of_an_agent_overtakes_a_parking(history, state):
    turn = state.turns[history.parked[-1][0]]
    _store_hold_around(state, turn, turn["began"], "AGENT", "STOPPED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_pause_of_the_platform_overtakes_a_redemption(history, state):
    item = state.items[history.redeemed[-1][0]]
    _store_hold_around(state, item, item["redeemed"], "PLATFORM", "SUSPENDED")


@breaks(checker.nothing_forbidden_commits_after_its_hold)
def a_pause_of_a_workspace_overtakes_a_waiting_claim(history, state):
    turn, when = history.leased[-1]
    _store_hold_around(state, state.turns[turn], when, "WORKSPACE", "SUSPENDED")


@breaks(checker.no_item_has_two_answers)
def both_racing_answers_win(history, _):
    history.answered.append((history.answered[-1][0], ("DENIED", "someone else", "No.")))


@breaks(checker.no_item_has_two_answers)
def a_waiter_hears_of_an_expiry_that_an_answer_overtakes(history, _):
    item, waiter = next(key for key, (answer, _) in history.woken.items() if answer[0] == "APPROVED")
    history.woken[item, waiter] = ("EXPIRED", "the hub", None), history.woken[item, waiter][1]


@breaks(checker.no_approval_was_spent_twice)
def both_racing_attempts_win(history, _):
    history.redeemed.append((history.redeemed[-1][0], "another attempt"))


@breaks(checker.no_approval_was_spent_twice)
def a_denial_is_spent(history, state):
    state.items[history.redeemed[-1][0]]["answer"] = ("DENIED", "someone", "No.")


@breaks(checker.no_cap_was_passed)
def an_agent_gets_one_item_too_many(_, state):
    _add_open_rows(state.items, AGENT_CAP + 1, lambda number: {"agent": "one", "workspace": number})


@breaks(checker.no_cap_was_passed)
def a_workspace_gets_one_item_too_many(_, state):
    _add_open_rows(state.items, WORKSPACE_CAP + 1, lambda number: {"agent": number, "workspace": "one"})


@breaks(checker.no_cap_was_passed)
def an_agent_gets_one_turn_too_many(_, state):
    _add_open_rows(state.turns, TURN_CAP + 1, lambda _: {"agent": "one"})


@breaks(checker.no_limit_was_passed)
def a_rule_allows_one_call_too_many(_, state):
    _add_open_rows(state.items, LIMIT_CALLS + 1, lambda _: {"allowed": 1})


@breaks(checker.no_limit_was_passed)
def two_servers_each_allow_the_last_of_a_total(_, state):
    _add_open_rows(state.items, 2, lambda _: {"allowed": LIMIT_TOTAL // 2 + 1})


@breaks(checker.no_turn_was_lost)
def a_turn_is_never_handed_on(history, state):
    turn, _ = history.finished.pop()
    state.turns[turn]["ended"] = None


@breaks(checker.no_turn_was_lost)
def a_lapsed_lease_still_finishes_its_turn(history, _):
    history.finished.append((history.finished[-1][0], "an older lease"))


@breaks(checker.the_feed_has_no_gap)
def a_cursor_skips_an_event(history, _):
    del history.feeds["long poll"][5]


@breaks(checker.the_feed_has_no_gap)
def a_killed_sender_drops_a_delivery(history, _):
    dropped = history.delivered[5]
    history.delivered = [event for event in history.delivered if event != dropped]


@breaks(checker.the_feed_has_no_gap)
def a_write_commits_without_its_event(history, state):
    lost = followed(state, state.busy)[5]
    state.events = [event for event in state.events if event["id"] != lost]
    for read in [*history.feeds.values(), history.delivered]:
        read[:] = [event for event in read if event != lost]


@breaks(checker.every_badge_and_waiter_caught_up)
def a_badge_misses_a_change(history, _):
    after, whose, shown, stored = history.badges.pop()
    history.badges.append((after, whose, shown + 1, stored))


@breaks(checker.every_badge_and_waiter_caught_up)
def a_waiter_never_returns(history, _):
    history.woken.popitem()


@breaks(checker.every_badge_and_waiter_caught_up)
def a_waiter_returns_only_when_its_time_is_up(history, _):
    key, (answer, when) = history.woken.popitem()
    history.woken[key] = answer, when + 60


@breaks(checker.every_process_ran_cleanly)
def a_server_logs_a_traceback(history, _):
    history.process_bugs.append("Traceback")


def _acknowledge_hold_around(history, field, scope, strength):
    call = next(call for call in history.worked if call.field == field)
    history.held.append(("planted", call.scope[: SCOPES.index(scope)], strength, call.began - _MOMENT))
    history.released["planted"] = call.ended + _MOMENT, call.ended + 1


def _store_hold_around(state, row, when, scope, strength):
    """The work was already under way, so its client saw nothing wrong."""
    state.holds["planted"] = {
        "scope": scope_of(row)[: SCOPES.index(scope)],
        "strength": strength,
        "began": when - _MOMENT,
        "ended": when + _MOMENT,
    }


def _add_open_rows(rows, count, holders):
    """Have so many rows open at one moment."""
    for number, row in enumerate(list(rows.values())[:count]):
        row.update(holders(number), began=1, ended=2)
