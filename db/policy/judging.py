"""Matching calls against the policy in force.

Matching can be slow, so it comes before any lock, and uses the version that this process saw last. The
transaction then checks that this is still in force, and otherwise everything starts again. Saving a version
locks the workspace, so once that has returned no process commits by an older one.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from holdhub.db.core import exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.core.database import Queries
from holdhub.db.core.errors import Unavailable
from holdhub.db.policy import rules, versions, workers
from holdhub.db.policy.calls import Call
from holdhub.db.policy.rules import Match, Policy
from holdhub.db.tables.enums import RuleEffect

T = TypeVar("T")

_MATCH_SECONDS, _LOAD_SECONDS = 0.5, 5
_MOST_SLOW_RULES = 3
_MOST_TRIES = 5
_MOST_WORKSPACES = 1000

_last_seen: dict[UUID, Policy] = {}


class Outdated(Unavailable):
    def __init__(self) -> None:
        super().__init__("The policy changed while it was being applied. Try again.")


@dataclass(frozen=True, slots=True)
class Judgement:
    """The rules that match one call. `rules.deciding` picks among them."""

    policy: Policy | None
    matches: list[Match]

    @property
    def last_resort(self) -> Match | None:
        """What decides if no `allow` does."""
        return rules.deciding(self.matches, lambda _: False)

    def without_allows(self) -> "Judgement":
        return Judgement(self.policy, list(filter(None, [self.last_resort])))

    def is_in_force(self, policy_id: UUID | None) -> bool:
        """Pass `versions.IN_FORCE`, as it was read after the workspace's scope was locked."""
        return policy_id == (self.policy and self.policy.id)

    def require_in_force(self, policy_id: UUID | None) -> None:
        if not self.is_in_force(policy_id):
            raise Outdated


async def by_policy_in_force(
    db: Queries, workspace_id: UUID, work: Callable[[Policy | None], Awaitable[T]]
) -> T:
    """Run the work until it does not raise `Outdated`."""
    for _ in range(_MOST_TRIES):
        try:
            return await work(_last_seen.get(workspace_id))
        except Outdated:
            policy = await versions.in_force_unscoped(db, workspace_id)
            _last_seen.pop(workspace_id, None)
            if len(_last_seen) >= _MOST_WORKSPACES:
                del _last_seen[next(iter(_last_seen))]
            if policy:
                _last_seen[workspace_id] = policy
    raise Outdated


async def judge(caller: Caller, workspace_id: UUID, policy: Policy | None, call: Call) -> Judgement:
    """A rule that takes too long is one that cannot be evaluated."""
    if policy is None or not policy.rules:
        return Judgement(policy, [])
    slow: list[int] = []
    while True:
        try:
            return Judgement(policy, await _matches(caller, workspace_id, policy, call, slow))
        except workers.LimitReached as reached:
            slow.append(reached.rule_number)
            rule = policy.rules[reached.rule_number]
            if rule.effect is not RuleEffect.ALLOW or len(slow) == _MOST_SLOW_RULES:
                doubt = "its arguments take too long to check"
                return Judgement(policy, [Match(rule, policy.version, doubt=doubt)])


async def _matches(
    caller: Caller, workspace_id: UUID, policy: Policy, call: Call, skipped: list[int]
) -> list[Match]:
    key = policy.id.bytes
    # Just reading very long arguments can take longer than the usual limit, so that grows with them.
    seconds = _MATCH_SECONDS * max(1, len(call.arguments or "") / exact_json.MAX_BYTES)
    async with workers.borrowed(caller, workspace_id) as worker:
        while (found := await worker.run("match", seconds, key, call, skipped)) is None:
            await worker.run("load", _LOAD_SECONDS, key, policy.stored_rules)
    return [Match(policy.rules[number], policy.version, *facts) for number, *facts in found]
