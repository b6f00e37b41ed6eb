"""The queue for clients that have only HTTP, and the health routes."""

import pytest

from tests.harness import timed_out


async def listed(person, **params):
    return (await person.http.get("/v1/action-items", params=params)).raise_for_status().json()


async def test_the_list_and_the_count_match_the_badge(team, agent, approver):
    arguments = {"z": 10**30, "a": "\x00"}
    normal, urgent = await agent.ask(), await agent.ask("Refund?", priority="URGENT", arguments=arguments)
    async with approver.badges() as badges:
        badge = await badges.next()

    page = await listed(approver)

    assert [item["id"] for item in page["items"]] == [urgent, normal]
    assert page["items"][0]["title"] == "Refund?"
    assert list(page["items"][0]["arguments"].items()) == list(arguments.items())
    assert (page["count"], page["revision"], page["next"]) == (2, badge["revision"], None)
    assert (await approver.http.get("/v1/action-items/count")).json() == badge


async def test_paging(agent, approver):
    items = [await agent.ask() for _ in range(3)]
    first = await listed(approver, first=2)
    second = await listed(approver, first=2, after=first["next"])

    assert [item["id"] for item in first["items"] + second["items"]] == items
    assert (first["count"], second["count"], second["next"]) == (3, 3, None)


async def test_a_long_poll_returns_when_the_callers_queue_changes(hub, agent, approver, twin):
    revision = (await listed(approver))["revision"]
    poll = await hub.waiting(listed(approver.on(twin), since=revision, wait=60))

    await agent.ask(roles=["admin"])
    item = await agent.ask()

    assert [found["id"] for found in (await poll)["items"]] == [item]


async def test_a_long_poll_that_is_behind_returns_at_once(agent, approver):
    revision = (await listed(approver))["revision"]
    await agent.ask()
    response = await approver.http.get("/v1/action-items", params={"since": revision, "wait": 60}, timeout=20)
    assert response.json()["count"] == 1


async def test_a_long_poll_that_runs_out_returns_the_same_revision(approver):
    before = await listed(approver)
    assert await timed_out(listed(approver, since=before["revision"], wait=1), 1) == before


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("first", "many", "invalid_input"),
        ("first", "-1", "invalid_input"),
        ("first", "²", "invalid_input"),
        ("first", "201", "too_large"),
        ("after", "nonsense", "invalid_input"),
        ("after", "\x00", "invalid_input"),
        ("wait", "soon", "invalid_input"),
        ("wait", "nan", "invalid_input"),
    ],
)
async def test_a_bad_parameter_is_named(hub, name, value, code):
    response = await hub.operator.http.get("/v1/action-items", params={name: value})

    error = response.json()["error"]
    assert response.is_client_error
    assert (error["code"], error["retryable"]) == (code, False)
    assert {"after": "cursor"}.get(name, name) in error["message"]


@pytest.mark.parametrize("path", ["/v1/action-items", "/v1/action-items/count"])
@pytest.mark.parametrize("token", [None, "wrong"])
async def test_a_credential_is_needed(hub, path, token):
    response = await hub.client(token).http.get(path)
    assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthenticated")


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
async def test_health_needs_no_credential(hub, path):
    assert (await hub.client().http.get(path)).status_code == 200
