"""The policy document: its keys, and what makes one invalid or suspect. Only a worker process reads one.

A valid document becomes a list of plain rules, which is what the hub stores and applies. So a later release
may be stricter here, and a policy that is in force still works.

Run as a program, this prints `policy.schema.json`.
"""

import difflib
import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from holdhub.db.core import validation
from holdhub.db.policy import fields
from holdhub.db.policy.findings import Findings, Problem, RoleNames
from holdhub.db.policy.yaml_text import Path, Tree, Unreadable

MAX_RULES = 1000
_MOST_ERRORS = 20
_MOST_CALLS = 1_000_000_000
_HOUR = 3600


def _optional(description: str) -> Any:
    """Not nullable, since a key with no value is refused."""
    return Field(default_factory=lambda: None, description=description)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Limit(_Part):
    """Past this, the rule does not match. Default: 1,000 calls an hour for each agent."""

    per: fields.Duration = _optional("The span in which calls count, like 1h or 1d. Default: 1h.")
    calls: Annotated[int, *fields.whole_number(0, _MOST_CALLS)] = _optional("The most calls. 0: no bound.")
    sum: fields.Sum = _optional("A CEL expression for a call's amount, like args.cents.")
    total: fields.Total = _optional("The most that the amounts may add up to.")
    by: Annotated[str, *fields.one_of("workspace", "agent")] = _optional("Whose calls count together.")


class Step(_Part):
    """Something to do if the item is still open after a while."""

    after: fields.Duration = Field(description="Counted from when the item is raised, like 15m.")
    roles: fields.Roles = _optional("Who is asked as well. Left out: a reminder to those already asked.")


class Rule(_Part):
    """It matches a call if `tool`, `agent`, `commands` and `when` all do. What is left out matches all."""

    name: fields.Name = Field(description="Shown on items. A limit and standing approvals belong to it.")
    tool: fields.Globs = _optional("A glob for the tool's name, or a list of them, in any letter case.")
    agent: fields.Globs = _optional("A glob for the agent's name, or a list of them, in any letter case.")
    commands: fields.Commands = _optional("Patterns for the argument `command`, like `git status *`.")
    when: fields.Condition = _optional("A CEL condition over args, tool, agent, session and metadata.")
    then: Annotated[str, *fields.one_of("allow", "ask", "deny")] = Field(description="What happens.")
    reason: fields.Reason = _optional("For allow and deny: what the agent is told.")
    roles: fields.Roles = _optional("Who is asked. For allow and deny: who can see the item.")
    limit: Limit = _optional("For allow: how much it may allow.")
    approvals: Annotated[int, *fields.whole_number(1, validation.MAX_APPROVALS)] = _optional(
        "For ask: the fewest people who must approve."
    )
    escalation: Annotated[list[Step], Field(max_length=validation.MAX_STEPS)] = _optional(
        "For ask: the steps, instead of the agent's."
    )
    priority: Annotated[str, *fields.one_of("low", "normal", "high", "urgent")] = _optional(
        "For ask: the priority, instead of the agent's."
    )
    editable: fields.OnlyFalse = _optional("For ask: false forbids edits.")
    expires: fields.Duration = _optional("For ask: a deadline, like 30m. The agent's wins if it is earlier.")
    standing: fields.Standing = _optional(
        "For ask: the arguments that a standing approval compares. Default: all. false forbids them."
    )


class Policy(_Part):
    """A holdhub policy. The first rule that matches an approval decides it."""

    rules: list[Rule] = Field(max_length=MAX_RULES, description="In order.")


_ONLY_FOR = {
    "limit": ("allow",),
    "reason": ("allow", "deny"),
    **dict.fromkeys(["approvals", "escalation", "priority", "editable", "expires", "standing"], ("ask",)),
}
_KEYS_OF: dict[str | None, type[_Part]] = {"rules": Rule, "limit": Limit, "escalation": Step, None: Policy}


def json_schema() -> dict[str, Any]:
    schema = Policy.model_json_schema()
    schema["$defs"]["Rule"]["dependentSchemas"] = {
        key: {"properties": {"then": {"enum": list(effects)}}} for key, effects in _ONLY_FOR.items()
    }
    schema["$defs"]["Limit"]["dependentRequired"] = {"sum": ["total"], "total": ["sum"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def read(source: str, roles: RoleNames) -> Findings:
    try:
        tree = Tree(source)
    except Unreadable as unreadable:
        return Findings(errors=[unreadable.problem])

    def located(problems: Iterator[tuple[Path, str]]) -> list[Problem]:
        found = (Problem(tree.line_of(path), message) for path, message in problems)
        return sorted(found, key=lambda problem: problem.line)[:_MOST_ERRORS]

    try:
        rules = Policy.model_validate(tree.value, context=roles).rules
    except ValidationError as invalid:
        return Findings(errors=located(_explained(invalid)))
    if errors := located(_contradictions(rules)):
        return Findings(errors=errors)
    warnings = located(iter([*_suspicions(rules), *_renamed_roles(rules, roles)]))
    return Findings([], warnings, json.dumps(list(map(_stored, rules))), roles.used)


def _explained(invalid: ValidationError) -> Iterator[tuple[Path, str]]:
    misspelt: set[Path] = set()
    for error in sorted(invalid.errors(), key=lambda each: each["type"] == "missing"):
        path = error["loc"]
        *around, key = [None, *(part for part in path if isinstance(part, str))]
        match error["type"]:
            case "value_error":
                yield path, f"{key} {error['ctx']['error']}"
            case "extra_forbidden":
                known = list(_KEYS_OF[around[-1]].model_fields)
                alike = difflib.get_close_matches(str(key), known, 1)
                misspelt.update((*path[:-1], each) for each in alike)
                advice = f"Did you mean {alike[0]}?" if alike else f"The keys here are: {', '.join(known)}."
                yield path, f"There is no key {str(key)[:100]!r} here. {advice}"
            case "missing" if path not in misspelt:
                yield path, f"{key} is missing."
            case "too_long":
                yield path, f"{key} has too many entries. Give at most {error['ctx']['max_length']:,}."
            case "list_type":
                yield path, f"{key} must be a list. Start each of its entries with `- `."
            case "model_type":
                known = list(_KEYS_OF[key].model_fields)
                yield path, f"This must be `key: value` pairs, with the keys: {', '.join(known)}."


def _contradictions(rules: list[Rule]) -> Iterator[tuple[Path, str]]:
    names = set()
    for number, rule in enumerate(rules):
        path = "rules", number
        if validation.key(rule.name) in names:
            yield (*path, "name"), f"An earlier rule is also called {rule.name!r}. Give each its own name."
        names.add(validation.key(rule.name))
        for key, effects in _ONLY_FOR.items():
            if key in rule.model_fields_set and rule.then not in effects:
                yield (*path, key), f"{key} is for {' and '.join(effects)}, and this rule is {rule.then}."
        if limit := rule.limit:
            if (limit.sum is None) != (limit.total is None):
                yield (*path, "limit"), "sum and total go together. Give both, or neither."
            elif limit.calls is None and limit.sum is None:
                yield (*path, "limit"), "limit bounds nothing. Give calls, or sum and total."


def _matches_all(rule: Rule) -> bool:
    globs = all("*" in (each or ["*"]) for each in (rule.tool, rule.agent))
    return globs and not rule.commands and rule.when in (None, "true")


def _suspicions(rules: list[Rule]) -> Iterator[tuple[Path, str]]:
    for number, rule in enumerate(rules):
        path = "rules", number
        if rule.commands and not rule.tool and rule.then != "allow":
            yield path, "With commands but no tool, this also matches every call that has no `command`."
        if rule.then == "ask" and not rule.roles:
            yield path, "This rule names no roles, so the agent chooses who is asked."
        if _matches_all(rule) and rule.then == "allow":
            yield path, "This rule allows every call."
        elif _matches_all(rule):
            if rules[number + 1 :]:
                yield ("rules", number + 1), f"No call gets this far, since {rule.name!r} matches them all."
            return
    yield (
        ("rules", len(rules) - 1),
        "There is no rule for everything else, so for any other call the agent chooses who is asked. "
        "End with a rule that has only name, then and roles.",
    )


def _renamed_roles(rules: list[Rule], roles: RoleNames) -> Iterator[tuple[Path, str]]:
    for role_id, message in roles.renamed():
        for number, rule in enumerate(rules):
            if any(role_id in (each.roles or ()) for each in [rule, *(rule.escalation or ())]):
                yield ("rules", number, "roles"), message
                break


def _stored(rule: Rule) -> Mapping[str, object]:
    """A stored format: `rules.py` and `matching.py` must read it in every later release."""
    stored = rule.model_dump(exclude_unset=True)
    if rule.then == "allow":
        stored["limit"] = {"per": _HOUR, "by": "workspace"} | stored.get(
            "limit", {"calls": 1000, "by": "agent"}
        )
    return stored


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
