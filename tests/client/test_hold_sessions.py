"""`hold stop --session`, with a name that was not typed exactly."""

import json

from tests.client import test_hold
from tests.client.test_hold import sign_in

hold = test_hold.hold


async def test_an_unknown_session_is_warned_of_and_a_respelt_one_is_named(hold, agent, manager):
    await agent.ask(session="Chat-7")
    await sign_in(hold, manager)

    async def stop(session, *flags):
        return await hold("stop", "Runaway", "--agent", agent.id, "--session", session, *flags)

    assert (await stop("Chat-7")).stderr == ""

    respelt = await stop("chat-7")
    assert f"{agent.name}/Chat-7." in respelt.stdout
    assert respelt.stderr == "hold: No session is named exactly 'chat-7', so this holds 'Chat-7'.\n"

    unknown = await stop("caht-7", "--json")
    assert json.loads(unknown.stdout)["sessionKnown"] is False
    assert "Warning" in unknown.stderr
    assert "no item or turn in a session named 'caht-7'" in unknown.stderr
    assert (await hold("holds")).stderr == unknown.stderr


async def test_a_name_that_fits_several_sessions_names_each_hold(hold, agent, manager):
    for session in ("Chat-7", "CHAT-7"):
        await agent.ask(session=session)
    await sign_in(hold, manager)

    stopped = await hold("stop", "Runaway", "--agent", agent.id, "--session", "chat-7")

    assert "so this holds 'CHAT-7' and 'Chat-7'." in stopped.stderr
    for line in stopped.stdout.splitlines():
        await hold("release", line.split()[-1])
    assert not await manager.holds()
