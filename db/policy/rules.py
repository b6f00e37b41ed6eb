"""A policy as the hub applies it, and what one of its rules says about a call."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, Self
from uuid import UUID

import orjson

from holdhub.db.core import validation
from holdhub.db.tables.enums import Priority, RuleEffect


@dataclass(frozen=True, slots=True)
class Limit:
    """`calls` and `total` are None where there is no bound."""

    seconds: int
    calls: int | None
    total: Decimal | None
    by_agent: bool

    def admits(self, calls: int, total: Decimal) -> bool:
        return (self.calls is None or calls <= self.calls) and (self.total is None or total <= self.total)


class Step(NamedTuple):
    """A step of escalation. With no roles it is a reminder."""

    after_seconds: int
    role_ids: list[UUID]


@dataclass(frozen=True, slots=True)
class Rule:
    """What a rule does. What it matches is for `matching`."""

    name: str
    key: str  # Limits and standing approvals belong to it.
    criteria: list[object]  # Only to tell whether two versions of a rule match the same calls.
    effect: RuleEffect
    reason: str | None
    role_ids: list[UUID]
    limit: Limit | None  # Every `allow` has one.
    approvals: int
    escalation: list[Step] | None
    priority: Priority | None
    editable: bool
    expires_in_seconds: int | None
    takes_standing: bool
    same_arguments: list[str] | None  # For a standing approval. None: all of them.

    @property
    def standing_reach(self) -> list[object]:
        """Which calls a standing approval under it covers."""
        return [self.key, self.criteria, self.same_arguments]

    @classmethod
    def stored_as(cls, stored: Mapping[str, Any]) -> Self:
        limit, steps, standing = stored.get("limit"), stored.get("escalation"), stored.get("standing")
        effect = RuleEffect(stored["then"].upper())
        return cls(
            name=stored["name"],
            key=validation.key(stored["name"]),
            criteria=[stored.get(key) for key in ("tool", "agent", "commands", "when")],
            effect=effect,
            reason=stored.get("reason"),
            role_ids=_role_ids(stored),
            limit=limit and _limit(limit),
            approvals=stored.get("approvals", 1),
            escalation=steps and [Step(step["after"], _role_ids(step)) for step in steps],
            priority=Priority[stored["priority"].upper()] if "priority" in stored else None,
            editable=stored.get("editable", True),
            expires_in_seconds=stored.get("expires"),
            takes_standing=effect is RuleEffect.ASK and standing is not False,
            same_arguments=None if standing is False else standing,
        )


def _role_ids(stored: Mapping[str, Any]) -> list[UUID]:
    return sorted(set(map(UUID, stored.get("roles", ()))))


def _limit(stored: Mapping[str, Any]) -> Limit:
    total = Decimal(stored["total"]) if "total" in stored else None
    return Limit(stored["per"], stored.get("calls") or None, total, stored["by"] == "agent")


@dataclass(frozen=True)
class Policy:
    id: UUID
    version: int | None  # None for a draft.
    stored_rules: str

    @cached_property
    def rules(self) -> list[Rule]:
        return list(map(Rule.stored_as, orjson.loads(self.stored_rules)))

    def rule_named(self, name: str) -> Rule | None:
        key = validation.key(name)
        return next((rule for rule in self.rules if rule.key == key), None)


@dataclass(frozen=True, slots=True)
class RuleMatch:
    """What an item keeps of its rule."""

    name: str
    effect: RuleEffect
    policy_version: int | None
    explanation: str | None = None


@dataclass(frozen=True, slots=True)
class Match:
    rule: Rule
    policy_version: int | None
    amount: Decimal = Decimal(0)  # What counts towards the `total` of an `allow`.
    doubt: str | None = None  # Why the rule could not be evaluated, which denies the call.
    covered: bytes | None = None  # The digest of the arguments that a standing approval compares.

    @property
    def effect(self) -> RuleEffect:
        return RuleEffect.DENY if self.doubt else self.rule.effect

    @property
    def reason(self) -> str | None:
        if self.doubt:
            return (
                f'The rule "{self.rule.name}" cannot be checked for this call: {self.doubt}. '
                "Correct the call, and ask again."
            )
        denies = self.effect is RuleEffect.DENY
        return self.rule.reason or (f'The rule "{self.rule.name}" denies this call.' if denies else None)

    @property
    def kept(self) -> RuleMatch:
        return RuleMatch(self.rule.name, self.effect, self.policy_version)


def deciding(matches: Iterable[Match], has_room: Callable[[Match], bool]) -> Match | None:
    """The first match decides. Past its limit, an `allow` does not match."""
    return next((each for each in matches if each.effect is not RuleEffect.ALLOW or has_room(each)), None)
