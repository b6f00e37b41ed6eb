"""The live stores of client-js, and answering, in Node."""

import asyncio

import pytest

from holdhub.app.http.graphql_sockets import MAX_OPERATIONS
from tests.client.js.person import connected
from tests.harness import eventually
from tests.harness.relay import relay


def counting(count):
    return lambda badge: badge["count"] == count


def listing(*ids):
    return lambda queue: [item["id"] for item in queue["items"]] == list(ids)


async def issued(hub, person, **options):
    return await hub.operator.call("issueToken", "token", personId=person.id, **options)


async def test_the_stores_follow_an_item_from_its_raise_to_its_result(hub, team, agent, approver):
    async with connected(hub.url, token=approver.token) as person:
        badge, queue = person.follow("badge"), person.follow("queue")
        await badge.until(check=counting(0))
        assert badge.snapshots[0] == {"status": "connecting"}

        raised = await agent.ask(tool="pay", arguments={"cents": 2**64 + 1}, approvalsRequired=2, body="Why")
        await badge.until(check=counting(1))
        await queue.until(check=listing(raised))
        item = person.follow("item", raised)
        assert (await item.until())["data"]["argumentsText"] == '{"cents":18446744073709551617}'

        await (await team.person()).answer(raised)
        await queue.until(check=lambda queue: len(queue["items"][0]["approvedBy"]) == 1)
        answered = await person.call("answer", {"itemId": raised, "decision": "APPROVE"})
        assert answered["data"]["answer"]["outcome"] == "APPROVED"
        await queue.until(check=listing())
        await badge.until(check=counting(0))

        await agent.redeem(raised, tool="pay", arguments={"cents": 2**64 + 1})
        await agent.call("reportResult", itemId=raised, succeeded=True)
        assert (await item.until(check=lambda item: item["result"]))["data"]["body"] == "Why"


async def test_an_edit_keeps_its_large_integers_and_a_late_answer_names_who_came_first(hub, agent, approver):
    raised = await agent.ask(tool="pay", arguments={"id": 1}, editable=True)
    edit = {"id": 2**70 + 1, "__proto__": {"text": "9007199254740993"}, "small": -7, "real": 1.5e300}
    async with connected(hub.url, token=f" Bearer {approver.token}\n") as person:
        await person.call("answer", {"itemId": raised, "decision": "APPROVE", "arguments": edit})
        query = "query($id: ID!) { actionItem(id: $id) { answer { arguments } } }"
        read = await person.call("query", query, {"id": raised})
        late = await person.call("answer", {"itemId": raised, "decision": "DENY"})

    assert (await agent.item(raised, "answer { arguments }"))["answer"]["arguments"] == edit
    assert read["data"]["actionItem"]["answer"]["arguments"] == edit
    assert (late["error"]["name"], late["error"]["answeredBy"]) == ("AlreadyAnswered", approver.name)


async def test_a_long_queue_is_read_in_pages_and_filtered(hub, team, approver):
    for _ in range(3):
        agent = await team.agent()
        await asyncio.gather(*(agent.ask() for _ in range(70)))
    question = await agent.ask(kind="QUESTION")
    async with connected(hub.url, token=approver.token) as person:
        some, every = (person.follow("queue", {"first": first}) for first in (205, 1000))
        for queue, count, more in (some, 205, True), (every, 211, False):
            data = (await queue.until())["data"]
            assert (len({item["id"] for item in data["items"]}), data["hasMore"]) == (count, more)
        await person.follow("queue", {"filter": {"kind": "QUESTION"}}).until(check=listing(question))


async def test_more_items_are_followed_than_a_socket_has_subscriptions(hub, agent, approver, manager):
    raised = await agent.ask()
    async with connected(hub.url, token=approver.token) as person:
        items = [person.follow("item", raised) for _ in range(MAX_OPERATIONS + 1)]
        await items[-1].until(check=bool)
        await person.follow("badge").until(check=counting(1))
        await manager.pause(agent)
        await items[-1].until(check=lambda item: item["verdict"]["kind"] == "SUSPENDED")


async def test_an_item_leaves_the_store_with_the_role_that_showed_it(hub, team, agent, approver):
    raised = await agent.ask()
    async with connected(hub.url, token=approver.token) as person:
        item = person.follow("item", raised)
        await item.until(check=bool)
        await team.revoke("approver", approver)
        assert (await item.until(check=lambda data: data is None))["error"]["name"] == "NotFound"


async def test_offline_the_badge_has_no_count_and_afterwards_everything_catches_up(hub, agent, approver):
    first = await agent.ask()
    async with relay(hub.url) as wire, connected(wire.url, token=approver.token) as person:
        badge, queue = person.follow("badge"), person.follow("queue")
        await queue.until(check=listing(first))
        with wire.down():
            assert "data" not in await badge.until("offline")
            await queue.until("offline", listing(first))
            unsent = await person.call("answer", {"itemId": first, "decision": "APPROVE"})
            assert unsent["error"]["name"] == "Unreachable"
            second = await agent.ask()
            back = len(queue.snapshots)
        await badge.until(check=counting(2))
        await queue.until(check=listing(first, second))
    assert all(
        listing(first, second)(each["data"]) for each in queue.snapshots[back:] if each["status"] == "current"
    )


async def test_an_expired_token_is_renewed_once_for_all_stores(hub, agent, approver, tmp_path):
    file = tmp_path / "token"
    file.write_text((await issued(hub, approver, expiresInSeconds=3))["token"])
    async with connected(hub.url, tokenFile=file) as person:
        badge, queue, asked = (
            person.follow("badge"),
            person.follow("queue"),
            person.printed["asked for a token"],
        )

        async def was_asked(times):
            return len(asked) == times

        await eventually(lambda: was_asked(1))
        await badge.until()
        file.write_text((await issued(hub, approver))["token"])
        await eventually(lambda: was_asked(2))
        raised = await agent.ask()
        await badge.until(check=counting(1))
        await queue.until(check=listing(raised))
    assert len(asked) == 2
    assert "signed-out" not in {each["status"] for each in badge.snapshots + queue.snapshots}


async def test_a_write_with_a_dead_token_is_sent_again_with_a_new_one(hub, agent, approver, tmp_path):
    made = await approver.call("createToken", "id token", label="Short")
    (file := tmp_path / "token").write_text(made["token"])
    async with connected(hub.url, tokenFile=file) as person:
        assert await person.call("query", "{ badgeCount }", {}) == {"data": {"badgeCount": 0}}
        await approver.call("revokeToken", id=made["id"])
        file.write_text(approver.token)
        answered = await person.call("answer", {"itemId": await agent.ask(), "decision": "DENY"})
    assert answered["data"]["answer"]["outcome"] == "DENIED"


async def test_a_token_that_ends_signs_every_store_out_and_empties_it(hub, agent, approver):
    await agent.ask()
    made = await approver.call("createToken", "id token", label="Short")
    async with connected(hub.url, token=made["token"]) as person:
        stores = person.follow("badge"), person.follow("queue")
        for store in stores:
            await store.until()
        await approver.call("revokeToken", id=made["id"])
        for store in stores:
            assert "data" not in await store.until("signed-out")


async def test_after_reconnect_the_next_person_is_never_shown_the_last_ones_items(
    hub, agent, approver, manager, tmp_path
):
    raised = await agent.ask()
    (file := tmp_path / "token").write_text(approver.token)
    async with relay(hub.url) as wire, connected(wire.url, tokenFile=file) as person:
        queue, item = person.follow("queue"), person.follow("item", raised)
        await queue.until(check=listing(raised))
        await item.until(check=bool)
        file.write_text(manager.token)
        with wire.down():
            await person.call("reconnect")
            for store in queue, item:
                assert "data" not in await store.until("offline")
        await queue.until(check=listing())
        assert (await item.until())["error"]["name"] == "NotFound"


@pytest.mark.parametrize(
    ("given", "status"), [("", "signed-out"), ("wrong", "signed-out"), (None, "offline")]
)
async def test_it_recovers_when_the_token_function_does(hub, approver, tmp_path, given, status):
    """With no file, the function throws."""
    file = tmp_path / "token"
    if given is not None:
        file.write_text(given)
    async with connected(hub.url, tokenFile=file) as person:
        badge = person.follow("badge")
        await badge.until(status)
        file.write_text(approver.token)
        await badge.until(check=counting(0), timeout=40)


async def test_a_refused_subscription_says_why_and_leaves_the_others_running(hub, agent, approver):
    async with connected(hub.url, token=approver.token) as person:
        wrong, badge = person.follow("watch", "subscription { nothing }", {}), person.follow("badge")
        assert (await wrong.until())["error"]["name"] == "InvalidInput"
        await agent.ask()
        await badge.until(check=counting(1))
