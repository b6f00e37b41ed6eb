"""What a search finds: in open items, in settled ones that wait for the index, and in indexed ones."""

import asyncio
import base64
import random
import unicodedata
from uuid import uuid4

from holdhub.db.items import search_terms
from tests.harness import eventually, race

SESSION = str(uuid4())
ITEMS = {
    "german": {"title": "Straße sperren"},
    "greek": {"title": "ΟΔΟΣ Ερμού"},
    "composed": {"title": "Caf\u00e9 in İstanbul"},
    "decomposed": {"title": "Re\u0301sume\u0301"},
    "wide": {"title": "\uff21\uff23\uff2d\uff25 請求書"},
    "phrase": {"title": "Pay the", "body": "A red\n fox, 100% sure"},
    "apart": {"title": "The fox is red"},
    "path": {"title": r"Empty C:\temp"},
    "json": {
        "title": "Run",
        "tool": "Shell.exec",
        "arguments": {"cwd": r"C:\temp\x", "script": 'say "hi there"\nquit', "zone": "eu-1"},
    },
    "session": {"title": "Go on", "session": "Nightly-Build"},
    "uuid": {"title": "Go on", "session": SESSION},
    "marks": {"title": "Long", "body": "z" + "\u0301\u0316" * 25_000 + " tail"},
}
FINDS = {
    "STRASSE": "german",
    "STRAẞE SPERR": "german",
    "ß": "german",
    "οδος": "greek",
    "οδοσ ΕΡΜΟΎ": "greek",
    "CAFE\u0301": "composed",
    "istanbul": "composed",
    "R\u00c9SUM\u00c9": "decomposed",
    "acme": "wide",
    "請求": "wide",
    "書": "wide",
    "\uff46\uff4f\uff58": "phrase apart",
    "fox red": "phrase apart",
    '"red fox"': "phrase",
    "“RED  FOX” pay": "phrase",
    '"red fo': "phrase apart",
    '"the a"': "",
    "%": "phrase",
    "f.x": "",
    "(": "",
    r"c:\temp": "path json",
    r"C:\\temp": "json",
    "\\": "path json",
    '"': "json",
    '"zone":"eu-1"': "json",
    'there"\\nquit': "json",
    '"say"': "json",
    "ell.ex": "json",
    "nightly-b": "session",
    SESSION: "uuid",
    SESSION[:8].upper() + " go": "uuid",
    SESSION[:7]: "",
    "tail": "marks",
    "zq": "",
    "fox sperren": "",
}


async def test_a_search_finds_the_same_wherever_an_item_is(hub, team, approver):
    agent = await team.agent("Billing-Bot")
    names = {await agent.ask(**fields): name for name, fields in ITEMS.items()}
    [first, *_] = names
    finds = FINDS | {first: "german", first[:8]: "german", "ling-bo": " ".join(ITEMS)}
    expected = {search: set(found.split()) for search, found in finds.items()}

    async def found(read, open):
        return {search: {names[id] for id in await read(open=open, search=search)} for search in finds}

    assert await found(approver.queue, True) == expected
    async with hub.sql() as sql, sql.transaction():
        await sql.execute("LOCK search_terms IN SHARE MODE")  # So that they stay in the backlog.
        await approver.dismiss(*names)
        assert await found(approver.queue, False) == expected
    await hub.indexed()
    assert await found(approver.queue, False) == expected
    assert await found(agent.raised, None) == expected


async def test_a_search_finds_how_an_item_was_answered(hub, team, agent, approver):
    denied, edited = await agent.ask(), await agent.ask(tool="pay", arguments={"to": "a"}, editable=True)
    form = await agent.ask(kind="QUESTION", schema={"type": "object"})
    choice = await agent.ask(kind="QUESTION", options=["Lisbon", "Porto"])
    await approver.answer(denied, "DENY", text="Über budget")
    await approver.answer(edited, arguments={"to": "Mallory"})
    await approver.answer(form, "REPLY", data={"folder": r"D:\Größe"})
    await approver.answer(choice, "REPLY", option="Lisbon")

    for _ in range(2):
        for search, item in {
            "über may": denied,
            "mallory": edited,
            r"d:\grösse": form,
            "lisb": choice,
        }.items():
            assert await approver.queue(open=False, search=search) == [item]
        await hub.indexed()


async def test_a_search_finds_only_what_the_caller_may_see(hub, team, agent, approver, manager):
    await team.role("finance")
    colleague, other_agent = await team.person("finance"), await team.agent()
    item = await agent.ask("Pay the ransom", roles=["finance"])
    await colleague.answer(item)

    async def seen(caller, field="actionItems"):
        pages = [
            await caller.call(field, "totalCount nodes { id }", filter={"open": None, "search": search})
            for search in ("ransom", item)
        ]
        assert pages[0] == pages[1]
        assert pages[0]["totalCount"] == len(pages[0]["nodes"])
        return bool(pages[0]["nodes"])

    for _ in range(2):
        assert await seen(colleague)
        assert await seen(agent, "raisedItems")
        assert not any([await seen(approver), await seen(manager), await seen(other_agent, "raisedItems")])
        await hub.indexed()
    await team.grant("finance", approver)
    await team.revoke("finance", colleague)
    assert (await seen(approver), await seen(colleague)) == (True, False)


async def test_a_search_stays_in_its_workspace(hub, team, agent, approver):
    other = await hub.team()
    await other.grant("approver", approver)
    here, there = await agent.ask("Refund"), await (await other.agent()).ask("Refund")
    await approver.answer(here)
    await approver.answer(there)

    for _ in range(2):
        assert await approver.queue(open=False, search="refund") == [there, here]
        read = await team.read(
            'actionItems(filter: {open: false, search: "refund"}) { nodes { id } }', approver
        )
        assert read == {"actionItems": {"nodes": [{"id": here}]}}
        await hub.indexed()


async def test_every_letter_is_found_by_its_other_cases(hub, team, agent, approver):
    letters = [letter for letter in map(chr, range(0x2C00)) if letter.casefold() != letter]
    item = await agent.ask(body="".join(letters))
    await approver.answer(item)
    await hub.indexed()

    for start in range(0, len(letters), 100):
        folded = unicodedata.normalize("NFC", "".join(letters[start : start + 100]).casefold())
        assert await approver.queue(open=False, search=folded) == [item], folded


async def test_the_largest_item_is_found_and_takes_little_of_the_index(hub, team, agent, approver):
    blob = base64.b64encode(random.Random(0).randbytes(190_000)).decode()
    item = await agent.ask(tool="upload", arguments={"file": blob, "name": "needle.bin"})
    await approver.answer(item)
    await hub.indexed()

    assert await approver.queue(open=False, search=f"needle {blob[-20:]}") == [item]
    assert await approver.queue(open=False, search="haystack") == []
    async with hub.sql() as sql:
        assert await sql.fetchval("SELECT cardinality(terms) FROM search_terms WHERE item_id = $1", item) < 10


async def test_other_work_runs_while_a_long_text_is_indexed():
    indexing = asyncio.create_task(search_terms.of_item("word " * 50_000, [], {}, roles=1))
    turns = 0
    while not indexing.done():
        await asyncio.sleep(0)
        turns += 1
    assert turns >= 250


async def test_a_busy_hub_indexes_by_itself(hub, team, approver):
    count = 100
    agents = [await team.agent() for _ in range(4)]
    items, _ = await race(agents[n % 4].ask() for n in range(count))
    await approver.dismiss(*items)

    async def all_indexed():
        async with hub.sql() as sql:
            return (
                await sql.fetchval("SELECT count(*) FROM search_terms WHERE item_id = ANY($1)", items)
                == count
            )

    await eventually(all_indexed)
