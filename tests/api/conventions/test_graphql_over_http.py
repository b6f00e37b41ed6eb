"""Media types and statuses, and what real client libraries make of them."""

import json
from uuid import uuid4

import pytest

from tests.api.conventions.programs import printed_by

JSON, NEWER = "application/json", "application/graphql-response+json"
RAISE = 'mutation { raiseActionItem(input: {title: "May I?"}) { id } }'


async def post(caller, accept, query, **headers):
    body = {"query": query} if isinstance(query, str) else query
    request = caller.http.build_request("POST", "/graphql", json=body, headers=headers)
    del request.headers["accept"]
    if accept is not None:
        request.headers["accept"] = accept
    return await caller.http.send(request)


def media_type(response):
    return response.headers["content-type"].partition(";")[0]


def error_of(response):
    return response.json()["errors"][0]


@pytest.fixture
async def capped_agent(hub, agent):
    await hub.operator.call("setAgentCap", agentId=agent.id, cap=1)
    await agent.ask()
    return agent


async def test_every_must_and_should_of_the_audit_passes(hub):
    audits = await printed_by("audit.mjs", f"{hub.url}/graphql")

    assert {audit["name"].split()[0] for audit in audits} == {"MUST", "SHOULD", "MAY"}
    # Released clients may send anything as `extensions`.
    assert {audit["name"] for audit in audits if audit["status"] != "ok"} == {
        f"MAY use 400 status code on {kind} {{extensions}} parameter"
        for kind in ("string", "number", "boolean", "array")
    }


async def test_the_newer_type_goes_to_whoever_names_it_and_likes_json_no_better(approver):
    expected = {
        None: JSON,
        "": JSON,
        "*/*": JSON,
        "application/*": JSON,
        "text/html": JSON,
        f"{JSON};q=0.5, */*": JSON,
        NEWER: NEWER,
        f"{NEWER.upper()} ; Charset=UTF-8": NEWER,
        f"{JSON}, {NEWER}": NEWER,
        f"{NEWER},{JSON};q=0.9": NEWER,
        f"{NEWER};q=0.9, {JSON}": JSON,
        f"{NEWER}; Q=0.5, */*": JSON,
        f"{NEWER};q=0.5, application/*;q=0.4, */*": NEWER,
        f"{NEWER};q=0.001, {JSON};q=0, */*": NEWER,
        f"{NEWER};q=0": JSON,
        f"{NEWER};q=nan": JSON,
        f"{NEWER};q=2, {JSON}": JSON,
        f"{NEWER}-seq": JSON,
        f'{JSON};note="a, {NEWER}, b"': JSON,
        f'{NEWER};note="\\";q=0;"': NEWER,
    }
    replies = {accept: await post(approver, accept, "{ badgeCount }") for accept in expected}

    assert {accept: media_type(reply) for accept, reply in replies.items()} == expected
    assert {(reply.status_code, reply.text) for reply in replies.values()} == {
        (200, '{"data":{"badgeCount":0}}')
    }
    assert all("Accept" in reply.headers["vary"].split(", ") for reply in replies.values())


@pytest.mark.parametrize(
    ("request_body", "code", "as_json", "as_newer"),
    [
        ("{ absent }", "invalid_input", 200, 400),
        ("query($id: ID!) { actionItem(id: $id) { id } }", "invalid_input", 200, 400),
        ("subscription { badgeChanged { count } }", "invalid_input", 200, 400),
        ("{ " + "badgeCount " * 1001 + "}", "too_large", 200, 400),
        ({"query": 7}, "invalid_input", 400, 400),
    ],
    ids=["validation", "variables", "subscription", "limit", "malformed"],
)
async def test_a_request_that_never_ran_changes_only_for_who_takes_no_json(
    approver, request_body, code, as_json, as_newer
):
    for accept in (None, "*/*", JSON, f"{NEWER}, {JSON};q=0.9"):
        reply = await post(approver, accept, request_body)
        assert (reply.status_code, media_type(reply), reply.json()["data"]) == (as_json, JSON, None)
        assert error_of(reply)["extensions"]["code"] == code

    strict = await post(approver, NEWER, request_body)
    assert (strict.status_code, media_type(strict)) == (as_newer, NEWER)
    assert strict.json() == {"errors": reply.json()["errors"]}


async def test_a_refused_field_keeps_its_status_in_the_newer_type(hub, capped_agent):
    unknown = await post(capped_agent, NEWER, f'{{ actionItem(id: "{uuid4()}") {{ id }} }}')
    assert (unknown.status_code, unknown.json()["data"]) == (200, None)

    capped = await post(capped_agent, NEWER, RAISE)
    assert (capped.status_code, media_type(capped)) == (429, NEWER)
    assert "retry-after" not in capped.headers

    for stranger in (hub.client(), hub.client("wrong")):
        reply = await post(stranger, NEWER, "{ badgeCount }")
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


async def test_the_newer_type_opens_no_way_for_a_foreign_page(hub, agent):
    sign_in = 'mutation { signIn(email: "a@example.com", password: "a sample password") { id } }'
    foreign = await post(hub.client(), NEWER, sign_in, origin="https://elsewhere.example")
    assert (foreign.status_code, error_of(foreign)["extensions"]["code"]) == (403, "forbidden")

    for content_type in ("text/plain", "application/x-www-form-urlencoded", NEWER):
        assert (await post(agent, NEWER, RAISE, **{"content-type": content_type})).status_code == 400

    gets = [
        await agent.http.get("/graphql", params={"query": RAISE}, headers={"accept": a})
        for a in (JSON, NEWER)
    ]
    assert [(get.status_code, get.headers.get("allow")) for get in gets] == [(400, None), (405, "POST")]
    assert await agent.raised() == []


async def test_libraries_give_their_applications_what_they_give_with_json(hub, capped_agent):
    token = capped_agent.token
    cases = {
        "success": {"query": "{ badgeCount }", "token": token},
        "refused field": {"query": '{ actionItem(id: "none") { id } }', "token": token},
        "bad query": {"query": "{ absent }", "token": token},
        "cap": {"query": RAISE, "token": token},
        "wrong token": {"query": "{ badgeCount }", "token": "wrong"},
    }
    outcomes = await printed_by("libraries.mjs", f"{hub.url}/graphql", json.dumps(cases))

    assert outcomes.keys() == {"apollo", "urql", "graphql-request"}
    for library, seen in outcomes.items():
        assert [seen[case]["mediaType"] for case in cases] == [NEWER, NEWER, JSON, JSON, JSON], library
        assert [seen[case]["given"] for case in cases] == [seen[case]["withJson"] for case in cases], library
        assert seen["success"]["given"]["data"] == {"badgeCount": 0}
        assert seen["refused field"]["given"]["codes"] == ["not_found"]
        assert [seen[case]["given"]["status"] for case in ("cap", "wrong token")] == [429, 401]


async def test_apollos_persisted_query_link_falls_back_and_stays_there(hub, agent):
    modes = await printed_by("persisted_queries.mjs", f"{hub.url}/graphql", agent.token)

    then = ["POST text 200"] * 2
    assert modes["post"] == {"data": [{"badgeCount": 0}] * 2, "requests": ["POST hash 200", *then]}
    assert modes["get"] == {"data": [{"badgeCount": 0}] * 2, "requests": ["GET hash 200", *then]}
    assert modes["write"]["requests"] == ["POST hash 200", *then]
    assert len(await agent.raised()) == 2


async def test_a_hash_beside_the_text_is_ignored(approver):
    extensions = {"persistedQuery": {"version": 1, "sha256Hash": "0" * 64}}
    posted = await post(approver, JSON, {"query": "{ badgeCount }", "extensions": extensions})
    params = {"query": "{ badgeCount }", "extensions": json.dumps(extensions)}
    fetched = await approver.http.get("/graphql", params=params)
    assert posted.json() == fetched.json() == {"data": {"badgeCount": 0}}


async def test_a_batch_is_refused_and_none_of_it_runs(agent):
    reply = await post(agent, JSON, [{"query": RAISE}, {"query": RAISE}])

    assert reply.status_code == 400
    assert "Batching is not supported" in error_of(reply)["message"]
    assert await agent.raised() == []


async def test_a_client_of_server_sent_events_is_sent_to_the_websocket(agent):
    for query in (RAISE, "subscription { badgeChanged { count } }"):
        reply = await post(agent, "text/event-stream", query)
        assert reply.status_code == 406
        assert "websocket" in error_of(reply)["message"]
    assert await agent.raised() == []
