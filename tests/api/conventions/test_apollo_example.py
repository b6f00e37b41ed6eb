"""`examples/apollo/live-queue.mjs`, against a real hub."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager

import pytest

from scripts.graphql_programs import FOLDER
from tests.api.conventions.programs import running
from tests.harness import ROOT
from tests.harness.relay import relay


class Page:
    """The example at work. Its `getToken` returns `token`."""

    def __init__(self, process, token):
        self._process, self.token = process, token

    async def until(self, status, check=lambda state: True):
        async with asyncio.timeout(60):
            while True:
                state = json.loads(await self._process.stdout.readline())
                if state["status"] == "asking for a token":
                    self._process.stdin.write(f"{self.token}\n".encode())
                if state["status"] == status and check(state):
                    return state

    async def shows(self, *items):
        def is_wanted(state):
            return ([each["id"] for each in state["items"]], state["badge"]) == ([*items], len(items))

        await self.until("current", is_wanted)


@pytest.fixture
def opened(tmp_path):
    """The example is copied to where it finds its packages."""
    shutil.copy(ROOT / "examples/apollo/live-queue.mjs", tmp_path)
    script = shutil.copy(FOLDER / "follow_queue.mjs", tmp_path)
    (tmp_path / "node_modules").symlink_to(FOLDER / "node_modules")

    @asynccontextmanager
    async def opened(url, token, timeout_ms=10_000):
        async with running(script, f"{url.replace('http', 'ws', 1)}/graphql", timeout_ms) as process:
            yield Page(process, token)

    return opened


async def test_it_follows_items_and_votes_renews_its_token_and_says_when_it_cannot(
    hub, team, agent, approver, opened
):
    voter = await team.person()
    item = await agent.ask(approvalsRequired=2)
    expiring = await approver.call("createToken", "token", label="Brief", expiresInSeconds=3)
    renewed = await approver.call("createToken", "id token", label="Renewed")

    async with opened(hub.url, expiring["token"]) as page:
        await page.until("asking for a token")
        page.token = renewed["token"]
        assert await page.until("offline") == {"status": "offline"}
        await page.shows(item)

        await voter.answer(item)
        voted = await page.until("current", lambda state: state["items"][0]["approvedBy"])
        assert [each["name"] for each in voted["items"][0]["approvedBy"]] == [voter.name]
        more = [await agent.ask() for _ in range(5)]
        await page.shows(item, *more)

        await approver.call("revokeToken", id=renewed["id"])
        assert await page.until("signed out") == {"status": "signed out"}


async def test_it_says_when_it_is_offline_and_catches_up(hub, agent, approver, opened):
    async with relay(hub.url) as wire, opened(wire.url, approver.token, timeout_ms=2000) as page:
        await page.shows()
        items = []
        for outage in (wire.down, wire.unanswered):
            with outage():
                items.append(await agent.ask())
                for _ in ("the open socket", "a new one"):
                    await page.until("offline")
            await page.shows(*items)
