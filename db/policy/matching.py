"""Which rules match a call. Only a worker process runs this: see `workers`."""

import fnmatch
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from holdhub.db.core import validation
from holdhub.db.policy import calls
from holdhub.db.policy.calls import Call
from holdhub.db.policy.conditions import Doubt, Facts
from holdhub.db.policy.shell import CommandLine, Pattern


class _Criteria:
    """The parts of a stored rule that say what it matches."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = stored
        self.allows = stored["then"] == "allow"
        self.tool, self.agent = _any_glob(stored.get("tool")), _any_glob(stored.get("agent"))
        self.when: str | None = stored.get("when")
        self.sum: str | None = stored.get("limit", {}).get("sum")
        self.standing: Sequence[str] | bool | None = stored["then"] == "ask" and stored.get("standing")

    @cached_property
    def commands(self) -> list[Pattern]:
        return list(map(Pattern, self._stored.get("commands", ())))


def _any_glob(globs: Sequence[str] | None) -> re.Pattern[str] | None:
    return re.compile("|".join(fnmatch.translate(validation.key(glob)) for glob in globs)) if globs else None


class _Found(NamedTuple):
    number: int
    amount: Decimal = Decimal(0)
    doubt: str | None = None
    covered: bytes | None = None


class _Subject:
    def __init__(self, call: Call) -> None:
        self.call, self.facts = call, Facts(call)
        self.tool, self.agent = validation.key(call.tool or ""), validation.key(call.agent)

    @cached_property
    def line(self) -> CommandLine:
        arguments = self.facts.arguments.parsed
        return CommandLine(arguments.get("command") if isinstance(arguments, dict) else None)


class Matcher:
    def __init__(self, stored_rules: Sequence[Mapping[str, Any]]) -> None:
        self._rules = list(map(_Criteria, stored_rules))

    def matches(
        self, call: Call, skipped: Collection[int], starting: Callable[[int], None]
    ) -> list[tuple[Any, ...]]:
        """The `allow` rules that match, whose limits may be used up, and then the first other rule."""
        subject, found = _Subject(call), []
        for number, rule in enumerate(self._rules):
            if (rule.tool and not rule.tool.match(subject.tool)) or number in skipped:
                continue
            starting(number)
            try:
                match = _match(number, rule, subject)
            except Doubt as doubt:
                # Doubt never makes a call easier.
                match = None if rule.allows else _Found(number, doubt=str(doubt))
            if match:
                found.append(tuple(match))
                if not rule.allows:
                    break
        return found


def _match(number: int, rule: _Criteria, subject: _Subject) -> _Found | None:
    if rule.agent and not rule.agent.match(subject.agent):
        return None
    if rule.commands and not (subject.line.all_match if rule.allows else subject.line.any_match)(
        rule.commands
    ):
        return None
    if rule.when and not subject.facts.holds(rule.when):
        return None
    if rule.sum:
        return _Found(number, amount=subject.facts.amount(rule.sum))
    if isinstance(rule.standing, bool):
        return _Found(number)
    return _Found(
        number, covered=calls.digest(calls.covered_arguments(subject.call.arguments, rule.standing))
    )
