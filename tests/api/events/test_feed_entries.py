"""The feed is read from derived entries. It must show just what the events, targets and roles imply."""

import asyncio
import json
from contextlib import suppress
from datetime import timedelta
from random import Random
from uuid import UUID

import pytest

from holdhub.db.core.actors import PLATFORM
from holdhub.db.items import escalation
from holdhub.db.upkeep import pruning
from tests.api.events.test_feed import SLOW_COMMITS
from tests.harness import ROOT, Hub, holdhub, pending, race, serving
from tests.harness.api import Refused

# Who is shown what, written as plainly as it can be.
SHOWN = f"""
    WITH held AS (
        SELECT roles.* FROM memberships JOIN roles ON roles.id = role_id WHERE person_id = $1
    )
    SELECT id::text FROM events WHERE audience != 'AUDIT_ONLY' AND subject_id = $1 OR CASE audience
        WHEN 'ITEM' THEN item_id IN (SELECT item_id FROM targets JOIN held ON held.id = role_id)
        WHEN 'ROLES' THEN audience_role_ids && ARRAY(SELECT id FROM held)
        WHEN 'MANAGERS' THEN workspace_id IN (SELECT workspace_id FROM held) AND EXISTS (
            SELECT FROM held WHERE 'WORKSPACES_MANAGE' = ANY(authorities)
            AND held.workspace_id IN (events.workspace_id, '{PLATFORM}')
        )
        WHEN 'MEMBERS' THEN workspace_id IN (SELECT workspace_id FROM held)
        WHEN 'WORKSPACE' THEN workspace_id IN (
            SELECT workspace_id FROM held UNION SELECT workspace_id FROM agents WHERE id = $1
        )
        WHEN 'EVERYONE' THEN true
    END
    ORDER BY position
"""
ROLES = ["approver", "admin", "finance", "legal"]


async def paged(reader, size, **arguments):
    found, after = [], None
    while True:
        select = "nodes { id cursor } pageInfo { hasNextPage endCursor }"
        page = await reader.call("events", select, first=size, after=after, **arguments)
        found += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return found
        assert len(page["nodes"]) == size
        after = page["pageInfo"]["endCursor"]


async def check_feeds(hub, readers, random):
    async with hub.sql() as sql:
        for reader in readers:
            expected = [id for [id] in await sql.fetch(SHOWN, UUID(reader.id))]
            forwards = await paged(reader, random.randint(5, 30))
            backwards = await paged(reader, random.randint(5, 30), newestFirst=True)

            assert [event["id"] for event in forwards] == expected
            assert backwards == forwards[::-1]
            unread = await reader.call("unreadCount")
            assert unread == len(expected) - await sql.fetchval(
                """
                SELECT count(*) FROM events JOIN read_marks ON reader_id = $1
                WHERE id = ANY($2::uuid[]) AND events.position <= read_marks.position
                """,
                UUID(reader.id),
                expected,
            )
            if forwards:
                await reader.call("markRead", cursor=random.choice(forwards)["cursor"])


class Workspace:
    """Does something at random. What the hub refuses is simply not done."""

    def __init__(self, team, agent, people, random):
        self.team, self.agent, self.people, self.random = team, agent, people, random
        self.items = []

    @classmethod
    async def create(cls, hub, people, random):
        team = await hub.team()
        for role in ROLES[2:]:
            await team.role(role)
        for person in people:
            for role in random.sample(ROLES, random.randint(0, 3)):
                await team.grant(role, person)
        return cls(team, await team.agent(), people, random)

    def roles(self):
        return self.random.sample(ROLES, self.random.randint(1, 3))

    async def act(self):
        often = [self.ask, self.retarget, self.retarget]
        seldom = [self.escalate, self.settle, self.notify, self.change_roles, self.pause, self.rename]
        with suppress(Refused):
            await self.random.choice(often * 2 + seldom if self.items else [self.ask])()

    async def ask(self):
        steps = [{"afterSeconds": 3600, "roles": self.roles()}]
        self.items.append(await self.agent.ask(roles=self.roles(), escalation=steps))

    async def retarget(self):
        change, role = self.random.choice(["addTarget", "removeTarget"]), self.random.choice(ROLES)
        await self.team.hub.operator.call(change, itemId=self.random.choice(self.items), role=role)

    async def escalate(self):
        await escalate(self.team.hub, self.random.choice(self.items))

    async def settle(self):
        await self.team.hub.operator.call("dismiss", itemIds=[self.random.choice(self.items)])

    async def notify(self):
        await self.agent.call("postNotice", title="Heads up", roles=self.roles())

    async def change_roles(self):
        change = self.random.choice([self.team.grant, self.team.revoke])
        await change(self.random.choice(ROLES), self.random.choice(self.people))

    async def pause(self):
        scopes = {
            "PLATFORM": {},
            "WORKSPACE": {"workspace": self.team.slug},
            "AGENT": {"agentId": self.agent.id},
        }
        scope, operator = self.random.choice(list(scopes)), self.team.hub.operator
        await operator.release(await operator.hold(scope, **scopes[scope]))

    async def rename(self):
        await self.random.choice(self.people).call("updateProfile", name=f"Name {self.random.random()}")


async def escalate(hub, item):
    async with hub.sql() as sql:
        await sql.execute("UPDATE escalations SET due_at = now() WHERE item_id = $1", UUID(item))
    await escalation.fire_due(hub.db)


@pytest.mark.parametrize("seed", [1, 2])
async def test_every_feed_is_what_the_rules_imply_whatever_happens(database, seed):
    random = Random(seed)
    async with serving(database) as hub:
        people = [*await hub.people(3), await hub.person(operator=True)]
        workspaces = [await Workspace.create(hub, people, random) for _ in range(3)]
        readers = [*people, hub.operator, *(workspace.agent for workspace in workspaces)]

        for _ in range(2):
            for _ in range(70):
                await random.choice(workspaces).act()
            await check_feeds(hub, readers, random)

        # Pruning leaves the open items. An entry that it missed would shorten a page, and be counted.
        async for _ in pruning.prune(hub.db, timedelta(0), dry_run=False):
            pass
        await check_feeds(hub, readers, random)


async def test_events_that_race_with_retargeting_follow_the_final_targets(database):
    random = Random(1)
    async with serving(database) as hub:
        team = await hub.team()
        await team.role("finance"), await team.role("legal"), await team.role("ops")
        readers = [await team.person(role) for role in ("finance", "legal", "ops")]
        agent, voters = await team.agent(), await team.people(2)
        async with hub.sql() as sql:
            await sql.execute(SLOW_COMMITS)

        for _ in range(12):
            step = {"afterSeconds": 3600, "roles": ["ops"]}
            item = await agent.ask(roles=["approver", "legal"], approvalsRequired=2, escalation=[step])
            calls = [
                hub.operator.call("addTarget", itemId=item, role="finance"),
                hub.operator.call("removeTarget", itemId=item, role="legal"),
                escalate(hub, item),
                *(voter.answer(item) for voter in voters),
            ]
            await race(random.sample(calls, len(calls)))

        await check_feeds(hub, readers, random)


@pytest.mark.parametrize("change", ["addTarget", "removeTarget"])
async def test_a_vote_withdrawn_during_retargeting_follows_the_final_targets(database, change):
    """Disabling a person records this event under the platform's lock, and not under the item's."""
    async with serving(database) as hub, hub.sql() as sql:
        team = await hub.team()
        reader, voter = await team.person(await team.role("finance")), await team.person()
        roles = ["approver"] if change == "addTarget" else ["approver", "finance"]
        item = await (await team.agent()).ask(roles=roles, approvalsRequired=2)
        await voter.answer(item)

        async def blocked(count):
            waiting = "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database WHERE NOT granted"
            return await sql.fetchval(f"{waiting} AND datname = current_database()") >= count

        async with sql.transaction():
            # The change then stops just before it commits, having dealt with the events that it could see.
            await sql.execute("LOCK events IN SHARE MODE")
            retargeting = await pending(
                hub.operator.call(change, itemId=item, role="finance"), until=lambda: blocked(1)
            )
            disabling = await pending(
                hub.operator.call("disablePerson", personId=voter.id), until=lambda: blocked(2)
            )
        await asyncio.gather(retargeting, disabling)

        await check_feeds(hub, [reader], Random(1))


async def test_a_released_backup_gets_the_entries_of_its_history(database):
    release = ROOT / "tests/system/stored/0004"
    done = await holdhub("restore", release / "backup.zip", HUB_DATABASE_URL=database)
    assert done.returncode == 0, done.stderr
    callers = json.loads((release / "samples.json").read_text())["callers"]

    async with Hub(database) as hub:
        working = [each for name, each in callers.items() if name not in ("revoked", "disabled")]
        readers = [await hub.client(each["token"]).identified() for each in working]

        await check_feeds(hub, readers, Random(1))
