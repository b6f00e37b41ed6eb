"""The sender as a process: a child of `serve`, one of several, or killed at a bad moment."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness import PushService, Sender, drained, eventually, serving


@pytest.fixture
async def service():
    async with PushService() as service:
        yield service


def processes():
    """The parent of each living process, by id."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent, *_ = stat.read_text().rpartition(")")[2].split()
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


async def child_of(hub, starts):
    """The server's only child, once a sender has started that many times."""

    async def started():
        return hub.log.count(Sender.READY) == starts

    await eventually(started, 60)
    [child] = [pid for pid, parent in processes().items() if parent == hub.process.pid]
    return child


async def ended(pid):
    async def gone():
        return pid not in processes()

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
        assert child not in processes()

        # The service takes only pushes signed with the key that the phone subscribed under.
        await hub.start()
        assert await hub.operator.call("pushKey") == phone.server_key
        await phone.test()
        await phone.push(2)

        child = await child_of(hub, starts=3)
        await hub.kill()
        await ended(child)


async def test_senders_share_the_work_and_one_that_is_killed_loses_none(database, service):
    async with serving(database, HUB_OUTBOUND_ALLOW=service.origin) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        phones = await service.phones(person, 320)
        await agent.ask()  # No sender runs yet.

        service.stall()
        async with Sender(hub) as first:
            await service.has_stalled(200)
            await first.kill()
            assert not any(phone.pushes for phone in phones)
            service.resume()
            async with Sender(hub) as second:
                await first.start()
                await drained(hub, *phones, patience=60)
                assert {len(phone.pushes) for phone in phones} == {1}

                # One sender has at most 300 pushes under way at a service, so both must take part.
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
