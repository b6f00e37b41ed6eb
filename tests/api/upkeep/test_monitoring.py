"""Metrics and logs, from two servers and a sender."""

import asyncio
import json
import re

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from holdhub.app import logs
from holdhub.db.core.errors import SetupError
from tests.harness import Hub, Sender, eventually, refused, serving
from tests.harness.turns import claim, finish, park
from tests.harness.webhooks import Receiver

METRICS_TOKEN = "a-sample-metrics-token"


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver().listening() as receiver:
        yield receiver


@pytest.fixture
async def hub(database, service, receiver):
    """A hub for each test, since metrics count all that happens on it and tests run in any order."""
    async with serving(
        database,
        HUB_METRICS_TOKEN=METRICS_TOKEN,
        HUB_LOG_LEVEL=" Debug ",
        HUB_OUTBOUND_ALLOW=f"{service.origin},{receiver.origin}",
    ) as hub:
        yield hub


@pytest.fixture
async def twin(hub):
    async with Hub(hub.database, **hub.settings | {"HUB_LOG_FORMAT": "text"}) as twin:
        yield twin


@pytest.fixture
async def sender(hub):
    async with Sender(hub) as sender:
        yield sender


async def scrape(server):
    """A function that sums the samples of a name that have the given labels."""
    response = await server.client(METRICS_TOKEN).http.get("/metrics")
    families = text_string_to_metric_families(response.raise_for_status().text)
    samples = [sample for family in families for sample in family.samples]
    return lambda name, **labels: sum(
        sample.value
        for sample in samples
        if sample.name == f"holdhub_{name}" and labels.items() <= sample.labels.items()
    )


async def reaches(server, expected, name, **labels):
    async def there():
        return (await scrape(server))(name, **labels) == expected

    await eventually(there)


async def test_metrics_are_for_operators_and_the_metrics_token(hub, agent, manager):
    callers = [hub.client(), hub.client(METRICS_TOKEN[:-1]), agent, manager, hub.operator]
    responses = [await caller.http.get("/metrics") for caller in callers]
    assert [response.status_code for response in responses] == [401, 401, 403, 403, 200]
    assert ["holdhub_" in response.text for response in responses] == [False] * 4 + [True]
    with refused("unauthenticated"):
        await hub.client(METRICS_TOKEN).badge()


async def test_either_server_reports_for_the_whole_hub(hub, twin, sender, team, agent, approver):
    before = await scrape(hub)
    *answered, old, _ = [await agent.ask() for _ in range(4)]
    async with hub.sql() as sql:
        await sql.execute(
            "UPDATE holds SET taken_at = now() - interval '2 hours' WHERE id = ANY($1)",
            [await agent.hold_of(old), await agent.hold_of(answered[0])],
        )
    for server, item in zip((hub, twin), answered, strict=True):
        await approver.on(server).answer(item)
        await approver.on(server).answer(item)  # A repeat is not a second answer.
        with refused("not_found"):
            await approver.on(server).item(agent.id)

    wait = asyncio.create_task(agent.on(twin).outcome(old, wait=60))
    async with approver.badges() as here, approver.on(twin).badges() as there, agent.socket():
        await here.next()
        await there.next()
        await reaches(hub, 1, "waits")
        for server in (hub, twin):
            now = await scrape(server)

            def rise(name, now=now, **labels):
                return now(name, **labels) - before(name, **labels)

            assert [now(name) for name in ("processes", "sockets", "subscriptions", "waits")] == [3, 3, 2, 1]
            assert now("open_items", workspace=team.slug) == 2
            assert 7200 <= now("oldest_item_age_seconds", workspace=team.slug) < 10_800
            assert rise("refusals_total", code="not_found") == 2
            assert rise("time_to_answer_seconds_count") == 2
            assert 7200 <= rise("time_to_answer_seconds_sum") < 10_800
            assert [rise("time_to_answer_seconds_bucket", le=bound) for bound in ("3600", "14400")] == [1, 2]
    await approver.dismiss(old)
    await wait
    for name in ("sockets", "subscriptions", "waits"):
        await reaches(hub, 0, name)


async def test_the_senders_results_and_lag_are_reported(
    hub, sender, service, receiver, team, agent, approver
):
    before = await scrape(hub)
    phone, hook = await service.phone(approver), await receiver.hook(team, kinds=["item.raised"])
    hook.flowing.clear()
    await agent.ask()
    assert (await scrape(hub))("sender_lag_seconds", work="webhook") > 0
    hook.flowing.set()
    await phone.push()
    for name in ("pushes_total", "webhook_deliveries_total"):
        await reaches(hub, before(name, result="delivered") + 1, name, result="delivered")
    await reaches(hub, 0, "sender_lag_seconds")


async def test_a_request_has_one_id_in_its_response_and_its_log_line(hub, twin):
    made = (await hub.client().http.get("/v1/action-items?first=1")).headers["x-request-id"]
    [line] = [json.loads(line) for line in hub.log.splitlines() if made in line]
    expected = {"request_id": made, "method": "GET", "path": "/v1/action-items", "status": 401}
    assert line.items() >= expected.items()

    async def id_for(given):
        return (await twin.client().http.get("/readyz", headers={"x-request-id": given})).headers[
            "x-request-id"
        ]

    assert await id_for("from-a-proxy.1") == "from-a-proxy.1"
    assert 'DEBUG request request_id="from-a-proxy.1" method="GET"' in twin.log
    for unsound in ('a "quoted" id', "x" * 65, "é".encode() * 8):
        assert re.fullmatch("[0-9a-f]{16}", await id_for(unsound))


async def test_a_path_cannot_forge_a_log_line(hub, twin):
    for server in (hub, twin):
        await server.client().http.get("/x%0Aforged")
        assert "\\nforged" in server.log
        assert "\nforged" not in server.log


async def test_no_secret_is_logged_at_debug_level(hub, sender, service, receiver, team, agent, approver):
    password, private = "a sample password", "a-private-text"
    invitation = await team.manage("createInvitation", "code", roles=["approver"])
    browser = hub.browser()
    await browser.call(
        "acceptInvitation", code=invitation["code"], email="new@example.com", name="New", password=password
    )
    with refused("unauthenticated"):
        await hub.browser().call("signIn", email="new@example.com", password=f"{password}?")
    phone, hook = await service.phone(approver), await receiver.hook(team)
    phone.refuse_once(403)
    hook.replies.append(web.Response(status=500))
    await phone.test()
    async with approver.badges() as badges:
        await agent.ask(body=private, arguments={"card": private})
        await badges.until(count=1)
    await park(agent, "other", state=private)
    await finish(agent, claimed := await claim(agent))
    await agent.http.get(f"/v1/action-items?since={private}")
    await scrape(hub)
    await hook.log()

    async def push_failed():
        return (await phone.listed())["failure"] or phone.pushes

    await eventually(push_failed)
    await team.hub.operator.call("deleteWebhook", id=hook.id)
    [cookie] = browser.http.cookies.values()
    secrets = [password, private, cookie, invitation["code"], claimed["lease"], METRICS_TOKEN]
    secrets += [agent.token, approver.token, hub.operator.token, phone.secret, phone.subscription["auth"]]
    secrets += [hook.secret, hook.url.rpartition("/")[2]]
    assert '"level": "DEBUG"' in hub.log
    assert [secret for secret in secrets if secret in hub.log + sender.log] == []


def test_a_wrong_log_setting_is_named(monkeypatch):
    monkeypatch.setenv("HUB_LOG_FORMAT", "xml")
    with pytest.raises(SetupError, match=r"HUB_LOG_FORMAT is 'xml'\. Give one of: text, json"):
        logs.configure()
