"""Forms and edits from real schemas: any valid answer can be entered, and only what is shown is sent."""

import json
from datetime import date, time, timedelta, timezone
from decimal import Decimal

from playwright.async_api import expect
from pydantic import create_model

from tests.browser.axe import assert_accessible
from tests.browser.conftest import PHONE
from tests.browser.form_models import Line, Order, zod_trip
from tests.browser.test_decisions import field
from tests.browser.test_item import answer_to, button, go, pane

TOKYO = timezone(timedelta(hours=9))


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


async def fill(within, texts):
    for label, text in texts.items():
        await within.get_by_role("textbox", name=label, exact=True).fill(text)


async def choose_kind(page, label, kind):
    await field(page, f"Kind of {label}").select_option(label=kind)


async def sent(agent, item, part="dataText"):
    return (await agent.item(item, f"answer {{ {part} }}", wait=20))["answer"][part]


async def test_a_pydantic_form_is_filled_in_on_a_phone(agent, approver, visit):
    item = await agent.ask("Which order?", kind="QUESTION", schema=Order.model_json_schema())
    page = await visit(approver, f"/items/{item}", timezone_id="Asia/Tokyo", **PHONE)
    await button(page, "Send reply").tap()
    await expect(field(page, "Number")).to_be_focused()
    await expect(field(page, "Price")).to_have_accessible_description("Without <b>tax</b> Fill this in.")
    await expect(field(page, "Reference")).to_have_accessible_description("Fill this in, or choose Null.")
    await expect(button(page, "Send reply")).to_be_in_viewport(ratio=1)

    await fill(page, {"Number": "9007199254740993", "Price": "0.1000000000000000055", "Limit": ""})
    await fill(page, {"Spot 1": "9.50", "Spot 2": "b", "Due": "2031-05-24", "Opens": "14:30"})
    await fill(page, {"Lasts": "90 min", "Sent": "2031-05-24 1", "Name": "pack"})
    await expect(field(page, "Opens")).to_have_accessible_description("Sent as 14:30:00+09:00")
    await group(page, "From Currency").get_by_label("EUR").check()
    await group(page, "To Currency").get_by_label("NOK").check()
    for sku in "first", "dropped", "last":
        await button(page, "Add to Lines").tap()
        await page.keyboard.type(sku)
    await button(page, "Remove Lines 2").tap()
    await button(page, "Move Lines 2 up").tap()
    await fill(group(page, "Lines 2"), {"Count": "0"})
    await button(page, "Add to Tags").tap()
    await page.keyboard.type("Aa")
    await fill(page, {"Tags 1": "BB"})  # The two have the same hash in rjsf.
    await expect(field(page, "Tags 1")).to_have_value("BB")
    for name in "__proto__", "2":
        await button(page, "Add to Stock").tap()
        await page.keyboard.type(name)
    await fill(page, {"Stock 1": "1", "Stock 2": "2"})
    await choose_kind(page, "Pay", "Invoice")
    await fill(page, {"Days": "90"})
    await button(page, "Fill in Then").tap()
    await page.keyboard.type("ship ")
    await field(page, "Kind of Reference").focus()
    await expect(group(page, "Then").first).to_contain_text("ends with a space", use_inner_text=True)
    await fill(group(page, "Then").first, {"Name": "ship"})
    await choose_kind(page, "Reference", "Null")
    await choose_kind(page, "Remark", "Empty text")
    await field(page, "rush").check()
    await expect(group(page, "Region").get_by_role("radio")).to_have_accessible_name("eu-west")
    await expect(field(page, "City")).to_have_count(0)
    await button(page, "Fill in Address").tap()
    await expect(field(page, "City")).to_have_value("Oslo")
    await choose_kind(page, "Address", "Not set")

    await page.reload()
    await button(page, "Send reply").tap()
    await expect(field(page, "Sent")).to_be_focused()
    await expect(field(page, "Sent")).to_have_value("2031-05-24 1")
    await page.keyboard.press("End")
    await page.keyboard.type("0:15")
    await page.keyboard.press("Control+Enter")
    count = group(page, "Lines 2").get_by_label("Count", exact=True)
    await expect(count).to_have_accessible_description("Write more than 0.")
    await expect(field(page, "Days")).to_have_accessible_description("Write 60 or less.")
    await assert_accessible(page)
    await count.fill("3")
    await expect(count).to_have_attribute("aria-invalid", "false")
    await expect(pane(page)).to_contain_text("1 field needs correcting.")
    await fill(page, {"Days": "30"})
    await button(page, "Send reply").tap()

    text = await sent(agent, item)
    await expect(page.get_by_role("region", name="The filled form")).to_contain_text("9007199254740993")
    assert '"spot":[9.50,"b"]' in text
    assert '"stock":{"__proto__":1,"2":2}' in text
    assert Order.model_validate_json(text).model_dump(exclude_unset=True, exclude={"sent"}) == {
        "kind": "order",
        "number": 9007199254740993,
        "price": Decimal("0.1000000000000000055"),
        "from_currency": "EUR",
        "to_currency": "NOK",
        "lines": [{"sku": "last", "count": 1}, {"sku": "first", "count": 3}],
        "tags": ["BB"],
        "stock": {"__proto__": 1, "2": 2},
        "spot": (9.5, "b"),
        "pay": {"by": "invoice", "days": 30},
        "step": {"name": "pack", "then": {"name": "ship"}},
        "reference": None,
        "remark": "",
        "due": date(2031, 5, 24),
        "opens": time(14, 30, tzinfo=TOKYO),
        "lasts": timedelta(minutes=90),
        "extras": {"rush"},
        "limit": None,
    }
    assert json.loads(text)["sent"] == "2031-05-24T01:15:00Z"


async def test_a_zod_form_is_filled_in_and_sent_from_the_keyboard(agent, approver, visit):
    item = await agent.ask("Which trip?", kind="QUESTION", schema=zod_trip())
    page = await visit(approver, f"/items/{item}", timezone_id="Asia/Tokyo")
    await expect(button(page, "Send reply")).to_be_enabled()
    await page.keyboard.press("r")
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Escape")  # That leaves the choices, and not the item.
    await expect(field(page, "contact")).to_have_accessible_description("Who gets the ticket")
    await fill(page, {"leaves": "2031-05-24 09:30", "wake": "7:00", "stay": "2 days", "seat 1": "12"})
    await fill(page, {"contact": " ada@example.com", "hand": "1", "hold": "0", "code": "A7", "board": "9:05"})
    await choose_kind(page, "code", "Text")
    await choose_kind(page, "pay", "card")
    await fill(page, {"last": "42"})
    await page.keyboard.press("Control+Enter")
    await expect(field(page, "Yes")).to_be_focused()
    await page.keyboard.press("Space")
    await page.keyboard.press("Control+Enter")
    await expect(field(page, "last")).to_have_accessible_description("Write at least 4 characters.")
    await expect(field(page, "last")).to_be_focused()
    await fill(page, {"last": "0042"})
    await page.keyboard.press("Escape")
    await page.keyboard.press("Control+Enter")

    text = await sent(agent, item)
    assert (
        zod_trip(text)
        == json.loads(text)
        == {
            "cabin": "first",
            "leaves": "2031-05-24T00:30:00Z",
            "wake": "07:00:00",
            "board": "09:05",
            "stay": "P2D",
            "contact": "ada@example.com",
            "seat": [12],
            "bags": {"hand": 1, "hold": 0},
            "pay": {"by": "card", "last": "0042"},
            "code": "A7",
            "terms": True,
            "nights": 2,
        }
    )


async def test_a_field_is_asked_for_only_while_another_makes_it_necessary(agent, approver, visit):
    schema = {
        "properties": {name: {"type": "string"} for name in ("mail", "phone", "street", "city", "zip")},
        "anyOf": [{"required": ["mail"]}, {"required": ["phone"]}],
        "dependentRequired": {"street": ["city", "zip"]},
    }
    page = await visit(approver, f"/items/{await agent.ask(kind='QUESTION', schema=schema)}")
    await choose_kind(page, "Answer", "With phone")
    await fill(page, {"phone": "1", "street": "Main"})
    await button(page, "Send reply").click()
    await expect(pane(page)).to_contain_text("2 fields need correcting.")
    await fill(page, {"city": "Oslo"})
    await expect(field(page, "zip")).to_have_accessible_description("Fill this in.")
    await fill(page, {"street": ""})
    await expect(field(page, "zip")).to_have_attribute("aria-invalid", "false")


async def test_an_edit_with_no_schema_keeps_types_until_the_person_picks_another(agent, approver, visit):
    arguments = {"count": 9, "2": None, "": "a", "to": "gpj.\u202eexe", "rows": [{"n": 1}], "o": {"a": 1}}
    item = await agent.ask(tool="pay", arguments=arguments, editable=True)
    page = await visit(approver, f"/items/{item}")
    await button(page, "Edit").click()
    await expect(field(page, "to")).to_have_accessible_description(
        'With what the box does not show: "gpj.U+202Eexe"'
    )
    await fill(page, {"count": "9.50", "2": "some text", '""': ""})
    await button(page, "Approve edit").click()
    await expect(field(page, "count")).to_have_accessible_description(
        "Write a whole number, such as 1200, with no commas."
    )
    await choose_kind(page, "count", "Number")
    await button(page, "Add to rows").click()
    await page.keyboard.type("2")
    await choose_kind(page, "o", "JSON")
    await fill(page, {"o": '{"a": 1, "b": [1.0]}'})
    await choose_kind(page, "o", "Fields")
    await expect(field(page, "b 1")).to_have_value("1.0")
    await button(page, "Add to Arguments").click()
    await page.keyboard.type("to")
    await expect(pane(page)).to_contain_text("Another entry has this name.")
    await page.keyboard.type("o")
    await choose_kind(page, "Arguments 1", "Null")

    await page.keyboard.press("Escape")
    await page.keyboard.press("a")
    await expect(button(page, "Approve edit")).to_be_focused()
    await page.keyboard.press("Enter")
    assert await sent(agent, item, "argumentsText") == (
        '{"count":9.50,"2":"some text","":"","to":"gpj.\u202eexe","rows":[{"n":1},{"n":2}],'
        '"o":{"a":1,"b":[1.0]},"too":null}'
    )


async def test_nothing_covers_the_field_or_the_button_in_a_large_edit(agent, approver, visit):
    model = create_model("Large", lines=list[Line], **{f"n{index}": int for index in range(200)})
    arguments = {"lines": [{"sku": "a", "count": 1}] * 200} | {f"n{index}": 1 for index in range(200)}
    item = await agent.ask(tool="load", arguments=arguments, editable=True, schema=model.model_json_schema())
    page = await visit(approver, f"/items/{item}", **PHONE)
    await button(page, "Edit").tap()
    counts = page.locator(".form-row input")  # Finding them by their label takes seconds.
    bar = page.locator(".item-bar")
    await expect(counts).to_have_count(200)
    await expect(page.locator(".form-label").first).to_be_in_viewport()
    before = await bar.bounding_box()

    for index in range(12):
        await counts.nth(index).fill("0")
    assert await bar.bounding_box() == before
    await bar.get_by_text("Approve edit").tap()
    await expect(bar).to_contain_text("12 fields need correcting.")
    assert await bar.bounding_box() == before
    for index in range(12):
        await counts.nth(index).fill("2")
        box = await counts.nth(index).bounding_box()
        assert box["y"] + box["height"] <= before["y"]
    await bar.get_by_text("Review 12 changes").tap()
    await expect(page.locator("#pending-changes")).to_be_in_viewport()
    await bar.get_by_text("Approve edit").tap()

    edited = model.model_validate_json(await sent(agent, item, "argumentsText"))
    assert [line.count for line in edited.lines] == [2] * 12 + [1] * 188


async def test_fields_that_did_not_load_send_nothing_and_an_older_draft_opens(agent, approver, visit):
    schema = {"properties": {"amount": {"type": "integer", "default": 5}}}
    question = await agent.ask(kind="QUESTION", schema=schema)
    call = await agent.ask(tool="pay", arguments={"amount": 90}, editable=True)
    page = await visit(approver, "/feed")
    for item in question, call:
        draft = json.dumps({"fields": {'["amount"]': "7"}})
        await page.evaluate("pair => sessionStorage.setItem(...pair)", [f"draft:{approver.id}:{item}", draft])
    await page.route("**/SchemaForm-*.js", lambda route: route.abort())

    await go(page, call)
    await expect(pane(page)).to_contain_text("The fields did not load")
    await expect(button(page, "Deny")).to_be_enabled()
    await page.keyboard.press("a")
    await expect(button(page, "Approve edit")).to_be_disabled()
    await go(page, question)
    await field(page, "Note").fill("Fine")
    await page.keyboard.press("Control+Enter")
    await expect(button(page, "Send reply")).to_be_disabled()

    await page.unroute("**/SchemaForm-*.js")
    await button(page, "Reload").click()
    await fill(page, {"amount": "6"})
    await button(page, "Send reply").click()
    assert await sent(agent, question) == '{"amount":6}'
    await go(page, call)
    await expect(field(page, "amount")).to_have_value("90")
    assert await agent.outcome(call) is None


async def test_a_note_goes_only_with_an_approval_and_a_reason_only_with_a_denial(agent, approver, visit):
    approved, denied = await agent.ask(), await agent.ask()
    page = await visit(approver, f"/items/{approved}")
    for item in approved, denied:
        await go(page, item)
        await button(page, "Add a note").click()
        await page.keyboard.type("Only if the invoice is attached")
        await expect(pane(page)).to_contain_text("The agent and everyone who sees this item can read it.")
        await page.keyboard.press("Control+Enter")  # That sends replies and denials, and never approves.
        await button(page, "Deny").click()
        await page.keyboard.type("Too much")

    await page.keyboard.press("Control+Enter")
    assert await answer_to(agent, denied) == {"outcome": "DENIED", "text": "Too much", "option": None}
    await go(page, approved)
    await button(page, "Cancel").click()
    await expect(button(page, "Approve")).to_be_enabled()
    await assert_accessible(page)
    await page.keyboard.press("a")
    assert await sent(agent, approved, "text") == "Only if the invoice is attached"
