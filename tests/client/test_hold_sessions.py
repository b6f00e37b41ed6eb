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
