"""Memory follows the reply, and each workspace has only its share of the bytes in flight."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from holdhub.schema.api import SCHEMA
from holdhub.schema.runtime import documents, limits
from tests.harness import PROTOCOLS, eventually, refused
from tests.harness.memory import MB, growth, measured_hub, raw_post, request, send, small_window

PARK = request("parkTurn", "id", input={"session": "chat", "state": "x" * 8_000_000})
BODY = "b" * 100_000


@pytest.fixture(scope="module")
async def hub(postgres):
    async with measured_hub(postgres) as hub:
        yield hub


def aliases(count, field):
    return " ".join(f"a{number}: {field}" for number in range(count))


async def park_items(agent, count, **fields):
    items = [{"title": "T" * 500, **fields}] * count
    await agent.call("parkTurn", input={"session": "chat", "state": "", "items": items})


async def test_aliases_that_select_only_ids_load_no_texts(hub, agent):
    await park_items(agent, 10, body=BODY, arguments=BODY * 2, metadata=BODY * 2)
    pages = " ".join(f"a{first}: raisedItems(first: {first}) {{ nodes {{ id }} }}" for first in range(10, 22))
    before = hub.proxy.bytes_read
    await agent.graphql(f"{{ {pages} }}")
    assert hub.proxy.bytes_read - before < 3 * len(BODY)


async def test_a_result_with_too_much_text_is_refused_before_any_is_loaded(hub, agent):
    await park_items(agent, 10, body=BODY)
    before = hub.proxy.bytes_read
    result = (await agent.post(f"{{ raisedItems {{ nodes {{ {aliases(300, 'body')} }} }} }}")).json()
    assert hub.proxy.bytes_read - before < len(BODY)
    assert {error["extensions"]["code"] for error in result["errors"]} == {"too_large"}
    assert len(result["errors"]) <= 100


async def test_aliases_of_short_fields_count_towards_a_results_size(hub, agent):
    await park_items(agent, 30)
    page = f"fragment F on ActionItemConnection {{ nodes {{ {aliases(4, 'id')} {'a' * 500_000}: title }} }}"
    with growth(hub) as memory, refused("too_large", "MB"):
        await agent.graphql(f"{{ {aliases(20, 'raisedItems { ...F }')} }} {page}")
    assert memory.peak < 200


async def test_turns_that_are_parked_at_once_take_only_a_share(hub, agent):
    with growth(hub) as memory:
        results = await asyncio.gather(*(send(agent, PARK) for _ in range(12)))
    assert all(result["data"]["parkTurn"] for result in results)
    assert memory.peak < 130


async def test_a_large_body_is_not_waited_for_without_a_credential(hub):
    for stranger in hub.client(), hub.client("dead"):
        async with raw_post(stranger, PARK[:70_000], len(PARK)) as reader, asyncio.timeout(20):
            assert b" 401 " in await reader.readline()


def test_parsed_queries_are_kept_only_up_to_a_size():
    cache, document = (
        documents.DocumentCache(),
        limits.check(SCHEMA.core_schema, "#\n" * 3000 + "{ badgeCount }", None),
    )
    for number in range(100):
        cache.add(str(number), None, document)
    kept = [number for number in range(100) if cache.get(str(number), None)]
    assert kept == list(range(100 - documents.MAX_BYTES // document.size, 100))


async def test_clients_that_stall_lose_their_share_to_those_who_wait(hub):
    """All the kinds at once, each in a workspace of its own, since each takes the grace of five seconds."""
    large = {"query": f"{{ raisedItems {{ nodes {{ {aliases(3, 'arguments')} }} }} }}"}

    async def agent_with_text():
        agent = await (await hub.team()).agent()
        await park_items(agent, 16, arguments="x" * 250_000)  # Two replies of 12 MB are over a share.
        return agent

    async def read_large(agent):
        assert len((await agent.graphql(large["query"]))["raisedItems"]["nodes"]) == 16

    async def stalled_sender():
        agent, other = await (await hub.team()).agent(), await (await hub.team()).agent()
        async with AsyncExitStack() as stack:
            # The kernel does not buffer so much, so the hub has begun to read each.
            readers = [
                await stack.enter_async_context(raw_post(agent, PARK[:-10], len(PARK))) for _ in range(2)
            ]
            waiting = asyncio.create_task(send(agent, PARK))
            await agent.ask(body=BODY)
            await agent.ask()
            assert (await send(other, PARK))["data"]["parkTurn"]
            assert (await waiting)["data"]["parkTurn"]
            cut, pending = await asyncio.wait(
                [asyncio.create_task(reader.readline()) for reader in readers], return_when="FIRST_COMPLETED"
            )
            assert b" 503 " in cut.pop().result()
            for task in pending:
                task.cancel()

    async def stalled_reader():
        agent = await agent_with_text()
        async with raw_post(agent, json.dumps(large).encode()) as reader:
            assert b" 200 " in await reader.readline()
            await read_large(agent)
            assert len(await reader.read()) < 8 * MB

    async with asyncio.timeout(50):
        await asyncio.gather(stalled_sender(), stalled_reader())


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_socket_that_is_not_read_holds_only_a_share_of_replies(hub, agent, protocol):
    await park_items(agent, 30, arguments="x" * 250_000)
    before = hub.proxy.bytes_read
    async with agent.socket(protocol, sock=await small_window(hub), close_timeout=0) as socket:
        socket.connection.transport.pause_reading()
        for _ in range(10):
            await socket.start("raisedItems", "nodes { arguments }")
        await eventually(lambda: loaded(hub, before, 15_000_000))
        for _ in range(20):
            await agent.raised()
        assert hub.proxy.bytes_read - before < 20 * MB
        socket.connection.transport.abort()
    assert len((await agent.call("raisedItems", "nodes { arguments }"))["nodes"]) == 30


async def loaded(hub, before, size):
    return hub.proxy.bytes_read - before >= size
