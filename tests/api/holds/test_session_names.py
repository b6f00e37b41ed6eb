"""A hold on a session reaches the session that was meant, or says that it has not."""

import unicodedata
from uuid import UUID

import pytest

from holdhub.db.holds import session_names
from tests.harness import race, refused, serving
from tests.harness.plans import KEPT_PLANS, POOLED, metered, stop_autovacuum
from tests.harness.turns import claim, park

ALIKE = [
    ("Chat-7", "chat-7"),
    ("caf\u00e9", "cafe\u0301"),
    ("cafe\u0301", "CAF\u00c9"),
    ("Straße", "STRASSE"),
    ("οδος", "ΟΔΟΣ"),
    ("chat-7", "\uff43\uff48\uff41\uff54-\uff17"),
    ("ЧАТ" + "\ufdfa" * 497, "чат" + "\ufdfa" * 497),
]


def stop(person, agent, session, **fields):
    given = {"scope": "SESSION", "strength": "STOPPED", "reason": "Looping", "agentId": agent.id}
    return person.call("takeHold", "session sessionKnown", input=given | {"session": session} | fields)


@pytest.mark.parametrize(("real", "typed"), ALIKE, ids=range(len(ALIKE)))
async def test_a_stop_reaches_a_session_that_differs_in_case_or_form(agent, approver, manager, real, typed):
    item = await agent.ask(session=real)
    await approver.answer(item)

    assert await stop(manager, agent, typed) == {"session": real, "sessionKnown": True}
    with refused("stopped"):
        await agent.redeem(item)


async def test_a_session_is_known_from_its_turn(agent, manager):
    await park(agent, "Chat-7")

    assert await stop(manager, agent, "chat-7") == {"session": "Chat-7", "sessionKnown": True}
    assert await claim(agent) is None


async def test_the_exact_name_wins(agent, manager):
    for session in ("CHAT", "Chat", "chat"):
        await agent.ask(session=session)

    assert await stop(manager, agent, "Chat") == {"session": "Chat", "sessionKnown": True}
    assert await agent.verdict("chat") == "SUSPENDED"


async def test_a_name_that_could_mean_several_sessions_holds_each(agent, approver, manager):
    await agent.ask(session="Chat")
    await park(agent, "Chat")
    await park(agent, "CHAT")

    with refused("forbidden"):
        await stop(approver, agent, "chat")
    assert await stop(manager, agent, "chat") == {"session": "CHAT", "sessionKnown": True}
    assert [await agent.verdict(name) for name in ("Chat", "CHAT", "other")] == [
        "STOPPED",
        "STOPPED",
        "PROCEED",
    ]

    await race(agent.ask(session=f"{n:04b}".translate({48: "a", 49: "A"})) for n in range(1, 16))
    with refused("conflict", "over 10"):
        await stop(manager, agent, "aaaa")


async def test_an_unknown_session_is_held_and_said_to_be_unknown(team, agent, manager):
    await (await team.agent()).ask(session="Later")
    await agent.ask(session="láter")

    assert await stop(manager, agent, "later", strength="SUSPENDED") == {
        "session": "later",
        "sessionKnown": False,
    }
    # A hold does not make its session known.
    assert await stop(manager, agent, "LATER") == {"session": "LATER", "sessionKnown": False}
    assert await stop(manager, agent, None, scope="AGENT", strength="SUSPENDED") == {
        "session": None,
        "sessionKnown": None,
    }

    item = await agent.ask(session="later")
    assert await agent.item(item, "hold { sessionKnown }") == {"hold": {"sessionKnown": True}}
    holds = await manager.call("holds", "session sessionKnown")
    assert {hold["session"]: hold["sessionKnown"] for hold in holds} == {
        "later": True,
        "LATER": False,
        None: None,
    }


async def test_every_letter_has_the_key_of_its_folded_form(hub):
    letters = [letter for letter in map(chr, range(0x2C00)) if letter.casefold() != letter]
    folded = [unicodedata.normalize("NFKC", letter.casefold()) for letter in letters]
    async with hub.sql() as sql:
        apart = await sql.fetch(
            "SELECT letter FROM unnest($2::text[], $3::text[]) AS pair (letter, folded) "
            "WHERE session_key($1, letter) != session_key($1, folded)",
            UUID(int=1),
            letters,
            folded,
        )
    assert apart == []


HISTORY = """
    WITH hold AS (
        INSERT INTO holds (workspace_id, id, scope, strength, agent_id, session, for_item, reason, held_by)
        SELECT workspace_id, gen_random_uuid(), scope, strength, agent_id,
               CASE WHEN n % 2 = 0 THEN session ELSE n::text END, true, reason, held_by
        FROM holds, generate_series(1, 3000) AS n
    )
    INSERT INTO turns (workspace_id, id, agent_id, session, queue, serial_key, state, item_ids, attempt)
    SELECT workspace_id, gen_random_uuid(), agent_id, CASE WHEN n % 2 = 0 THEN session ELSE n::text END,
           queue, serial_key, state, item_ids, 0
    FROM turns, generate_series(1, 3000) AS n
"""


@pytest.mark.parametrize("analysed", [False, True])
async def test_finding_a_session_reads_a_few_rows(database, analysed):
    async with serving(database) as hub, hub.sql() as sql:
        agent = await (await hub.team()).agent()
        await park(agent, "Chat", "May I?")
        await stop_autovacuum(sql)
        if analysed:
            await sql.execute("ANALYZE")
        async with metered(database, KEPT_PLANS) as kept, metered(database, POOLED) as pooled:
            await session_names.resolve_unscoped(kept, UUID(agent.id), "chat")
            await sql.execute(HISTORY)

            for db in (kept, pooled):
                for typed, meant in {"chat": "Chat", "Chat": "Chat", "other": "other"}.items():
                    found, rows, _ = await db.cost(session_names.resolve_unscoped(db, UUID(agent.id), typed))
                    assert found == [meant]
                    assert rows <= 10


async def test_whoever_may_hold_an_agent_is_offered_its_recent_sessions(hub, team, agent, approver, manager):
    async def offered(person, agent_id=agent.id):
        return [each["name"] for each in await person.call("recentSessions", "name", agentId=agent_id)]

    await team.policy("rules: [{ name: reads, tool: read, then: allow }]")
    await agent.ask(session="waiting")
    async with hub.sql() as sql:  # As if the agent had made many events since.
        await sql.execute("UPDATE events SET subject_id = NULL WHERE subject_id = $1", UUID(agent.id))
    late = await agent.ask(session="answered late")
    await park(agent, "parked")
    await agent.ask(tool="read", session="automatic")
    await approver.answer(late)
    await (await team.agent()).ask(session="another agent's")
    await stop(manager, agent, "mistyped")

    assert await offered(manager) == ["answered late", "automatic", "parked", "waiting"]
    for caller in (approver, agent):
        with refused("forbidden"):
            await offered(caller)
    with refused("not_found"):
        await offered(await (await hub.team()).person("admin"))
    with refused("not_found"):
        await offered(manager, "x")
