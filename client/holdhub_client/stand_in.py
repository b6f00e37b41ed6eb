"""The `holdhub` fixture: it answers an agent's requests by rules, instead of a person."""

import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import pytest

from holdhub_client import errors
from holdhub_client.arguments import shown, to_json
from holdhub_client.documents import document
from holdhub_client.hubs import Hub
from holdhub_client.records import Item

_POLL_SECONDS = 0.05
# An agent that asks again after each dismissal would never end, so past this many it loses its token.
_MAX_PROBLEMS = 10


class Match(TypedDict, total=False):
    """Which requests a rule is for. Every condition that is given must be true."""

    tool: str
    title: str  # A part of it, in any letter case.
    when: Callable[[Item], object]


@dataclass(frozen=True, slots=True)
class _Rule:
    kind: str | None
    match: Match
    act: Callable[[Item], object]

    def covers(self, item: Item) -> bool:
        return (
            self.kind in (None, item.kind)
            and self.match.get("tool", item.tool) == item.tool
            and self.match.get("title", "").casefold() in item.title.casefold()
            and bool(self.match.get("when", bool)(item))
        )


class StandIn:
    """Owns a new workspace with one agent, whose settings are `url` and `token`.

    Give the rules before the agent asks. Of those that match a request, the latest decides.
    """

    def __init__(self, url: str, operator_token: str) -> None:
        self.url = url
        self._hub = Hub(url, operator_token, patience=5)
        self._slug = f"pytest-{secrets.token_hex(6)}"
        self._rules: list[_Rule] = []
        self._problems: list[str] = []
        self._lock = threading.RLock()
        try:
            self._person = self._hub.graphql(document("ViewerId"))["viewer"]["id"]
            made = self._hub.graphql(
                document("CreateTestWorkspace"),
                {"slug": self._slug, "person": self._person},
            )["createAgent"]
        except errors.HubError as error:
            raise errors.NotConfigured(
                f"No test workspace could be made. HUB_TEST_URL must name a running hub, and HUB_TEST_TOKEN "
                f"an operator of it. The cause: {type(error).__name__}."
            ) from error
        self.token: str = made["token"]
        self._agent = made["agent"]["id"]

    def approve(
        self, text: str | None = None, *, edit: Mapping[str, object] | None = None, **match: Unpack[Match]
    ) -> None:
        """Approve, with as many votes as needed. `edit` gives new values for some of the arguments."""

        def act(item: Item) -> None:
            edited = None if edit is None else {**item.arguments, **shown(edit)}
            for colleague in self._other_voters(item):
                self._answer(item, "APPROVE", by=colleague)
            self._answer(item, "APPROVE", text=text, arguments=edited)

        self._add("APPROVAL", match, act)

    def deny(self, reason: str | None = None, **match: Unpack[Match]) -> None:
        self._add("APPROVAL", match, lambda item: self._answer(item, "DENY", text=reason))

    def reply(
        self,
        text: str | None = None,
        *,
        option: str | None = None,
        data: object = None,
        **match: Unpack[Match],
    ) -> None:
        """Answer questions. Text that is one of a question's choices chooses it, and `data` fills a form."""

        def act(item: Item) -> None:
            found = self._hub.graphql(document("Choices"), {"id": item.id})
            chooses = option is None and text in found["actionItem"]["options"]
            words = {"option": text} if chooses else {"text": text, "option": option}
            self._answer(item, "REPLY", by=None, data=to_json(data, "data"), **words)

        self._add("QUESTION", match, act)

    def dismiss(self, reason: str | None = None, **match: Unpack[Match]) -> None:
        self._add(None, match, lambda item: self._dismiss(item, reason))

    def leave_open(self, **match: Unpack[Match]) -> None:
        """Expect requests but give no answer, until a later rule does."""
        self._add(None, match, lambda _: None)

    def add_roles(self, *names: str) -> None:
        """Make the roles that the agent asks, since the hub refuses a request for an unknown one."""
        for name in names:
            self._hub.graphql(document("CreateRole"), {"slug": self._slug, "role": name})
            self._grant(name, self._person)

    def add_person(self, external_id: str) -> str:
        """Make someone whom `requested_by` can name, and return their id."""
        person: str = self._hub.graphql(document("EnsurePerson"), {"id": external_id})["ensurePerson"]["id"]
        self._grant("approver", person)
        return person

    @property
    def requests(self) -> list[Item]:
        """The agent's requests, oldest first, in their current state."""
        self._answer_open_items()
        return self._items(None)

    def take_problems(self) -> list[str]:
        """Unmatched requests and failed rules since the last call. The plugin fails the test on any."""
        with self._lock:
            self._answer_open_items()
            problems, self._problems = self._problems, []
        return problems

    @contextmanager
    def answering(self) -> Iterator[None]:
        """A thread answers, so that the agent may be sync, async or another process."""
        over = threading.Event()

        def watch() -> None:
            while not over.wait(_POLL_SECONDS):
                with suppress(errors.HubError):  # If it persists, `take_problems` raises it.
                    self._answer_open_items()

        watcher = threading.Thread(target=watch, name="holdhub-stand-in", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
            self._revoke()

    def _add(self, kind: str | None, match: Match, act: Callable[[Item], object]) -> None:
        if unknown := match.keys() - Match.__annotations__.keys():
            raise TypeError(f"A rule cannot match on {min(unknown)!r}. Use tool, title or when.")
        with self._lock:
            self._rules.append(_Rule(kind, match, act))

    def _answer_open_items(self) -> None:
        with self._lock:
            for item in self._items(True):
                if problem := self._apply_rules(item):
                    self._problems.append(problem)
                    self._dismiss(item, problem[:500])
                    if len(self._problems) >= _MAX_PROBLEMS:
                        self._revoke()
                        return

    def _apply_rules(self, item: Item) -> str | None:
        what = f"the {item.kind.lower()} {item.title!r}" + (f" (tool {item.tool!r})" if item.tool else "")
        try:
            for rule in reversed(self._rules):
                if rule.covers(item):
                    rule.act(item)
                    return None
        except (Exception, pytest.fail.Exception) as error:
            return f"The holdhub rule for {what} raised {error!r}."
        advice = "holdhub.reply(…)" if item.kind == "QUESTION" else "holdhub.approve() or holdhub.deny()"
        return f"No holdhub rule matches {what}. Call {advice} before the agent asks."

    def _items(self, open: bool | None) -> list[Item]:
        nodes: list[Any] = []
        variables = {"agent": self._agent, "open": open}
        while True:
            page = self._hub.graphql(document("ItemsOfAgent"), variables, repeatable=True)["actionItems"]
            nodes += page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return [Item.read(node) for node in sorted(nodes, key=lambda node: node["raisedAt"])]
            variables["after"] = page["pageInfo"]["endCursor"]

    def _other_voters(self, item: Item) -> Iterator[Hub]:
        """As many more people as the item needs, each in a role that it asks."""
        found = self._hub.graphql(document("VotesNeeded"), {"id": item.id}, repeatable=True)["actionItem"]
        for number in range(2, found["approvalsRequired"] + 1):
            person = self.add_person(f"{self._slug}-approver-{number}")
            self._grant(found["targets"][0]["name"], person)
            query = document("IssueToken")
            yield Hub(self.url, self._hub.graphql(query, {"id": person})["issueToken"]["token"])

    def _grant(self, role: str, person: str) -> None:
        query = document("GrantRole")
        self._hub.graphql(query, {"slug": self._slug, "role": role, "person": person}, repeatable=True)

    def _answer(self, item: Item, decision: str, by: Hub | None = None, **given: object) -> None:
        with suppress(errors.AlreadyAnswered):  # It has just expired.
            (by or self._hub).graphql(
                document("AnswerByRule"),
                {"input": {"itemId": item.id, "decision": decision, **given}},
            )

    def _dismiss(self, item: Item, text: str | None) -> None:
        self._hub.graphql(document("Dismiss"), {"id": item.id, "text": text}, repeatable=True)

    def _revoke(self) -> None:
        with suppress(errors.NotFound):  # It is revoked already.
            self._hub.graphql(document("RevokeAgent"), {"id": self._agent})
