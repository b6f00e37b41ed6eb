"""Edits, forms, several approvers and the audit trail, in the client, its fixture and `hold`."""

import asyncio
import csv
import io
import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field, SecretStr

from holdhub_client import AsyncHub, BadArguments, Conflict, InvalidInput, Request, requires_approval
from holdhub_client.arguments import HIDDEN, revived, shown
from holdhub_client.gates import edit_note
from holdhub_client.stand_in import StandIn
from tests.client import test_hold, test_hook
from tests.client.test_hold import ended, sign_in
from tests.harness import refused

pytestmark = pytest.mark.usefixtures("environ")
hold = test_hold.hold

FORM = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
PARIS = ZoneInfo("Europe/Paris")


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclass(frozen=True)
class Line:
    sku: str
    price: Decimal


class Point(NamedTuple):
    x: int
    y: int


class Account(BaseModel):
    limit: int = Field(le=100)
    password: SecretStr = SecretStr("sample")


@pytest.mark.parametrize(
    ("old", "edit", "new"),
    [
        (Decimal("9.50"), "4.10", Decimal("4.10")),
        (Decimal(1), 2, Decimal(2)),
        (1.5, 2, 2.0),
        (1, 2.0, 2),
        (1, 2.5, 2.5),
        (True, False, False),
        (None, {"a": 1}, {"a": 1}),
        ("x", None, None),
        (Speed.SLOW, "fast", Speed.FAST),
        (date(2030, 1, 1), "2030-02-03", date(2030, 2, 3)),
        (datetime(2030, 1, 1, tzinfo=PARIS), "2030-07-01T00:00:00+02:00", datetime(2030, 7, 1, tzinfo=PARIS)),
        (timedelta(1), "2 days, 1:02:03", timedelta(2, 3723)),
        (Path("a"), "b/c", Path("b/c")),
        (Path("a"), "b//c", Path("b/c")),
        (b"a", "b'c'", b"c"),
        ({1}, [2, 1], {1, 2}),
        ((Decimal(1),), ["2", "1", "3"], (Decimal(2), Decimal(1), Decimal(3))),
        ({1: "a"}, {"1": "b", "2": "c"}, {1: "b", 2: "c"}),
        (Point(1, 2), {"x": 1, "y": 3}, Point(1, 3)),
        ([Line("a", Decimal(1))], [{"sku": "a", "price": "2"}], [Line("a", Decimal(2))]),
        (Account(limit=1), {"limit": 2, "password": HIDDEN}, Account(limit=2)),
    ],
)
def test_an_edited_value_regains_its_type(old, edit, new):
    assert repr(revived({"value": old}, {"value": edit})) == repr({"value": new})


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (Decimal(1), "lots"),
        (1.5, Decimal("0.12345678901234567890123")),
        (1.5, 2**53 + 1),
        (1, True),
        (False, "false"),
        ("x", ["x"]),
        (Speed.SLOW, "warp"),
        (b"a", "5"),
        ({1}, [2, 2]),
        (Point(1, 2), {"x": 5}),
        (Line("a", Decimal(1)), {"sku": "a", "price": "1", "more": 1}),
        (Account(limit=1), {"limit": 101, "password": HIDDEN}),
        (Account(limit=1), {"limit": 1, "password": "other"}),
        (Account(limit=1), None),
        ([Account(limit=1)], [{"limit": 1, "password": HIDDEN}] * 2),
    ],
)
def test_an_edit_that_cannot_run_exactly_is_refused(old, edit):
    with pytest.raises(BadArguments, match="value"):
        revived({"value": old}, {"value": edit})


@pytest.mark.parametrize("name", ["api_key", "apiKey", "API-KEY"])
def test_a_hidden_value_is_restored_and_cannot_be_edited(name):
    original = {name: object(), "count": 1}
    assert shown(original, "Api_Key") == {name: HIDDEN, "count": 1}
    assert revived(original, {name: HIDDEN, "count": 2}, "Api_Key") == original | {"count": 2}
    for edit in ({name: "mine", "count": 1}, {"count": 1}):
        with pytest.raises(BadArguments, match="hidden"):
            revived(original, edit, "Api_Key")


async def test_only_the_call_that_was_shown_redeems_its_edit_with_every_digit(approver):
    hub, digits = AsyncHub(), "0.12345678901234567890123"
    item = await hub.submit(Request.approval("Pay?", arguments={"rate": 1, "to": "a"}, editable=True))
    await approver.answer(item.id, argumentsText=f'{{"rate": {digits}, "to": "a"}}', text="Less")
    item = await hub.wait(item.id)
    with pytest.raises(Conflict, match="shown"):
        await hub.redeem(item, tool=None, arguments={"rate": 1, "to": "b"})
    grant = await hub.redeem(item, tool=None, arguments={"to": "a", "rate": 1})
    assert (grant.edited, grant.arguments) == (True, {"rate": Decimal(digits), "to": "a"})
    assert edit_note(grant).endswith(f"rate changed from 1 to {digits}. They said: Less")


async def edited_call(approver, edit, *, mistake=None, **terms):
    @requires_approval("Pay with {api_key}?", editable=True, hide=["API-Key", "token"], **terms)
    async def pay(lines, api_key, *, amount=Decimal(9), **more):
        return lines, api_key, amount, more

    lines = [Line("a", Decimal(1))]
    call = asyncio.ensure_future(pay(lines, "sample-key", Token="sample-token", note="a"))
    [item] = await approver.next_items()
    seen = await approver.item(item, "title arguments")
    assert "sample" not in str(seen)
    if mistake:
        with refused("invalid_input"):
            await approver.answer(item, arguments=mistake(seen["arguments"]))
    await approver.answer(item, arguments=edit(seen["arguments"]))
    got_lines, *rest = await call
    assert got_lines is lines
    return rest


async def test_the_decorator_runs_the_edit(approver):
    edit = {"amount": "4.50", "more": {"Token": HIDDEN, "note": "b"}}
    ran = await edited_call(approver, lambda old: old | edit)
    assert ran == ["sample-key", Decimal("4.50"), {"Token": "sample-token", "note": "b"}]


OTHER_PARAMETERS = [
    lambda old: {name: value for name, value in old.items() if name != "amount"},
    lambda old: old | {"extra": 1},
]


@pytest.mark.parametrize("mistake", OTHER_PARAMETERS)
async def test_an_edit_with_other_parameters_is_refused_while_it_can_be_corrected(approver, mistake):
    _, amount, _ = await edited_call(approver, lambda old: old | {"amount": "1"}, mistake=mistake)
    assert amount == 1


@pytest.mark.parametrize(
    "edit", [*OTHER_PARAMETERS, lambda old: old | {"more": old["more"] | {"amount": 900}}]
)
async def test_the_decorator_refuses_an_edit_that_fits_its_schema_but_not_its_function(approver, edit):
    with pytest.raises(BadArguments, match="adds or removes"):
        await edited_call(approver, edit, schema={"type": "object"})


async def test_the_fixture_edits_fills_forms_and_finds_enough_approvers(hub):
    stand_in = StandIn(hub.url, (await hub.person(operator=True)).token)
    agent = AsyncHub(hub.url, stand_in.token)
    stand_in.add_roles("finance")
    stand_in.add_person("sample-7")
    stand_in.approve()
    stand_in.approve(edit={"cents": 5}, tool="refund")
    stand_in.reply(data={"seats": 3})

    @requires_approval(editable=True, requested_by="sample-{user}", hub=agent, timeout=30)
    async def refund(user, cents):
        return user, cents

    with stand_in.answering():
        assert await refund(7, 900) == (7, 5)
        for nobody in ("sample-nobody", ""):
            with pytest.raises(InvalidInput, match="requestedBy"):
                await agent.approve("Ship?", requested_by=nobody, timeout=30)
        assert (await agent.ask("Seats?", schema=FORM, timeout=30)).data == {"seats": 3}
        grant = await agent.approve("Ship?", approvals_required=3, roles=["finance"], timeout=30)
        assert (grant.edited, edit_note(grant), stand_in.take_problems()) == (False, "", [])


async def test_hold_edits_shows_and_audits(hold, team, agent):
    person = await team.person("approver", "admin")
    item = await agent.ask("Pay?", arguments={"cents": 900}, editable=True)
    await sign_in(hold, person)
    assert "not JSON" in (await hold("approve", item, "-y", "--arguments", "NaN", status=2)).stderr
    change = "cents changed from 900 to 40"
    assert change in (await hold("approve", item, "--arguments", '{"cents": 40}', stdin="y\n")).stderr
    exporting = await hold.start("audit", team.slug, "--format", "CSV")
    shown_item, lines, (sheet, _), missing = await asyncio.gather(
        hold("show", item),
        hold("audit", team.slug),
        exporting.communicate(),
        hold("audit", "no-such-team", status=209),
    )
    assert change in shown_item.stdout
    assert json.loads(lines.stdout.splitlines()[-1])["item"]["id"] == item
    assert json.loads([*csv.DictReader(io.StringIO(sheet.decode()))][-1]["edited_arguments"]) == {"cents": 40}
    assert (missing.stdout, "workspace" in missing.stderr) == ("", True)


async def test_hold_filters_the_audit_trail(hold, team, agent):
    person = await team.person("approver", "admin")
    paid, denied = [await agent.ask(f"Pay {whom}?", tool="pay") for whom in ("Åse & Co", "Bo")]
    await person.answer(paid, "APPROVE")
    await person.answer(denied, "DENY")
    await sign_in(hold, person)

    async def items_in(*filters):
        lines = (await hold("audit", team.slug, *filters)).stdout.splitlines()
        return [json.loads(line)["item"]["id"] for line in lines]

    found = await asyncio.gather(
        items_in("--search", "åse &", "--agent", agent.name.upper()),
        items_in("--outcome", "denied", "--tool", "pay", "--person", f" {person.name}"),
        items_in("--until", "2020-01-31"),
    )
    assert found == [[paid, paid], [denied], []]
    assert "nobody else" in (await hold("audit", team.slug, "--person", "nobody else", status=209)).stderr


async def test_hold_asks_for_a_form_and_fills_it(hold, approver, tmp_path):
    (tmp_path / "form.json").write_text(json.dumps(FORM))
    asking = await hold.start("ask", "Seats?", "--schema", "@form.json")
    await sign_in(hold, approver)
    [item] = await approver.next_items()
    assert "seats" in (await hold("reply", item, "--data", '{"seats": "x"}', status=209)).stderr
    await hold("reply", item, "--data", '{"seats": 3}')
    assert (await ended(asking)).stdout == '{"seats": 3}\n'


async def test_hold_run_escalates_from_an_empty_role_to_two_approvers(hold, team):
    await team.role("night")
    first, second, requester = await team.people(3, "approver")
    terms = [
        "--role",
        "night",
        "--approvals",
        "2",
        "--requested-by",
        requester.id,
        "--escalate",
        "1s:approver",
    ]
    running = await hold.start("run", *terms, "echo", "ran")
    unattended, *_ = await asyncio.gather(
        hold("run", "--role", "night", "--approvals", "2", "--timeout", "0", "true", status=202),
        hold("run", "--requested-by", " ", "true", status=200),
        sign_in(hold, first),
    )
    assert "2 approvals from night at" in unattended.stderr
    assert "Nobody is in night" in unattended.stderr
    [item] = await first.next_items()
    assert "not editable" in (await hold("approve", item, "-y", "--arguments", "{}", status=209)).stderr
    assert "still open (1 of 2" in (await hold("approve", item, "-y")).stdout
    described = (await hold("show", item)).stdout
    assert f"Approvals 1 of 2: {first.name}" in described
    assert f"For       {requester.name}" in described
    await second.answer(item)
    assert (await ended(running)).stdout == "ran\n"


async def test_the_hook_hands_on_an_edit_and_tells_the_model(approver):
    process = await test_hook.hook("--editable")
    [item] = await approver.next_items()
    edit = test_hook.CALL["tool_input"] | {"command": "git status"}
    await approver.answer(item, arguments=edit)
    output, status = await test_hook.decision(process)
    assert (output["permissionDecision"], output["updatedInput"], status) == ("allow", edit, 0)
    assert 'to "git status"' in output["additionalContext"]
