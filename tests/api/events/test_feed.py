"""The event feed: what is recorded, who may read it, cursors, read state and notices."""

import asyncio

import pytest

from tests.harness import PROTOCOLS, eventually, own_hub, race, refused, serving, unique
from tests.harness.turns import claim, finish, held, ids, park

EVENT = "id cursor kind summary body at workspace { slug } actor { id kind } subject { id } item { id }"
# Holds each commit back for a moment after its events are written, so that a later writer could overtake.
SLOW_COMMITS = """
    CREATE FUNCTION delay_commit() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_sleep(pg_backend_pid() % 3 * 0.005); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER delay_commit AFTER INSERT ON events INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION delay_commit();
"""

hub, twin = own_hub.hub, own_hub.twin


@pytest.fixture(scope="module")
async def own(postgres):
    """A hub with one slot an agent, whose commits are slow."""
    async with serving(await postgres.create_database(), HUB_INBOX_ACTION_PER_AGENT=1) as hub:
        async with hub.sql() as sql:
            await sql.execute(SLOW_COMMITS)
        yield hub


async def page(reader, select=EVENT, **arguments):
    found = await reader.call(
        "events", f"nodes {{ {select} }} pageInfo {{ hasNextPage endCursor }}", **arguments
    )
    return {"nodes": found["nodes"], **found["pageInfo"]}


class Feed:
    """One reader's place in the feed."""

    def __init__(self, reader, cursor):
        self.reader = reader
        self.cursor = cursor

    @classmethod
    async def from_now(cls, reader):
        return cls(reader, (await page(reader, "id", newestFirst=True, first=1))["endCursor"])

    async def news(self, select=EVENT, **arguments):
        found = await page(self.reader, select, after=self.cursor, **{"first": 200, **arguments})
        self.cursor = found["endCursor"]
        return found["nodes"]

    async def kinds(self):
        return [event["kind"] for event in await self.news()]


async def feeds(**readers):
    return {name: await Feed.from_now(reader) for name, reader in readers.items()}


async def told(feeds):
    """The kinds that each reader has newly been told of, leaving out those who heard nothing."""
    return {name: kinds for name, feed in feeds.items() if (kinds := await feed.kinds())}


async def post(agent, title="Heads up", **arguments):
    return await agent.call("postNotice", EVENT, title=title, **arguments)


async def mark(reader, cursor):
    return (await reader.call("markRead", "unreadCount", cursor=cursor))["unreadCount"]


async def caught_up(reader):
    feed = await Feed.from_now(reader)
    assert await mark(reader, feed.cursor) == 0
    return feed


@pytest.fixture
async def everyone(hub, team, agent, approver, manager):
    """The feeds, from now on, of one reader of every sort."""
    return await feeds(
        agent=agent,
        approver=approver,
        manager=manager,
        operator=hub.operator,
        colleague=await team.person(await team.role("finance")),
        other_agent=await team.agent(),
        stranger=await (await hub.team()).person("admin", "approver"),
    )


@pytest.fixture
async def quiet(everyone):
    """`everyone`, past the events that setting them up caused."""
    await told(everyone)
    return everyone


# What is recorded


async def test_an_items_life_is_recorded_with_its_actors(team, agent, approver):
    await team.role("finance")
    feed = await Feed.from_now(approver)

    item = await agent.ask("Refund order 17?")
    await approver.call("addTarget", itemId=item, role="finance")
    await approver.call("removeTarget", itemId=item, role="finance")
    await approver.answer(item)
    await agent.call("redeemApproval", itemId=item)
    await agent.call("reportResult", itemId=item, succeeded=True)

    events = await feed.news()
    assert [(event["kind"], event["actor"]["id"]) for event in events] == [
        ("item.raised", agent.id),
        ("item.retargeted", approver.id),
        ("item.retargeted", approver.id),
        ("item.settled", approver.id),
        ("item.redeemed", agent.id),
        ("item.reported", agent.id),
    ]
    assert {(event["item"]["id"], event["workspace"]["slug"]) for event in events} == {(item, team.slug)}
    assert "Refund order 17?" in events[0]["summary"]


@pytest.mark.parametrize(
    "how", ["dismiss", "dismissAllFrom", "releaseHold", "discardTurn", "revokeAgent", "expiry"]
)
async def test_every_way_to_settle_an_item_is_recorded_once(agent, approver, manager, how):
    feed = await Feed.from_now(approver)
    turn = await park(agent, items=[{"title": "May I?", "expiresInSeconds": 1 if how == "expiry" else None}])
    [item] = ids(turn["items"])
    arguments = {
        "dismiss": {"itemIds": [item]},
        "dismissAllFrom": {"agentId": agent.id},
        "releaseHold": (await agent.item(item, "hold { id }"))["hold"],
        "discardTurn": {"id": turn["id"]},
        "revokeAgent": {"agentId": agent.id},
    }

    if how == "expiry":
        assert await agent.outcome(item, wait=20) == "EXPIRED"
    else:
        await manager.call(how, **arguments[how])

    raised, settled = await feed.news()
    assert (raised["kind"], settled["kind"], settled["item"]) == ("item.raised", "item.settled", {"id": item})
    assert settled["actor"]["kind"] == "HUB" if how == "expiry" else settled["actor"]["id"] == manager.id


async def test_repeats_and_refusals_record_nothing(team, agent, approver):
    rival = await team.person()
    feed = await Feed.from_now(approver)

    for _ in range(2):
        spent, revoked = [await agent.ask(idempotencyKey=key) for key in ("spent", "revoked")]
    for _ in range(2):
        await approver.call("addTarget", itemId=spent, role="approver")
        await approver.answer(revoked)
    for _ in range(2):
        await approver.answer(spent)
        await approver.call("revokeApproval", itemId=revoked)
        await agent.call("redeemApproval", itemId=spent, attempt="one")
        await agent.call("reportResult", itemId=spent, succeeded=False)
    with refused("already_answered"):
        await rival.answer(spent, "DENY")
    assert await rival.dismiss(spent) == 0

    happened = ["raised", "raised", "settled", "settled", "revoked", "redeemed", "reported"]
    assert await feed.kinds() == [f"item.{what}" for what in happened]


async def test_an_answer_rewrites_no_event(agent, approver):
    before = await Feed.from_now(approver)
    after = Feed(approver, before.cursor)
    item = await agent.ask()
    [raised] = await before.news()

    await approver.answer(item)

    assert (await after.news())[0] == raised


async def test_each_change_to_who_may_do_what_is_recorded(team, approver, manager):
    feed = await Feed.from_now(manager)

    async def records(kind, field, select="", /, subject=None, **arguments):
        result = await manager.call(field, select, **arguments)
        [event] = await feed.news()
        assert (event["kind"], event["actor"]["id"]) == (kind, manager.id)
        assert event["workspace"] == {"slug": team.slug}
        assert subject is None or event["subject"] == {"id": subject}
        assert event["summary"]
        assert "hh_" not in str(event)
        return result

    here = {"workspace": team.slug}
    membership = {**here, "role": "finance", "personId": approver.id, "subject": approver.id}
    await records("workspace.renamed", "renameWorkspace", **here, name="Payments")
    await records("role.created", "createRole", **here, name="finance")
    await records("role.updated", "updateRole", **here, role="finance", authorities=["AGENTS_INHIBIT"])
    await records("role.granted", "grantRole", **membership)
    await records("role.revoked", "revokeRole", **membership)
    invitation = await records("invitation.created", "createInvitation", "id", **here, roles=["finance"])
    await records("invitation.revoked", "revokeInvitation", **invitation)
    await records("role.deleted", "deleteRole", **here, role="finance")
    await records("role.updated", "setDefaultRole", **here, role="admin")
    await records("role.revoked", "removeMember", **here, personId=approver.id, subject=approver.id)
    made = (await records("agent.created", "createAgent", "agent { id }", **here, name="bot"))["agent"]["id"]
    await records("agent.rotated", "rotateAgentToken", agentId=made, subject=made)
    await records("agent.revoked", "revokeAgent", agentId=made, subject=made)


async def test_granting_what_is_held_or_revoking_what_is_not_records_nothing(team, approver, manager):
    feed = await Feed.from_now(manager)

    await team.grant("approver", approver)
    await team.revoke("admin", approver)

    assert await feed.kinds() == []


async def test_accepting_an_invitation_is_recorded(hub, team, manager):
    invitation = await team.manage("createInvitation", "code", roles=["approver"])
    newcomer = await hub.person()
    feed = await Feed.from_now(manager)

    await newcomer.call("acceptInvitation", **invitation)

    [event] = await feed.news()
    assert (event["kind"], event["subject"]) == ("role.granted", {"id": newcomer.id})


async def test_a_new_workspace_is_recorded(hub):
    feed = await Feed.from_now(hub.operator)

    team = await hub.team()

    [created] = [event for event in await feed.news() if event["kind"] == "workspace.created"]
    assert (created["workspace"], created["actor"]["id"]) == ({"slug": team.slug}, hub.operator.id)


# Who may read it


async def test_an_items_events_are_as_private_as_the_item(agent, approver, quiet):
    item = await agent.ask()
    await approver.answer(item)
    await approver.call("revokeApproval", itemId=item)

    kinds = ["item.raised", "item.settled", "item.revoked"]
    assert await told(quiet) == {"agent": kinds, "approver": kinds}


async def test_an_items_events_follow_its_roles_as_they_are_now(team, agent, approver):
    colleague = await team.person(await team.role("finance"))
    await team.grant(await team.role("lobby", []), approver)
    item = await agent.ask()

    async def sees(reader):
        events = (await page(reader, "kind item { id }", newestFirst=True))["nodes"]
        return "item.raised" in {event["kind"] for event in events}

    assert [await sees(approver), await sees(colleague)] == [True, False]
    await approver.call("addTarget", itemId=item, role="finance")
    await team.revoke("approver", approver)
    assert [await sees(approver), await sees(colleague)] == [False, True]


async def test_what_may_not_be_read_is_not_counted_or_waited_for(hub, team, agent):
    colleague = await team.person(await team.role("finance"))
    feed = await caught_up(colleague)
    waiting = await hub.waiting(feed.news(waitSeconds=60))
    async with colleague.subscribe("eventAdded", EVENT, after=feed.cursor) as socket:
        await agent.ask("Secret")
        await post(agent, "Secret")
        assert await colleague.call("unreadCount") == 0

        notice = await post(agent, roles=["finance"])

        assert ids(await waiting) == ids([await socket.next()]) == [notice["id"]]


async def test_a_subscriber_who_loses_a_role_hears_no_more_of_it(team, agent):
    person = await team.person("approver", await team.role("finance"))
    async with person.subscribe("eventAdded", "kind", after=(await Feed.from_now(person)).cursor) as socket:
        await team.revoke("approver", person)
        await agent.ask()
        await post(agent, roles=["finance"])

        assert [(await socket.next())["kind"] for _ in range(2)] == ["role.revoked", "notice.posted"]


@pytest.mark.parametrize(
    ("scope", "also"),
    [
        ("SESSION", []),
        ("AGENT", []),
        ("WORKSPACE", ["other_agent"]),
        ("PLATFORM", ["other_agent", "stranger"]),
    ],
)
async def test_a_pause_is_told_to_the_workspace_and_the_agents_it_covers(team, agent, quiet, scope, also):
    feed = await Feed.from_now(agent)

    async with held(team, scope, agent=agent) as hold:
        [taken] = await feed.news()

    readers = ["agent", "approver", "manager", "operator", "colleague", *also]
    assert await told(quiet) == {name: ["hold.taken", "hold.released"] for name in readers}
    assert taken["workspace"] == (None if scope == "PLATFORM" else {"slug": team.slug})
    assert taken["actor"]["id"] == team.hub.operator.id
    assert hold["reason"] in taken["summary"] + (taken["body"] or "")


async def test_a_pause_that_runs_out_is_released_by_the_hub(agent, manager):
    feed = await Feed.from_now(agent)
    pause = {"scope": "AGENT", "strength": "SUSPENDED", "reason": "Deploy", "expiresInSeconds": 1}
    await manager.call("takeHold", input={**pause, "agentId": agent.id})
    await feed.news(first=1)

    [released] = await feed.news(waitSeconds=20)

    assert (released["kind"], released["actor"]["kind"]) == ("hold.released", "HUB")


async def test_administration_is_told_to_managers_and_its_subject(team, approver, quiet):
    await team.manage("createInvitation", roles=["finance"])
    await team.grant("finance", approver)

    both = ["invitation.created", "role.granted"]
    assert await told(quiet) == {"manager": both, "operator": both, "approver": ["role.granted"]}


@pytest.mark.parametrize("field", ["name", "roles { name }", "holds { reason }"])
async def test_old_events_show_a_removed_person_nothing_new_of_the_workspace(team, approver, field):
    feed = await Feed.from_now(approver)
    await team.manage("removeMember", personId=approver.id)
    await team.manage("renameWorkspace", name="Secret plans")
    await team.role("secret role")
    pause = {"scope": "WORKSPACE", "strength": "SUSPENDED", "reason": "Secret reason", "workspace": team.slug}
    await team.hub.operator.call("takeHold", input=pause)

    response = await approver.post(
        f"{{ events(newestFirst: true) {{ nodes {{ workspace {{ {field} }} }} }} }}"
    )

    assert "secret" not in response.text.lower()
    assert await feed.kinds() == ["role.revoked"]


async def test_credentials_are_told_to_operators_and_their_owner(approver, quiet):
    token = await approver.call("createToken", "id", label="script")
    await approver.call("revokeToken", **token)
    await approver.call("changePassword", new=unique("password"))

    kinds = ["token.created", "token.revoked", "password.changed"]
    assert await told(quiet) == {"approver": kinds, "operator": kinds}


async def test_only_a_turns_bad_end_is_told_and_never_its_state(agent, manager, quiet):
    feed = await Feed.from_now(manager)
    turns = [await park(agent, state="private notes") for _ in range(3)]
    await finish(agent, await claim(agent))
    assert await told(quiet) == {}

    await finish(agent, await claim(agent), error="No stock")
    await manager.call("discardTurn", id=turns[2]["id"])

    kinds = ["turn.failed", "turn.discarded"]
    assert await told(quiet) == {"agent": kinds, "manager": kinds, "operator": kinds}
    events = str(await feed.news())
    assert "No stock" in events
    assert "private notes" not in events


async def test_the_feed_needs_a_credential(hub):
    for field in ("events", "unreadCount"):
        with refused("unauthenticated"):
            await hub.client().call(field)


# Cursors


async def test_pages_run_both_ways(agent, approver):
    start = (await Feed.from_now(approver)).cursor
    notices = [await post(agent, f"Notice {n}") for n in range(4)]

    first = await page(approver, after=start, first=2)
    second = await page(approver, after=first["endCursor"], first=2)
    empty = await page(approver, after=second["endCursor"])
    newest = await page(approver, newestFirst=True, first=2)
    older = await page(approver, newestFirst=True, first=2, after=newest["endCursor"])

    assert first["nodes"] + second["nodes"] == notices
    assert (first["hasNextPage"], second["hasNextPage"]) == (True, False)
    assert empty == {"nodes": [], "hasNextPage": False, "endCursor": notices[-1]["cursor"]}
    assert newest["nodes"] + older["nodes"] == notices[::-1]


@pytest.mark.parametrize("cursor", ["nonsense", "-1", "9" * 40, "a\0b"], ids=["word", "minus", "huge", "nul"])
async def test_a_cursor_that_the_hub_never_gave_is_refused(approver, cursor):
    with refused("invalid_input"):
        await page(approver, after=cursor)
    with refused("invalid_input"):
        await mark(approver, cursor)
    async with approver.subscribe("eventAdded", after=cursor) as socket:
        with refused("invalid_input"):
            await socket.next()


async def test_a_long_poll_returns_at_the_next_event_from_any_process(hub, agent, approver, twin):
    feed = await Feed.from_now(approver.on(twin))
    assert await feed.news(waitSeconds=1) == []
    waiting = await hub.waiting(feed.news(waitSeconds=60))

    notice = await post(agent)

    assert await waiting == [notice]


async def test_a_long_poll_hears_of_a_workspace_joined_while_it_waits(hub, approver):
    feed, elsewhere = await Feed.from_now(approver), await hub.team()
    async with approver.subscribe("eventAdded", EVENT, after=feed.cursor) as socket:
        waiting = await hub.waiting(feed.news(waitSeconds=60))

        await elsewhere.grant("approver", approver)

        assert "role.granted" in [event["kind"] for event in await waiting]
        await socket.until(kind="role.granted")
        notice = await post(await elsewhere.agent())
        assert await socket.next() == notice


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_subscription_catches_up_and_then_follows(agent, approver, twin, protocol):
    seen, missed = await post(agent), await post(agent)

    async with approver.on(twin).subscribe("eventAdded", EVENT, protocol, after=seen["cursor"]) as socket:
        assert await socket.next() == missed
        notices = [await post(agent) for _ in range(3)]
        assert [await socket.next() for _ in notices] == notices


async def test_a_subscription_without_a_cursor_starts_from_now(agent, approver):
    await post(agent, "Old")

    async with approver.subscribe("eventAdded", "summary") as socket:
        first = asyncio.ensure_future(socket.next())

        async def heard():  # Nothing says when the subscription has begun.
            await post(agent, "New")
            return first.done()

        await eventually(heard)

    assert await first == {"summary": "New"}


async def test_a_reader_sees_every_event_once_while_16_writers_commit_out_of_order(own):
    reader, writers = await own.person(), []
    async with serving(own.database) as second:
        for _ in range(4):
            team = await own.team()
            await team.grant("approver", reader)
            writers += [(await team.agent()).on(server) for server in (own, second) * 2]
        feed = await Feed.from_now(reader)
        start, polled = feed.cursor, []

        async def write(agent):
            return [(await post(agent))["id"] for _ in range(14)]

        async def write_all():
            written = await asyncio.gather(*map(write, writers))
            return written, (await post(writers[0], "Last"))["id"]

        async with reader.subscribe("eventAdded", "id summary", after=start) as socket:

            async def listen():
                heard = [await socket.next()]
                while heard[-1]["summary"] != "Last":
                    heard.append(await socket.next())
                return heard

            writing, listening = asyncio.ensure_future(write_all()), asyncio.ensure_future(listen())
            while not polled or polled[-1]["summary"] != "Last":
                news = await feed.news("id summary", waitSeconds=20)
                assert news
                polled += news
            (written, last), heard = await writing, await listening

    assert sorted(ids(polled)) == sorted([last, *(event for own_events in written for event in own_events)])
    assert heard == polled
    for own_events in written:
        assert [event for event in ids(polled) if event in own_events] == own_events
    async with reader.subscribe("eventAdded", "id summary", after=start) as late:
        assert [await late.next() for _ in polled] == polled


# Read state


async def test_read_state_is_each_persons_own_and_never_moves_back(team, agent, approver, twin):
    colleague = await team.person()
    feed, _ = await caught_up(approver), await caught_up(colleague)
    first, second, third = [(await post(agent))["cursor"] for _ in range(3)]
    assert await approver.call("unreadCount") == 3

    assert await mark(approver, second) == 1
    assert await mark(approver, first) == 1

    assert [event["read"] for event in await feed.news("read")] == [True, True, False]
    assert [await approver.on(twin).call("unreadCount"), await colleague.call("unreadCount")] == [1, 3]
    await asyncio.gather(*(mark(colleague, cursor) for cursor in [third, second, first] * 3))
    assert await colleague.call("unreadCount") == 0


async def test_reading_settles_nothing_and_answering_reads_nothing(agent, approver):
    item = await agent.ask()

    await caught_up(approver)

    assert await approver.queue() == [item]
    await approver.answer(item)
    assert await approver.call("unreadCount") == 1


# Notices


async def test_a_notice_goes_to_its_roles_or_else_the_default_one(team, agent, quiet):
    notice = await post(agent, "<b>Sent</b> 40 refunds 🙂", body="All *fine*.")
    assert (await told(quiet)).keys() - {"agent"} == {"approver"}

    await post(agent, roles=[" FINANCE ", "admin", "finance"])

    heard = await told(quiet)
    heard.pop("agent", None)
    assert heard == {name: ["notice.posted"] for name in ("colleague", "manager", "operator")}
    assert (notice["summary"], notice["body"]) == ("<b>Sent</b> 40 refunds 🙂", "All *fine*.")
    assert (notice["actor"]["id"], notice["item"]) == (agent.id, None)


async def test_a_role_that_only_a_notice_named_can_be_deleted_without_widening_it(team, agent, approver):
    feed = await Feed.from_now(approver)
    await post(agent, roles=[await team.role("finance")])

    await team.manage("deleteRole", role="finance")
    await team.grant(await team.role("finance"), approver)

    assert await feed.kinds() == ["role.granted"]


@pytest.mark.parametrize(
    ("arguments", "code", "saying"),
    [
        ({"title": "  "}, "invalid_input", "title"),
        ({"title": "x" * 501}, "too_large", "title"),
        ({"body": "x" * 102_401}, "too_large", "body"),
        ({"body": "a\0b"}, "invalid_input", "body"),
        ({"roles": ["nobody"]}, "invalid_input", "approver"),
    ],
    ids=["blank", "long title", "long body", "nul", "role"],
)
async def test_a_bad_notice_is_refused(agent, approver, arguments, code, saying):
    feed = await Feed.from_now(approver)

    with refused(code, saying):
        await post(agent, **arguments)

    assert await feed.news() == []


async def test_people_and_stopped_agents_post_no_notices(team, agent, manager):
    with refused("forbidden"):
        await post(manager)
    async with held(team, "AGENT", "STOPPED", agent) as stop:
        with refused("stopped", stop["reason"]):
            await post(agent)
    async with held(team, "AGENT", agent=agent):
        assert (await post(agent))["kind"] == "notice.posted"


async def test_notices_and_unread_events_never_touch_the_badge_or_the_caps(own):
    team = await own.team()
    agent, approver = await team.agent(), await team.person()
    await caught_up(approver)

    async with approver.badges() as badges:
        assert (await badges.next())["count"] == 0
        for _ in range(3):
            await post(agent)
        assert (await approver.badge(), await approver.call("unreadCount")) == (0, 3)
        assert await agent.call("verdict", "kind") == {"kind": "PROCEED"}

        item = await agent.ask()

        assert (await badges.next())["count"] == 1
        with refused("rate_limited"):
            await agent.ask()
        await post(agent, "At the cap")
        await caught_up(approver)
        await approver.answer(item)
        assert (await badges.next())["count"] == 0


async def test_an_agent_posts_600_notices_a_minute_across_processes(team, agent, twin):
    async def burst(writer):
        return [await race([writer.call("postNotice", title="Again")]) for _ in range(76)]

    bursts = await asyncio.gather(*map(burst, [agent, agent.on(twin)] * 4))

    refusals = [refusal for tries in bursts for _, refusals in tries for refusal in refusals]
    assert [refusal.code for refusal in refusals] == ["too_many_requests"] * 8
    assert (refusals[0].response.status_code, refusals[0].extensions["retryable"]) == (429, True)
    assert 0 < int(refusals[0].response.headers["retry-after"]) <= 60
    assert await agent.ask()
    assert await post(await team.agent())
