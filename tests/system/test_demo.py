"""`holdhub serve --demo`."""

import re
import signal
import tempfile
from pathlib import Path

import pytest

from tests.harness import Server, connected, eventually

ITEMS = "nodes { id kind tool options raisedBy { id name } workspace { slug } }"


@pytest.fixture
def scratch():
    with tempfile.TemporaryDirectory(prefix="hh-") as folder:
        Path(folder).chmod(0o711)  # Under root, Postgres runs as another user.
        yield Path(folder)


async def visitor_of(demo):
    async def printed():
        return re.search(rf"{demo.url}/invite#(\S+)", demo.log)

    visitor = demo.browser()
    account = {"email": "visitor@example.com", "name": "Visitor", "password": "a long enough phrase"}
    await visitor.call("acceptInvitation", code=(await eventually(printed, 60))[1], **account)

    async def has_items():
        items = (await visitor.call("actionItems", ITEMS))["nodes"]
        return len({item["workspace"]["slug"] for item in items}) == 2 and items

    return visitor, await eventually(has_items)


async def test_sample_agents_act_on_answers_and_nothing_is_left_behind(database, scratch):
    own = {"HUB_DATABASE_URL": database, "HUB_DATA_DIR": scratch / "mine", "HUB_INBOX_ACTION_PER_AGENT": 1}
    async with Server("--demo", TMPDIR=scratch, **own) as demo:
        visitor, items = await visitor_of(demo)
        assert all(item["raisedBy"]["name"].startswith("sample-") for item in items)
        assert [folder.name.startswith("holdhub-demo-") for folder in scratch.iterdir()] == [True]

        # An approval given during a pause is spent only after it.
        refund = next(item for item in items if item["tool"] == "payments.refund")
        pause = await visitor.hold("AGENT", agentId=refund["raisedBy"]["id"])
        await visitor.answer(refund["id"])
        question = next(item for item in items if item["options"])
        await visitor.answer(question["id"], "REPLY", option=question["options"][1])

        async def heard():
            events = await visitor.call("events", "nodes { body actor { kind } }", newestFirst=True)
            return {"body": question["options"][1], "actor": {"kind": "AGENT"}} in events["nodes"]

        await eventually(heard)
        assert await visitor.item(refund["id"], "redeemedAt") == {"redeemedAt": None}
        await visitor.release(pause)

        async def result():
            return (await visitor.item(refund["id"], "result { succeeded text }"))["result"]

        assert await eventually(result) == {"succeeded": True, "text": "Refunded €249 to the card that paid."}

        flooder = items[-1]["raisedBy"]["id"]
        await visitor.hold("AGENT", "STOPPED", agentId=flooder)
        assert (await visitor.call("dismissAllFrom", "count", agentId=flooder))["count"] == 12

    assert not list(scratch.iterdir())
    async with connected(database) as sql:
        assert await sql.fetchval("SELECT count(*) FROM pg_stat_user_tables") == 0


async def test_ctrl_c_removes_the_data_too(scratch):
    async with Server("--demo", TMPDIR=scratch, HUB_DATA_DIR=scratch / "mine") as demo:
        assert await demo.stop(signal.SIGINT) == 0
    assert not list(scratch.iterdir())
