"""Schema checks that run away in some workspaces, beside one that does not."""

import asyncio
import json
import os
from contextlib import suppress
from uuid import uuid4

import pytest

from holdhub.db.core.errors import InvalidInput
from holdhub.db.items import forms
from tests.harness import eventually, serving
from tests.harness.process import living_processes

_FLOORS = {str(floor): {"allOf": [{"$ref": f"#/$defs/{floor + 1}"}] * 2} for floor in range(50)}
ENDLESS = {"$ref": "#/$defs/0", "$defs": _FLOORS | {"50": {"type": "string"}}}


async def form_and_approver(hub, schema):
    team = await hub.team()
    return await (await team.agent()).ask(kind="QUESTION", schema=schema), await team.person()


async def yielding(parent):
    """The children of this process that run at a lower priority than the test."""
    found = []
    for pid in [pid for pid, its_parent in living_processes().items() if its_parent == parent]:
        with suppress(ProcessLookupError):
            found += [pid] * (os.getpriority(os.PRIO_PROCESS, pid) > os.getpriority(os.PRIO_PROCESS, 0))
    return found


async def test_a_quiet_workspaces_checks_do_not_wait_for_runaway_ones(database):
    async def two_are_slow():
        return len(await yielding(hub.process.pid)) == 2

    async with serving(database) as hub:
        team = await hub.team()
        agent, approver = await team.agent(), await team.person()
        asked = [await form_and_approver(hub, ENDLESS) for _ in range(3)]
        answers = [asyncio.create_task(by.answer(item, "REPLY", data="a")) for item, by in asked * 4]
        await eventually(two_are_slow)

        item = await agent.ask(kind="QUESTION", schema={"type": "integer"})
        assert (await approver.answer(item, "REPLY", data=1))["outcome"] == "REPLIED"

        assert sum(answer.done() for answer in answers) <= 4  # In one queue, nearly all twelve would be.
        assert len(await yielding(hub.process.pid)) <= 2
        await hub.kill()
        await asyncio.gather(*answers, return_exceptions=True)


async def test_a_check_waits_in_its_items_workspace_whoever_answers(database):
    async with serving(database) as hub:
        busy, quiet, person = await hub.team(), await hub.team(), await hub.person()
        for team in (busy, quiet):
            await team.grant("approver", person)
        endless = await (await busy.agent()).ask(kind="QUESTION", schema=ENDLESS)
        simple = await (await quiet.agent()).ask(kind="QUESTION", schema={"type": "integer"})
        answers = [asyncio.create_task(person.answer(endless, "REPLY", data="a")) for _ in range(6)]
        await eventually(lambda: yielding(hub.process.pid))

        assert (await person.answer(simple, "REPLY", data=1))["outcome"] == "REPLIED"

        assert sum(answer.done() for answer in answers) <= 2
        await hub.kill()
        await asyncio.gather(*answers, return_exceptions=True)


async def test_a_check_that_is_cancelled_ends_its_process():
    checking = asyncio.create_task(forms.check_answer(uuid4(), "data", '"a"', json.dumps(ENDLESS)))
    [slow] = await eventually(lambda: yielding(os.getpid()))

    checking.cancel()

    await asyncio.wait([checking])
    assert slow not in living_processes()


async def test_a_check_that_outgrows_its_quick_run_still_gets_its_result(monkeypatch):
    monkeypatch.setattr(forms, "_QUICK", forms._QUICK._replace(processor_seconds=0.000001))
    schema, many = '{"items": {"type": "integer"}}', "1," * 200_000

    await forms.check_answer(uuid4(), "data", f"[{many}1]", schema)
    with pytest.raises(InvalidInput, match=r"data\.200000"):
        await forms.check_answer(uuid4(), "data", f"[{many}null]", schema)
