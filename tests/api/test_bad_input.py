"""Whatever is sent gets an error code that names the cause, and never a 500."""

import base64
import json

import pytest
from websockets.exceptions import ConnectionClosed

from tests.harness import PROTOCOLS, race, refused
from tests.harness.api import document

RAISE = "mutation ($input: RaiseInput!) { raiseActionItem(input: $input) { id } }"
JSON = {"content-type": "application/json"}
UNSTORABLE = {"nul": "a\x00b", "surrogate": "a\ud800b"}


@pytest.fixture(scope="module")
async def team(hub):
    """Shared, since nothing here ought to change it much."""
    return await hub.team()


def raising(arguments):
    """A request with JSON text in it that no encoder would write."""
    body = json.dumps({"query": RAISE, "variables": {"input": {"title": "T", "arguments": "HERE"}}})
    return body.replace('"HERE"', arguments).encode()


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


def code_of(response):
    assert not response.is_server_error
    [code] = {error["extensions"]["code"] for error in response.json()["errors"]}
    return code


MALFORMED = {
    "empty": b"",
    "not json": b"{",
    "a number": b"1",
    "null": b"null",
    "a batch": b'[{"query": "{ badgeCount }"}]',
    "no query": b"{}",
    "not utf-8": b'{"query": "\xff\xfe"}',
    "query is a number": b'{"query": 1}',
    "variables is a list": b'{"query": "{ badgeCount }", "variables": [1]}',
    "operation name is an object": b'{"query": "{ badgeCount }", "operationName": {"a": 1}}',
    "unknown operation": b'{"query": "query A { badgeCount }", "operationName": "B"}',
    "only a fragment": b'{"query": "fragment F on Query { badgeCount }"}',
    "syntax error": b'{"query": "{ badgeCount"}',
    "surrogate in the query": b'{"query": "{ \\ud800 }"}',
    "unknown field": b'{"query": "{ nothing }"}',
    "fragment cycle": b'{"query": "{ ...F } fragment F on Query { ...F }"}',
    "subscription": b'{"query": "subscription { badgeChanged { count } }"}',
    "missing variable": json.dumps({"query": RAISE}).encode(),
    "wrong variable": json.dumps({"query": RAISE, "variables": {"input": {"title": 1}}}).encode(),
    "the same key twice": raising('{"amount": 1, "amount": 1000}'),
    "the same key twice, nested and escaped": raising('[{"a": 1, "\\u0061": 2}]'),
    "NaN": raising("NaN"),
    "infinity": raising('{"amount": -Infinity}'),
}


@pytest.mark.parametrize("name", MALFORMED)
async def test_a_malformed_request_is_invalid_input(agent, name):
    response = await agent.http.post("/graphql", content=MALFORMED[name], headers=JSON)
    assert code_of(response) == "invalid_input"
    assert await agent.raised() == []


async def test_a_form_is_not_a_request(agent):
    response = await agent.http.post("/graphql", data={"query": "{ badgeCount }"})
    assert code_of(response) == "invalid_input"


OVER_DEEP = {
    "variables": raising("[" * 100_000 + "]" * 100_000),
    "selections": json.dumps({"query": "{ a " * 5000 + "}" * 5000}).encode(),
    "literal": json.dumps({"query": "{ badgeCount(a: " + "[" * 5000 + "]" * 5000 + ") }"}).encode(),
}


@pytest.mark.parametrize("name", OVER_DEEP)
async def test_nesting_that_would_exhaust_the_stack_is_too_large(agent, name):
    assert code_of(await agent.http.post("/graphql", content=OVER_DEEP[name], headers=JSON)) == "too_large"


async def test_a_query_may_be_only_so_deep(approver):
    def query(laps):
        return (
            "{ viewer { workspaces { "
            + "actionItems { nodes { workspace { " * laps
            + "id"
            + "}" * (3 * laps + 3)
        )

    assert await approver.graphql(query(3))
    with refused("too_large"):
        await approver.graphql(query(4))


@pytest.mark.parametrize("declared", [True, False], ids=["with a length", "chunked"])
async def test_a_request_over_10_mb_is_a_413(agent, declared):
    body = raising(json.dumps("x" * 11_000_000))

    async def chunks():
        yield body

    response = await agent.http.post("/graphql", content=body if declared else chunks(), headers=JSON)
    assert (response.status_code, code_of(response)) == (413, "too_large")


@pytest.mark.parametrize(
    ("part", "most", "too_much"),
    [("query", 4000, 4100), ("variables", 65_000, 66_000)],
    ids=["query", "body"],
)
async def test_a_stranger_may_send_only_a_small_request(hub, manager, team, part, most, too_much):
    invitation = await manager.call("createInvitation", "code", workspace=team.slug, roles=["approver"])

    async def status(client, size):
        padding = {"query": "", "variables": "", part: " " * size}
        query = document("invitation", "", ["code"]) + padding["query"]
        return (await client.post(query, **invitation, padding=padding["variables"])).status_code

    assert await status(hub.client(), most) == 200
    assert await status(hub.client(), too_much) == 401
    assert await status(manager, too_much) == 200


@pytest.mark.parametrize(
    ("field", "most", "too_much"),
    [
        ("title", "é" * 500, "é" * 501),
        ("body", "x" * 100_000, "é" * 52_000),
        ("arguments", "é" * (2**20 - 1), "é" * 2**20),
        ("metadata", "x" * 255_000, "x" * 263_000),
        ("arguments", nested(64), nested(65)),
        ("metadata", nested(64), nested(65)),
    ],
    ids=["title", "body", "arguments", "metadata", "deep arguments", "deep metadata"],
)
async def test_a_field_has_a_limit(agent, field, most, too_much):
    assert await agent.item(await agent.ask(**{field: most}), field) == {field: most}
    with refused("too_large", field) as error:
        await agent.ask(**{field: too_much})
    assert (error.value.response.status_code, error.value.extensions["retryable"]) == (200, False)


@pytest.mark.parametrize("field", ["session", "idempotencyKey", "tool"])
async def test_a_name_too_long_for_an_index_is_too_large(agent, field):
    with refused("too_large", field):
        await agent.ask(**{field: "".join(map(str, range(5000)))})


@pytest.mark.parametrize(
    "number", ["7" * 5000, "1e999", "0.1000000000000000000001", "-0"], ids=lambda number: number[:24]
)
async def test_a_number_that_python_would_spoil_comes_back_digit_for_digit(agent, number):
    response = await agent.http.post("/graphql", content=raising(number), headers=JSON)
    item = response.json()["data"]["raiseActionItem"]["id"]

    read = await agent.post(document("actionItem", "arguments argumentsText", ["id"]), id=item)

    as_written = json.loads(read.text, parse_int=str, parse_float=str)
    assert as_written["data"]["actionItem"] == {"arguments": number, "argumentsText": number}


@pytest.mark.parametrize("title", ["", " \n "])
async def test_a_title_cannot_be_blank(agent, title):
    with refused("invalid_input", "title"):
        await agent.ask(title)


@pytest.mark.parametrize("text", UNSTORABLE.values(), ids=list(UNSTORABLE))
async def test_text_that_postgres_cannot_store_is_refused_by_name(team, agent, approver, text):
    item = await agent.ask()
    attempts = [
        *(
            (name, agent.ask(**{name: text}))
            for name in ("title", "body", "tool", "session", "idempotencyKey")
        ),
        ("role", agent.ask(roles=[text])),
        ("option", agent.ask(kind="QUESTION", options=[text, "b"])),
        ("text", approver.answer(item, text=text)),
        ("text", approver.dismiss(item, text=text)),
        ("search", approver.queue(search=text)),
        ("session", approver.queue(session=text)),
        ("name", approver.call("updateProfile", name=text)),
        ("label", approver.call("createToken", label=text)),
        ("name", team.role(text)),
        ("name", team.agent(text)),
        ("name", team.manage("renameWorkspace", name=text)),
    ]
    outcomes = await race(attempt for _, attempt in attempts)

    assert outcomes[0] == []
    for (name, _), refusal in zip(attempts, outcomes[1], strict=True):
        assert refusal.code == "invalid_input", name
        assert name in refusal.message


@pytest.mark.parametrize("text", UNSTORABLE.values(), ids=list(UNSTORABLE))
async def test_such_text_finds_nothing_where_it_is_only_looked_up(hub, text):
    results, refusals = await race(
        [
            hub.operator.call("workspace", slug=text),
            hub.browser().call("signIn", email=f"{text}@example.com", password=text),
            hub.browser().call("signIn", email="unknown@example.com", password=text),
            hub.browser().call("invitation", code=text),
            hub.operator.call("acceptInvitation", code=text),
        ]
    )
    assert not results
    assert {refusal.code for refusal in refusals} <= {"invalid_input", "not_found", "unauthenticated"}


@pytest.mark.parametrize("field", ["arguments", "metadata"])
@pytest.mark.parametrize("value", [{"a": "\ud800"}, {"\udc00": 1}], ids=["value", "key"])
async def test_a_lone_surrogate_inside_json_is_refused_by_name(agent, field, value):
    with refused("invalid_input", field):
        await agent.ask(**{field: value})


@pytest.mark.parametrize(
    "id", ["", "17", "not-an-id", "' OR 1=1 --", "\x00", "\ud800", "9" * 5000], ids=range(7)
)
async def test_a_bad_id_is_refused_wherever_one_is_taken(team, manager, id):
    results, refusals = await race(
        [
            manager.item(id),
            manager.answer(id),
            manager.dismiss(id),
            manager.call("dismissAllFrom", agentId=id),
            manager.call("addTarget", itemId=id, role="admin"),
            manager.call("removeTarget", itemId=id, role="admin"),
            manager.call("rotateAgentToken", agentId=id),
            manager.call("revokeAgent", agentId=id),
            manager.call("revokeToken", id=id),
            manager.call("revokeApproval", itemId=id),
            manager.hold("AGENT", agentId=id),
            manager.release(id),
            manager.call("revokeInvitation", id=id),
            team.manage("grantRole", role="admin", personId=id),
            team.manage("removeMember", personId=id),
        ]
    )
    assert not results
    assert {refusal.code for refusal in refusals} <= {"invalid_input", "not_found"}


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "cursor",
    [
        "nonsense",
        "é",
        "\x00",
        "\ud800",
        *map(encoded, ["1", "[]", "{}", '["a", "b", "c"]', f"[{10**30}, 1, 1]"]),
    ],
    ids=range(9),
)
async def test_a_bad_cursor_is_invalid_input(team, manager, cursor):
    with refused("invalid_input"):
        await manager.call("actionItems", "nodes { id }", after=cursor)
    for field in ("members", "agents", "unattendedItems"):
        page = f"{field}(after: $a) {{ nodes {{ id }} }}"
        query = f'query ($a: String) {{ workspace(slug: "{team.slug}") {{ {page} }} }}'
        with refused("invalid_input"):
            await manager.graphql(query, a=cursor)


@pytest.mark.parametrize(("first", "code"), [(-1, "invalid_input"), (201, "too_large")])
async def test_a_page_size_has_bounds(approver, first, code):
    with refused(code, "first"):
        await approver.call("actionItems", "nodes { id }", first=first)


@pytest.mark.parametrize("header", [b"Bearer", b"Basic YTpi", b"Bearer \xff\xfe", b"Bearer " + b"x" * 5000])
async def test_a_strange_authorization_header_is_unauthenticated(hub, header):
    with refused("unauthenticated"):
        await hub.client(authorization=header).badge()


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_nonsense_on_a_socket_is_passed_over_or_closes_it_politely(hub, approver, protocol):
    start = "subscribe" if protocol == PROTOCOLS[0] else "start"
    messages = ["{", "1", "[]", "{}", b"\xff", "[" * 100_000, json.dumps({"type": start})]
    payloads = [
        None,
        1,
        {},
        {"query": 1},
        {"query": "{ badgeCount }", "variables": 1},
        {"query": "{ a " * 5000},
    ]
    messages += [json.dumps({"type": start, "id": "bad", "payload": payload}) for payload in payloads]
    logged = len(hub.log)

    for message in messages:
        async with approver.socket(protocol) as socket:
            await socket.connection.send(message)
            try:
                await socket.start("viewer", "id")
                assert await socket.next() == {"id": approver.id}
            except ConnectionClosed:
                assert socket.connection.close_code in (1002, 4400), message[:80]

    assert "Traceback" not in hub.log[logged:]
