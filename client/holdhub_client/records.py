"""What is sent to the hub, and what comes back."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, Unpack

from holdhub_client import errors, exact_json
from holdhub_client.arguments import to_json
from holdhub_client.documents import selection


class Terms(TypedDict, total=False):
    """The options of a request that are the same for every call of a tool."""

    body: str | None  # Markdown.
    roles: Sequence[str] | None
    priority: Literal["LOW", "NORMAL", "HIGH", "URGENT"] | None
    expires_in: int | None  # Seconds.
    metadata: object
    approvals_required: int | None  # How many different people must approve.
    requested_by: str | None  # The id or external id of the person it is for, who cannot answer.
    editable: bool | None  # Whether the approver may change the arguments.
    schema: Mapping[str, Any] | None  # A JSON Schema for edited arguments, or for a question's form.
    # Steps of (seconds after raising, roles to add). With no roles, a step is a reminder.
    escalation: Sequence[tuple[int, Sequence[str]]] | None


class Options(Terms, total=False):
    """All the options of a request."""

    session: str | None
    key: str | None  # A durable name for the call: the same one finds the same item after a restart.


_API_NAMES = {
    "key": "idempotencyKey",
    "expires_in": "expiresInSeconds",
    "approvals_required": "approvalsRequired",
    "requested_by": "requestedBy",
}


@dataclass(frozen=True, slots=True)
class Request:
    """An item to raise, as the API's `RaiseInput`."""

    fields: Mapping[str, Any]

    @property
    def key(self) -> str | None:
        return self.fields.get("idempotencyKey")

    @classmethod
    def approval(
        cls, title: str, *, tool: str | None = None, arguments: object = None, **options: Unpack[Options]
    ) -> Self:
        return cls._of(options, title=title, tool=tool, arguments=to_json(arguments, "arguments"))

    @classmethod
    def question(
        cls, title: str, *, choices: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> Self:
        return cls._of(options, title=title, kind="QUESTION", options=listed(choices))

    @classmethod
    def _of(cls, options: Options, /, **fields: object) -> Self:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(
                f"Unknown option {min(unknown)!r}. The options are: {', '.join(Options.__annotations__)}."
            )
        given: dict[str, object] = {**options, "roles": listed(options.get("roles"))}
        if priority := options.get("priority"):
            given["priority"] = priority.strip().upper()
        given["escalation"] = [_step(step) for step in options.get("escalation") or ()] or None
        fields |= {_API_NAMES.get(name, name): to_json(value, name) for name, value in given.items()}
        return cls({name: value for name, value in fields.items() if value is not None})


def key_or_random(key: str | None) -> str:
    """A call without a key gets a random one, so that its retries are still idempotent."""
    return secrets.token_urlsafe(18) if key is None else key


def _step(step: object) -> dict[str, object]:
    match step:
        case (int(seconds), str() | list() | tuple() | None as roles):
            return {"afterSeconds": seconds, "roles": listed(roles) or []}
    raise TypeError(f'escalation has the step {step!r}. Give (seconds, roles), as in [(600, ["leads"])].')


def listed(names: Sequence[str] | None) -> list[str] | None:
    """A bare string is one name, not its letters."""
    return None if names is None else [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: str
    by: str
    text: str | None
    option: str | None
    arguments: Any  # Those that were approved.
    edited: bool = False  # Whether they differ from those that were asked for.
    data: Any = None  # A filled form.
    automatic: bool = False  # Whether a rule gave it, or a standing approval of `by`.


@dataclass(frozen=True, slots=True)
class Rule:
    """The rule of the workspace's policy that decided an item, or set its terms."""

    name: str
    effect: str  # ALLOW, ASK or DENY.
    policy_version: int

    @classmethod
    def read(cls, data: Mapping[str, Any] | None) -> Self | None:
        return None if data is None else cls(data["name"], data["effect"], data["policyVersion"])


def decider(outcome: str, by: str, automatic: bool, rule: Rule | None) -> str:
    """Who or what gave an answer, as it reads after "approved by" or "denied by"."""
    if not automatic:
        return by
    if rule and (rule.effect == "ALLOW" or outcome != "APPROVED"):
        return f'the rule "{rule.name}"'
    return f"a standing approval from {by}" if outcome == "APPROVED" else "the policy"


@dataclass(frozen=True, slots=True)
class Result:
    succeeded: bool
    text: str | None


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    url: str
    title: str
    kind: str
    session: str
    tool: str | None
    arguments: Any  # As they were asked for, before any edit.
    answer: Answer | None
    redeemed: bool
    result: Result | None
    revoked_by: str | None
    revoke_text: str | None
    rule: Rule | None = None
    revoked_by_policy: bool = False  # When it was to be spent, the policy no longer permitted it.
    abandoned: bool = False  # Its agent stopped waiting, so it can never be approved or redeemed.

    SELECTION = selection("Item")

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        given = data["answer"]
        return cls(
            id=data["id"],
            url=data["url"],
            title=data["title"],
            kind=data["kind"],
            session=data["session"],
            tool=data["tool"],
            arguments=_parsed(data["argumentsText"]),
            answer=given
            and Answer(
                given["outcome"],
                given["by"]["name"],
                given["text"],
                given["option"],
                _parsed(given["argumentsText"]),
                given["edited"],
                _parsed(given["dataText"]),
                given["automatic"],
            ),
            redeemed=data["redeemedAt"] is not None,
            result=data["result"] and Result(**data["result"]),
            revoked_by=data["revokedBy"] and data["revokedBy"]["name"],
            revoke_text=data["revokeText"],
            rule=Rule.read(data["rule"]),
            revoked_by_policy=bool(data["revokedBy"]) and data["revokedBy"]["kind"] == "HUB",
            abandoned=data["abandonedAt"] is not None,
        )

    @property
    def automatic(self) -> bool:
        """Whether a rule or a standing approval answered it, so that no person saw this call."""
        return self.answer is not None and self.answer.automatic

    @property
    def decided_by(self) -> str | None:
        """A person's name, 'the rule "small refunds"' or "a standing approval from Ann". None while open."""
        if self.answer is None:
            return None
        return decider(self.answer.outcome, self.answer.by, self.answer.automatic, self.rule)

    def require(self, outcome: Literal["APPROVED", "REPLIED"]) -> Answer:
        """The answer if it has this outcome. Any other is an error, unknown ones too."""
        if self.abandoned:
            raise errors.Abandoned(self, "its agent", None)
        if self.answer is None:
            raise errors.TimedOut(f"Nobody has answered yet. The request waits at {self.url}", self.id)
        if self.revoked_by is not None:
            raise errors.Revoked(self, self.revoked_by, self.revoke_text)
        if self.answer.outcome != outcome:
            raise _ERROR_BY_OUTCOME.get(self.answer.outcome, errors.NotApproved)(
                self, self.answer.by, self.answer.text
            )
        return self.answer


_ERROR_BY_OUTCOME = {"DENIED": errors.Denied, "DISMISSED": errors.Dismissed, "EXPIRED": errors.Expired}


def _parsed(text: str | None) -> Any:
    return None if text is None else exact_json.loads(text)


@dataclass(frozen=True, slots=True)
class Grant:
    """A spent approval: permission to run `arguments` once, now."""

    item: Item
    by: str
    text: str | None
    arguments: Any
    edited: bool = False  # If so, `arguments` are the approver's, and `item.arguments` must not run.

    @property
    def automatic(self) -> bool:
        return self.item.automatic

    @property
    def rule(self) -> Rule | None:
        return self.item.rule


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    session: str
    state: str = field(repr=False)
    items: list[Item]
    attempt: int

    SELECTION = selection("Turn")

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "items": [Item.read(item) for item in data["items"]]})


@dataclass(frozen=True, slots=True)
class Claim:
    lease: str = field(repr=False)
    turn: Turn


@dataclass(frozen=True, slots=True)
class Park:
    """What a worker's handler returns to have its turn stored again, with more to ask."""

    state: str = field(repr=False)
    requests: Sequence[Request] = ()
    serial_key: str | None = None  # Left out, it stays as it is.
