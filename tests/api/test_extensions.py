"""Strawberry's schema extensions run on every transport, and the hub's limits and error codes still apply."""

import pytest

from tests.harness import PROTOCOLS, eventually, refused, serving

# Python imports this at the server's start, which has the effect of naming the extensions in schema/api.py.
SITECUSTOMIZE = """
import asyncio

from graphql import NoSchemaIntrospectionCustomRule
from strawberry.extensions import AddValidationRules, SchemaExtension

from holdhub.db.core.errors import Forbidden
from holdhub.schema import api


async def fail_when_cancelled(name):
    print(name, "is waiting", flush=True)
    try:
        await asyncio.Future()
    except asyncio.CancelledError:
        raise Forbidden("No.") from None


class Tracer(SchemaExtension):
    def on_operation(self):
        self.seen = ["operation"]
        yield

    def on_parse(self):
        self.seen.append("parse")
        yield

    def on_validate(self):
        self.seen.append("validate")
        yield

    def on_execute(self):
        if self.execution_context.operation_name == "Broken":
            raise RuntimeError("A secret")
        self.seen.append("execute")
        yield

    def resolve(self, next_, root, info, **arguments):
        self.seen.append(info.field_name)
        if info.path.key.startswith("failsLate"):
            return fail_when_cancelled(info.path.key)
        return next_(root, info, **arguments)

    def get_results(self):
        seen, self.seen = self.seen, []
        return {"seen": seen}


api.SCHEMA = api.build(Tracer, lambda: AddValidationRules([NoSchemaIntrospectionCustomRule]))
"""
STEPS = ["operation", "parse", "validate", "execute"]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    return {"PYTHONPATH": folder}


@pytest.fixture(scope="module")
async def hub(postgres, settings):
    async with serving(await postgres.create_database(), **settings) as hub:
        yield hub


async def test_they_run_over_http(approver):
    for _ in range(2):  # The second time, the document comes from the cache.
        assert (await approver.post("{ badgeCount }")).json() == {
            "data": {"badgeCount": 0},
            "extensions": {"seen": [*STEPS, "badgeCount"]},
        }


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_they_run_for_a_query_over_a_websocket(approver, protocol):
    async with approver.socket(protocol) as socket:
        await socket.start("badgeCount")
        assert (await socket.receive())["payload"] == {
            "data": {"badgeCount": 0},
            "extensions": {"seen": [*STEPS, "badgeCount"]},
        }


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_they_run_for_each_event_of_each_subscriber(agent, approver, protocol):
    async with approver.socket(protocol) as first, approver.socket(protocol) as second:
        for socket in (first, second):
            await socket.start("badgeChanged", "count")
            payload = (await socket.receive())["payload"]
            assert payload["extensions"] == {"seen": [*STEPS, "badgeChanged", "count"]}
        await agent.ask()
        for socket in (first, second):
            assert (await socket.receive())["payload"] == {
                "data": {"badgeChanged": {"count": 1}},
                "extensions": {"seen": ["badgeChanged", "count"]},
            }


async def test_one_can_add_a_validation_rule(approver):
    with refused("invalid_input", "introspection"):
        await approver.graphql("{ __schema { queryType { name } } }")


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_refusals_keep_their_codes(approver, protocol):
    with refused("too_large"):
        await approver.graphql("{ a " * 13 + "}" * 13)
    with refused("forbidden"):
        await approver.ask()
    async with approver.socket(protocol) as socket:
        await socket.start("badgeChanged", "count", looking="yes")
        with refused("invalid_input", "looking"):
            await socket.next()


async def test_a_bug_in_one_is_logged_and_not_sent(database, settings):
    with pytest.raises(AssertionError, match=r"(?s)logged a bug.*A secret"):
        async with serving(database, **settings) as hub:
            reply = (await hub.operator.post("query Broken { badgeCount }")).json()

    [error] = reply["errors"]
    assert error["extensions"]["code"] == "internal"
    assert "secret" not in error["message"]


@pytest.mark.parametrize("number", range(len(PROTOCOLS)))
async def test_a_subscription_ends_even_if_a_field_fails_just_as_it_is_stopped(hub, agent, number):
    """The extension makes certain what is otherwise a rare race."""
    alias = f"failsLate{number}"

    async def is_waiting():
        return f"{alias} is waiting" in hub.log

    async def none_is_left():
        return "\nholdhub_subscriptions 0" in (await hub.operator.http.get("/metrics")).text

    async with agent.subscribe(
        "itemChanged", f"{alias}: body", PROTOCOLS[number], id=await agent.ask()
    ) as socket:
        await eventually(is_waiting)
        await socket.send(type=("complete", "stop")[number], id="1")
        await eventually(none_is_left)
