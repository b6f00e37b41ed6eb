"""`requires_approval`, and arguments as programs have them."""

import asyncio
import enum
import inspect
import sys
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple
from uuid import UUID

import pytest
from pydantic import BaseModel, Field, HttpUrl, SecretStr

from holdhub_client import BadArguments, Denied, Hub, requires_approval
from holdhub_client.gates import Gate
from tests.client.faulty_proxy import faulty_proxy, times_raised
from tests.harness import ROOT

pytestmark = pytest.mark.usefixtures("environ")


class Speed(enum.Enum):
    FAST = "fast"


class Point(NamedTuple):
    x: int
    y: int


@dataclass
class Order:
    id: int
    placed: date


class Customer(BaseModel):
    site: HttpUrl
    password: SecretStr
    admin: bool = Field(exclude=True)


def start(function, *args, **kwargs):
    if inspect.iscoroutinefunction(function):
        return asyncio.ensure_future(function(*args, **kwargs))
    return asyncio.ensure_future(asyncio.to_thread(function, *args, **kwargs))


async def approved(approver, call):
    """What the person was shown, and what the call returned."""
    [item] = await approver.next_items()
    seen = await approver.item(item, "title tool arguments")
    await approver.answer(item)
    return seen, await call


@pytest.mark.parametrize("manner", ["sync", "async"])
async def test_only_an_approved_call_runs_and_its_result_is_reported(approver, manner):
    ran = []

    def divide(by):
        ran.append(by)
        return 6 / by

    async def divide_later(by):
        return divide(by)

    gated = requires_approval(divide if manner == "sync" else divide_later)

    async def answered(by, decision):
        call = start(gated, by)
        [item] = await approver.next_items()
        assert by not in ran
        await approver.answer(item, decision)
        [outcome] = await asyncio.gather(call, return_exceptions=True)
        return outcome, (await approver.item(item, "result { succeeded text }"))["result"]

    assert await answered(2, "APPROVE") == (3, {"succeeded": True, "text": None})
    error, result = await answered(0, "APPROVE")
    assert (type(error), result["text"]) == (ZeroDivisionError, "It raised ZeroDivisionError.")
    error, result = await answered(1, "DENY")
    assert (type(error), result, ran) == (Denied, None, [2, 0])


async def test_arguments_are_shown_as_json_and_run_as_they_were(approver):
    @requires_approval("Pay {amount:.2f} for {order.id} on {order.placed:%d %b}, {speed}?")
    def pay(order, amount, *rest, speed=Speed.FAST, **more):
        return order, amount

    order, amount = Order(7, date(2024, 5, 1)), Decimal("49.1")
    customer = Customer(site="https://example.com/", password="hunter2", admin=True)
    rest = (Path("a/b"), UUID(int=0), {3, 1}, Point(1, 2), 2**70, datetime(2024, 5, 1, tzinfo=UTC))
    seen, result = await approved(approver, start(pay, order, amount, *rest, by=customer, map={1: b"\0"}))
    assert result == (order, amount)
    assert seen["title"] == "Pay 49.10 for 7 on 01 May, fast?"
    assert seen["arguments"] == {
        "order": {"id": 7, "placed": "2024-05-01"},
        "amount": "49.1",
        "rest": ["a/b", str(UUID(int=0)), [1, 3], {"x": 1, "y": 2}, 2**70, "2024-05-01T00:00:00+00:00"],
        "speed": "fast",
        "more": {
            "by": {"site": "https://example.com/", "password": "(hidden)", "admin": True},
            "map": {"1": r"b'\x00'"},
        },
    }


@pytest.mark.parametrize("value", [object(), float("nan"), {1: "a", "1": "b"}, iter([])])
async def test_an_argument_with_no_exact_form_raises_no_item(agent, value):
    with pytest.raises(BadArguments, match="thing"):
        await start(requires_approval(timeout=0)(lambda thing: None), value)
    assert await agent.raised() == []


async def test_hidden_arguments_are_never_sent(hub, agent, approver):
    async with faulty_proxy(hub) as proxy:

        @requires_approval("Use {password} {pin} {more}?", hide=["password", "otp"], hub=Hub(proxy.url))
        def sign_in(password, pin, **more):
            raise ValueError(password, pin.get_secret_value(), more["otp"])

        with pytest.raises(ValueError, match=r"hunter2.*hunter3.*hunter4"):
            await approved(approver, start(sign_in, "hunter2", SecretStr("hunter3"), otp="hunter4"))
    assert proxy.count("reportResult") == 1
    assert "hunter" not in "".join(proxy.requests)


async def test_methods_leave_their_object_out(approver):
    class Till:
        @requires_approval
        async def pay(self, cents):
            return cents

        @classmethod
        @requires_approval
        def open(cls, cents):
            return cents

        @staticmethod
        @requires_approval
        def count(cents):
            return cents

    for method in (Till().pay, Till.open, Till().count):
        seen, result = await approved(approver, start(method, 5))
        assert (seen["tool"], seen["arguments"], result) == (method.__name__, {"cents": 5}, 5)


async def test_an_argument_changed_during_the_wait_does_not_run(approver):
    flags, ran = [1], []
    call = start(requires_approval(lambda flags: ran.append(flags)), flags)
    await approver.next_items()
    flags[0] = True
    with pytest.raises(BadArguments, match="changed"):
        await approved(approver, call)
    assert not ran


async def test_a_long_value_of_many_lines_fits_the_title(approver):
    script = "echo one\n" * 200
    seen, _ = await approved(approver, start(requires_approval("Run {script}?")(lambda script: 0), script))
    assert seen["title"].startswith("Run echo one echo one")
    assert seen["arguments"] == {"script": script}


def test_a_gate_titles_a_call_whose_arguments_are_missing_or_mistyped():
    gate = Gate("Pay {cents:d} to {who} with {card}?", hide="card")
    request = gate.request("pay", {"cents": "5", "card": "4242"}, session="s", call=1)
    assert request.fields["title"] == "Pay {cents} to {who} with (hidden)?"


@pytest.mark.parametrize(
    ("decorator", "function", "saying"),
    [
        (requires_approval(hide=["pasword"]), lambda password: 0, "pasword"),
        (requires_approval("Pay {cent}?"), lambda cents: 0, "cent"),
        (requires_approval(key="pay-{card}", hide="card"), lambda card: 0, "hidden"),
        (requires_approval, lambda: (yield), "generator"),
        (requires_approval, classmethod(lambda cls: 0), "below @classmethod"),
        (requires_approval, staticmethod(lambda: 0), "below @staticmethod"),
    ],
)
def test_a_mistake_is_refused_at_the_definition(decorator, function, saying):
    with pytest.raises(TypeError, match=saying):
        decorator(function)


async def test_the_example_is_killed_and_resumed_and_refunds_once(agent, approver):
    def example():
        return asyncio.create_subprocess_exec(sys.executable, ROOT / "examples/refund.py", stdout=PIPE)

    killed = await example()
    try:
        [item] = await approver.next_items()
    finally:
        killed.kill()
    assert (await killed.communicate())[0] == b""
    twins = [await example(), await example()]
    await approver.answer(item)
    outputs = [(await twin.communicate())[0].decode().strip() for twin in twins]
    assert sorted(outputs) == ["An earlier run started this refund.", "Refunded 49.00 on order 1042."]
    assert await times_raised(agent) == 1
