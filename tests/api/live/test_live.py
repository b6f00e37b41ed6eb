"""Badges and items over websockets."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest

from tests.harness import PROTOCOLS, refused

both_protocols = pytest.mark.parametrize("protocol", PROTOCOLS)


@both_protocols
async def test_every_members_badge_moves_whichever_server_they_use(team, agent, twin, protocol):
    first, second = await team.people(2)
    async with first.badges(protocol) as here, second.on(twin).badges(protocol) as there:

        async def counts():
            return [(await badges.next())["count"] for badges in (here, there)]

        assert await counts() == [0, 0]
        item = await agent.ask()
        assert await counts() == [1, 1]
        await first.answer(item)
        assert await counts() == [0, 0]


async def test_the_badge_is_split_by_workspace(hub, team, agent, approver):
    other = await hub.team()
    stranger = await other.agent()
    for raiser in (agent, stranger, stranger):
        await raiser.ask()

    async with approver.badges() as badges:
        assert (await badges.next())["workspaces"] == [{"slug": team.slug, "count": 1}]
        await other.grant("approver", approver)
        badge = await badges.next()

    assert badge["count"] == 3
    assert {part["slug"]: part["count"] for part in badge["workspaces"]} == {team.slug: 1, other.slug: 2}


async def test_the_revision_differs_for_other_items_at_the_same_count(agent, approver):
    old = await agent.ask()
    async with approver.badges() as badges:
        before = await badges.next()
        await agent.ask()
        await approver.answer(old)
        assert (await badges.until(count=1))["revision"] != before["revision"]


async def test_an_unchanged_badge_is_not_sent_again(team, agent, approver, manager):
    item = await agent.ask()
    async with approver.badges() as badges, manager.badges() as witness:
        await badges.until(count=1)
        await team.grant(await team.role("finance"), approver)
        await approver.call("addTarget", itemId=item, role="admin")
        await witness.until(count=1)

        await agent.ask()
        assert (await badges.next())["count"] == 2


async def test_subscribers_each_get_the_fields_that_they_asked_for(agent, approver):
    async with (
        approver.subscribe("badgeChanged", "count") as plain,
        approver.subscribe("badgeChanged", "waiting: count") as aliased,
    ):
        assert [await plain.next(), await aliased.next()] == [{"count": 0}, {"waiting": 0}]
        await agent.ask()
        assert [await plain.next(), await aliased.next()] == [{"count": 1}, {"waiting": 1}]


@both_protocols
async def test_an_item_is_followed_until_it_is_settled(agent, approver, twin, protocol):
    item = await agent.ask()
    select = "open targets { name } answer { outcome }"
    async with agent.on(twin).subscribe("itemChanged", select, id=item, protocol=protocol) as changes:
        assert await changes.next() == {"open": True, "targets": [{"name": "approver"}], "answer": None}

        await approver.call("addTarget", itemId=item, role="admin")
        assert {role["name"] for role in (await changes.next())["targets"]} == {"admin", "approver"}

        await approver.answer(item)
        assert (await changes.next())["answer"] == {"outcome": "APPROVED"}
        assert await changes.next() is None


async def test_following_a_settled_item_gives_it_once(agent, approver):
    item = await agent.ask()
    await approver.answer(item)
    async with approver.subscribe("itemChanged", "open", id=item) as changes:
        assert [await changes.next(), await changes.next()] == [{"open": False}, None]


async def test_one_socket_never_serves_stale_values(team, approver):
    async with approver.socket() as socket:
        for name in ("Before", "After"):
            await team.manage("renameWorkspace", name=name)
            await socket.start("workspace", "name", slug=team.slug)
            assert await socket.next() == {"name": name}


async def test_a_mutation_runs_over_a_socket(agent, approver):
    item = await agent.ask()
    async with approver.socket() as socket:
        await socket.start("answer", "open", input={"itemId": item, "decision": "DENY"})
        assert await socket.next() == {"open": False}
        await socket.start("answer", "open", input={"itemId": item, "decision": "APPROVE"})
        with refused("already_answered"):
            await socket.next()


@both_protocols
async def test_a_syntax_error_on_a_socket_is_reported(approver, protocol):
    async with approver.socket(protocol) as socket:
        kind = "subscribe" if protocol == PROTOCOLS[0] else "start"
        await socket.send(type=kind, id="1", payload={"query": "subscription { badgeChanged {"})
        assert "Syntax Error" in str(await socket.receive())


async def test_a_change_too_big_for_one_notification_still_wakes_everyone(team, approver):
    agents = [await team.agent() for _ in range(3)]
    items = [await agent.ask() for agent in agents for _ in range(80)]
    async with (
        approver.badges() as badges,
        agents[-1].subscribe("itemChanged", "open", id=items[-1]) as changes,
    ):
        await badges.until(count=240)
        await changes.until(open=True)
        assert await approver.dismiss(*items) == 240
        assert (await badges.next())["count"] == 0
        assert await changes.next() == {"open": False}


class Model:
    """What the queue ought to hold. Each step does one thing to the hub, and the same here."""

    ROLES = ("approver", "finance", "legal")

    def __init__(self, seed, agents, people):
        self.random = random.Random(seed)
        self.agents = agents
        self.people = people
        self.memberships = set()
        self.items = {}

    def queue(self, person):
        return [
            item
            for item, (team, roles) in self.items.items()
            if any((team, role, person) in self.memberships for role in roles)
        ]

    async def step(self):
        steps = [self.ask, self.join_or_leave]
        if self.items:
            steps += [self.answer, self.retarget, self.dismiss, self.dismiss_all, self.remove_member]
        [step] = self.random.choices(steps, [8, 8, 3, 4, 1, 0.3, 0.7][: len(steps)])
        await step(self.random.choice(list(self.agents)), self.random.choice(self.people))

    async def ask(self, team, _):
        roles = self.random.sample(self.ROLES, self.random.randint(1, 2))
        self.items[await self.agents[team].ask(roles=roles)] = team, set(roles)

    async def join_or_leave(self, team, person):
        role = self.random.choice(self.ROLES)
        await (team.revoke if (team, role, person) in self.memberships else team.grant)(role, person)
        self.memberships ^= {(team, role, person)}

    async def remove_member(self, team, person):
        if held := self.memberships & {(team, role, person) for role in self.ROLES}:
            await team.manage("removeMember", personId=person.id)
            self.memberships -= held

    async def answer(self, _, person):
        item = self.random.choice(list(self.items))
        if item in self.queue(person):
            await person.answer(item)
            del self.items[item]
        else:
            with refused("not_found"):
                await person.answer(item)

    async def retarget(self, *_):
        item, role = self.random.choice(list(self.items)), self.random.choice(self.ROLES)
        team, roles = self.items[item]
        if roles != {role}:
            await team.hub.operator.call(
                "removeTarget" if role in roles else "addTarget", itemId=item, role=role
            )
            roles ^= {role}

    async def dismiss(self, team, _):
        item = self.random.choice(list(self.items))
        await team.hub.operator.dismiss(item)
        del self.items[item]

    async def dismiss_all(self, team, _):
        await team.hub.operator.call("dismissAllFrom", agentId=self.agents[team].id)
        self.items = {item: facts for item, facts in self.items.items() if facts[0] is not team}


@pytest.mark.parametrize("seed", range(4))
async def test_live_badges_agree_with_fresh_reads_and_a_model(hub, twin, seed):
    teams = [await hub.team() for _ in range(2)]
    for team in teams:
        for role in Model.ROLES[1:]:
            await team.role(role)
    model = Model(seed, {team: await team.agent() for team in teams}, await hub.people(4))

    async with AsyncExitStack() as stack:
        sockets = {
            person: await stack.enter_async_context(person.on([hub, twin][n % 2]).badges(PROTOCOLS[n // 2]))
            for n, person in enumerate(model.people)
        }
        live = dict.fromkeys(model.people)

        async def check(person):
            expected = model.queue(person)
            fresh = (await person.http.get("/v1/action-items/count")).json()
            assert await person.queue() == expected
            assert await person.badge() == fresh["count"] == len(expected)
            while live[person] != fresh:
                live[person] = await sockets[person].next()

        for _ in range(12):
            for _ in range(model.random.randint(1, 12)):
                await model.step()
            await asyncio.gather(*map(check, model.people))
