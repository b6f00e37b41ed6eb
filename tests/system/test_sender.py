"""The sender as a process: a child of `serve`, one of several, or killed at a bad moment."""

import asyncio
import os
import signal

import pytest

from tests.harness import PushService, Sender, drained, eventually, serving
from tests.harness.process import living_processes
from tests.harness.webhooks import Receiver, at_least


@pytest.fixture
async def service():
    async with PushService() as service:
        yield service


async def child_of(hub, starts):
    """The server's only child, once a sender has started that many times."""

    async def started():
        return hub.log.count(Sender.READY) == starts

    await eventually(started, 60)
    [child] = await hub.children()
    return child


async def ended(pid):
    async def gone():
        return pid not in living_processes()

    await eventually(gone)


async def test_serve_keeps_one_sender_for_as_long_as_it_lives(database, service):
    async with serving(database, sender=True, HUB_OUTBOUND_ALLOW=service.origin) as hub:
        phone = await service.phone(hub.operator)
        os.kill(await child_of(hub, starts=1), signal.SIGKILL)
        await phone.test()
        await phone.push()
        await drained(hub, phone)

        child = await child_of(hub, starts=2)
        await hub.stop()
        assert child not in living_processes()

        # The service takes only pushes signed with the key that the phone subscribed under.
        await hub.start()
        assert await hub.operator.call("pushKey") == phone.server_key
        await phone.test()
        await phone.push(2)

        child = await child_of(hub, starts=3)
        await hub.kill()
        await ended(child)


async def test_senders_share_the_work_and_one_that_is_killed_loses_none(database, service):
    # However slow the machine, a push that the service stalls is not tried again.
    async with serving(database, timings={"push_timeout": 60}, HUB_OUTBOUND_ALLOW=service.origin) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        phones = await service.phones(person, 620)
        await agent.ask()  # No sender runs yet.

        service.stall()
        async with Sender(hub, {"push_timeout": 3, "lease_margin": 0.5}) as killed:
            await service.has_stalled(200)
            await killed.kill()
            await service.has_no_connections()
            assert not any(phone.pushes for phone in phones)
            service.resume()
            async with Sender(hub) as first, Sender(hub) as second:
                await drained(hub, *phones, timeout=60)
                assert {len(phone.pushes) for phone in phones} == {1}

                # One sender has at most 599 pushes under way at a service, so both must take part.
                other = await hub.team()
                await other.grant("approver", person)
                for phone in phones:
                    phone.attempts.clear()
                service.stall()
                await (await other.agent()).ask()
                await service.has_stalled(len(phones))
                service.resume()
                await drained(hub, *phones)
                assert await asyncio.gather(first.stop(), second.stop()) == [0, 0]
                assert {(len(phone.attempts), len(phone.pushes)) for phone in phones} == {(1, 2)}


async def test_a_webhook_that_times_out_or_whose_sender_is_killed_is_sent_again(database):
    async with (
        Receiver().listening() as receiver,
        serving(database, HUB_OUTBOUND_ALLOW=receiver.origin) as hub,
        Sender(hub, {"webhook_timeout": 1, "lease_margin": 1}) as killed,
    ):
        team = await hub.team()
        hook = await receiver.hook(team, kinds=["item.raised"])
        hook.flowing.clear()
        item = await (await team.agent()).ask()
        *_, first = await hook.log()
        assert first["failure"] == "The receiver did not answer in time."

        await at_least(2, hook.requests)
        await killed.kill()
        hook.flowing.set()
        async with Sender(hub):

            async def latest_success():
                return (await hook.log())[0]["status"]

            assert await eventually(latest_success) == 204
        assert {event["item"]["id"] for event in await hook.events()} == {item}
