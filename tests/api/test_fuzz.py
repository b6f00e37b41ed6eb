"""Requests made up from the schema get a result or a refusal, never `internal`.

Sound values and real ids are mixed with nonsense, so that most requests get past the first check.
`FUZZ_ROUNDS=50` runs more seeds. The hub has no sender, so no address given here is ever contacted.
"""

import json
import os
import re
from contextlib import suppress
from random import Random
from urllib.parse import quote, urlencode
from uuid import UUID

import pytest
from graphql import (
    GraphQLEnumType,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLNonNull,
    get_named_type,
    is_leaf_type,
    is_required_argument,
    is_required_input_field,
    is_union_type,
)
from websockets.exceptions import ConnectionClosed

from tests.harness import PROTOCOLS, Phone, free_port, serving, unique
from tests.harness.api import document, schema
from tests.harness.turns import claim, park

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", 1)))
NOWHERE = f"http://127.0.0.1:{free_port()}"

TEXTS = [
    *(
        "",
        " ",
        "\n",
        "\0",
        "a\0b",
        "\ud800",
        "\u202e",
        "\uffff",
        "İß",
        "ﷺ" * 90,
        "👩‍👩‍👧",
        "e\u0301",
        "٣",
        "²",
    ),
    *("'", '"', "\\", "%", "_", "$1", "$caller", "{}", "%s", "../..", "a,b:c", "null", "-1", "1e999"),
    *("x" * 101, "語" * 499, "9" * 5000, "a@b", "http://[", "http://127.0.0.1:99999", str(UUID(int=0))),
]
NUMBERS = [0, -1, 1, 2, 200, 201, 32768, 2**31 - 1, -(2**31), 2**31, 2**64, 1.5, 1e308]
JUNK = [None, True, [], {}, [None], [[]], {"": {"\0": "\ud800"}}, json.loads("[" * 70 + "]" * 70), "x", -1.5]
FORM = {"type": "object", "properties": {"n": {"type": "integer"}}}
JSONS = [{"n": 1}, FORM, {"type": 7}, {"$ref": "#"}, {"type": "object", "pattern": "("}, {"n": 10**400}]
# They end a caller or a workspace, so they come last in a round.
ENDINGS = ("revoke", "remove", "delete", "disable", "archive", "rotate", "signOut", "takeHold", "updateRole")


@pytest.fixture(scope="module")
async def hub(postgres):
    async with serving(await postgres.create_database(), HUB_OUTBOUND_ALLOW=NOWHERE) as hub:
        yield hub
        complaints = re.findall(r'"level": "(?:WARNING|ERROR)".*', hub.log)
    assert not complaints, "\n".join(complaints)


async def world(hub):
    """New callers, and sound values by the name of an argument, or of a field where `id` is too vague."""
    operator = hub.operator = await hub.person(operator=True)
    for hold in await operator.holds():
        await operator.release(hold)
    team = await hub.team()
    agent, other = await team.agent(), await team.agent()
    person, spare = await team.person("approver", "admin"), await team.person()
    terms = [{}, {}, {"editable": True, "tool": "t", "arguments": {"n": 2}}, {"approvalsRequired": 2}]
    terms += [{"kind": "QUESTION", "options": ["a", "b"]}, {"kind": "QUESTION"}]
    items = [await agent.ask(**each) for each in terms]
    await person.answer(items[0])
    turns = [(await park(agent, session))["id"] for session in "abc"]
    phone = await Phone(NOWHERE).subscribe(person)
    hook = await team.manage("createWebhook", "id", url=NOWHERE)
    invitation = await team.manage("createInvitation", "id code", roles=["approver"])
    events = (await person.call("events", "nodes { id cursor }"))["nodes"]
    page = await person.call("actionItems", "pageInfo { endCursor }", first=1)
    roles = ["approver", await team.role("spare")]
    known = {
        "itemId itemIds actionItem itemChanged": items,
        "node": [items[1], await person.hold_of(items[0]), (await team.read("id"))["id"]],
        "agentId": [agent.id, other.id],
        "personId adminId requestedBy person": [person.id, spare.id],
        "workspace": [team.slug],
        "slug": [team.slug, unique("team")],
        "role roles": roles,
        "discardTurn": turns,
        "lease": [(await claim(agent))["lease"]],
        "releaseHold": [await person.pause(other), await person.hold_of(items[1])],
        "deviceId deviceWasRemoved": [phone.id],
        "webhook deleteWebhook redeliverWebhook": [hook["id"]],
        "revokeInvitation": [invitation["id"]],
        "revokeToken": [(await person.call("createToken", "id", label="spare"))["id"]],
        "code": [invitation["code"]],
        "eventId": [event["id"] for event in events[-3:]],
        "after cursor": [events[0]["cursor"], page["pageInfo"]["endCursor"]],
        "email": [person.email, f"{unique('new')}@example.com"],
        "password new current": ["a sample password"],
        "url": [NOWHERE],
        "kinds": ["item.raised"],
        "queue": ["default"],
        "argumentsText dataText": ['{"n": 1}'],
        **{name: [value] for name, value in phone.subscription.items()},
    }
    return [operator, person, agent], {name: own for names, own in known.items() for name in names.split()}


class Fuzzer(Random):
    def __init__(self, seed, known):
        super().__init__(seed)
        self.known = known
        self.wildness = 0

    def operations(self, callers):
        """Each root field by each caller, once with sound values and once with nonsense among them."""
        roots = schema().query_type, schema().mutation_type, schema().subscription_type
        plan = [
            (caller, name, field, wildness)
            for root in roots
            for name, field in root.fields.items()
            for caller in callers
            for wildness in (0, 0.4)
        ]
        self.shuffle(plan)
        plan.sort(key=lambda step: step[1].startswith(ENDINGS) + (step[1] == "signOut"))
        for caller, name, field, self.wildness in plan:
            variables = self.inputs(field.args, is_required_argument, name)
            query = document(name, self.selection(field.type), variables)
            yield caller, name, {"query": query, "variables": variables}

    def inputs(self, definitions, required, owner=None):
        return {
            name: self.value(definition.type, owner if name == "id" else name)
            for name, definition in definitions.items()
            if required(definition) or self.random() < 0.1 + self.wildness / 2
        }

    def value(self, kind, name):
        wild = self.random() < self.wildness
        if wild and self.random() < 0.1:
            return self.choice(JUNK)
        match kind.of_type if isinstance(kind, GraphQLNonNull) else kind:
            case GraphQLList(of_type=inner):
                return [self.value(inner, name) for _ in range(self.choice([0, 2, 12]) if wild else 1)]
            case GraphQLInputObjectType(fields=fields):
                return self.inputs(fields, is_required_input_field)
            case GraphQLEnumType(values=values):
                return self.choice(list(values))
            case scalar:
                return self.scalar(scalar.name, name, wild)

    def scalar(self, kind, name, wild):
        if name == "waitSeconds":
            return -wild  # A real wait would only slow the run.
        if kind == "Int":
            return self.choice(NUMBERS if wild else [1, 60])
        if kind == "Boolean":
            return self.random() < 0.5
        if kind == "JSON":
            return self.choice(JSONS + JUNK + TEXTS[:6] if wild else JSONS[:1])
        sound = self.choice(self.known.get(name, ["a", "b", "c"]))
        if not wild:
            return sound
        misplaced = self.choice(self.choice(list(self.known.values())))
        return self.choice([self.choice(TEXTS), self.choice(TEXTS), self.damaged(sound), misplaced])

    def damaged(self, text):
        at = self.randrange(len(text) + 1)
        spliced = text[:at] + self.choice(TEXTS) + text[at:]
        return self.choice([spliced, spliced, text[:at], text[:at] + text[at + 1 :], f" {text.upper()} "])

    def selection(self, kind, depth=3):
        if is_leaf_type(named := get_named_type(kind)):
            return ""
        chosen = ["__typename"]
        if is_union_type(named):
            member = self.choice(named.types)
            return f"__typename ... on {member} {{ {self.selection(member, depth)} }}"
        for name, field in self.sample(list(named.fields.items()), min(4, len(named.fields))):
            given = f"(first: {self.choice([1, 1, 200, 0])})" if "first" in field.args else ""
            if is_leaf_type(get_named_type(field.type)):
                chosen.append(name)
            elif depth:
                chosen.append(f"{name}{given} {{ {self.selection(field.type, depth - 1)} }}")
        return " ".join(chosen)

    def misshapen(self, message):
        """The message as text, with one part damaged or of the wrong type."""
        key = self.choice(list(message))
        part = message[key]
        damaged = self.damaged(part) if isinstance(part, str) else self.choice(TEXTS)
        whole = json.dumps(message | {key: self.choice([damaged, damaged, self.choice(JUNK)])})
        return whole if self.random() < 0.8 else whole[: self.randrange(len(whole))]


def assert_sound(errors, sent):
    for error in errors if isinstance(errors, list) else [errors]:
        assert error["extensions"]["code"] != "internal", sent


async def posted(caller, body):
    response = await caller.http.post("/graphql", content=body, headers={"content-type": "application/json"})
    assert response.status_code < 500, body
    assert_sound(response.json().get("errors", []), body)
    return response.json()


async def over_socket(caller, protocol, text):
    """Send a message, and then a query, whose result shows that the server is still there."""
    with suppress(ConnectionError, ConnectionClosed):  # The caller's token may have been revoked.
        async with caller.socket(protocol) as socket:
            await socket.connection.send(text)
            await socket.start("badgeCount")
            while True:
                message = await socket.receive()
                payload = message.get("payload") or {}
                assert_sound(payload if message["type"] == "error" else payload.get("errors", []), text)
                if message.get("id") == "1":
                    return True
    return False


def start(protocol, payload):
    return {"type": "subscribe" if protocol == PROTOCOLS[0] else "start", "id": "fuzz", "payload": payload}


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_field_by_every_caller(hub, seed):
    callers, known = await world(hub)
    fuzzer, tried, succeeded = Fuzzer(seed, known), set(), set()
    for caller, name, request in fuzzer.operations(callers):
        if request["query"].startswith("subscription") or fuzzer.random() < 0.1:
            protocol = fuzzer.choice(PROTOCOLS)
            await over_socket(caller, protocol, json.dumps(start(protocol, request)))
        else:
            tried.add(name)
            if "errors" not in await posted(caller, json.dumps(request)):
                succeeded.add(name)
    assert len(succeeded) > len(tried) / 2, f"Too little got past the checks: {tried - succeeded}"


@pytest.mark.parametrize("seed", SEEDS)
async def test_misshapen_requests_and_messages(hub, seed):
    callers, known = await world(hub)
    fuzzer, survived = Fuzzer(seed, known), set()
    reads = [step for step in fuzzer.operations(callers) if not step[2]["query"].startswith("mutation")]
    for caller, _, request in reads[:40]:
        await posted(caller, fuzzer.misshapen(request | {"operationName": None}))
        protocol = fuzzer.choice(PROTOCOLS)
        message = start(protocol, request)
        message["type"] = fuzzer.choice([message["type"], "complete", "stop", "ping", "connection_init"])
        survived.add(await over_socket(caller, protocol, fuzzer.misshapen(message)))
    assert survived == {True, False}


@pytest.mark.parametrize("seed", SEEDS)
async def test_plain_http(hub, seed):
    callers, known = await world(hub)
    fuzzer, statuses = Fuzzer(seed, known), set()
    for _ in range(150):
        slug, form = fuzzer.scalar("String", "workspace", fuzzer.random() < 0.5), fuzzer.choice(["csv", "x"])
        trail = f"workspaces/{quote(slug, safe='', errors='surrogatepass')}/audit.{form}"
        given = {
            "first": fuzzer.choice(NUMBERS + TEXTS),
            "after": fuzzer.scalar("String", "after", fuzzer.random() < 0.7),
            "since": fuzzer.choice(TEXTS),
            "wait": fuzzer.choice(NUMBERS + TEXTS),
        }
        query = urlencode(fuzzer.sample(list(given.items()), fuzzer.randrange(3)), errors="surrogatepass")
        address = f"/v1/{fuzzer.choice(['action-items', 'action-items/count', trail])}?{query}"
        response = await fuzzer.choice(callers).http.get(address)
        assert response.status_code < 500, address
        statuses.add(response.status_code)
    assert statuses >= {200, 400, 404}
