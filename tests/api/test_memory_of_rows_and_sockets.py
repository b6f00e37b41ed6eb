"""What a row would always bring, and what the server would buffer before the application sees it."""

import asyncio
from contextlib import AsyncExitStack, suppress

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.harness import PROTOCOLS, eventually, exports
from tests.harness.memory import MB, growth, measured_hub, raw_post, request, send

STATE = "x" * 8_000_000
BODY = "b" * 100_000
# The start of a masked text frame of 9 MB.
FRAME = b"\x81\xff" + (9 * MB).to_bytes(8) + bytes(4) + b" " * 8 * MB


@pytest.fixture(scope="module")
async def hub(postgres):
    async with measured_hub(postgres) as hub:
        yield hub


async def test_a_stranger_cannot_make_sockets_buffer_large_messages(hub):
    async def attempt():
        address = hub.url.replace("http", "ws") + "/graphql"
        socket = await connect(address, subprotocols=[PROTOCOLS[0]], proxy=None, close_timeout=0)
        socket.transport.write(FRAME)
        with pytest.raises(ConnectionClosed) as closed:
            await socket.recv()
        return closed.value.rcvd.code

    with growth(hub) as memory:
        assert await asyncio.gather(*(attempt() for _ in range(10))) == [1009] * 10
    assert memory.peak < 30


async def test_headers_that_never_end_are_refused(hub):
    reader, writer = await asyncio.open_connection("127.0.0.1", hub.port)
    with growth(hub) as memory, suppress(ConnectionError):
        writer.write(b"GET /healthz HTTP/1.1\r\nlong: " + b"x" * 30 * MB)
        assert b" 400 " in await asyncio.wait_for(reader.readline(), 20)
    writer.transport.abort()
    assert memory.peak < 10


async def test_long_options_and_event_bodies_are_read_only_when_selected(hub, team, agent, approver, manager):
    options = [f'{number:03} "é" '.ljust(500, "o") for number in range(100)]
    items = [await agent.ask(kind="QUESTION", options=options) for _ in range(5)]
    for _ in range(5):
        await agent.call("postNotice", title="T", body=BODY)

    before = hub.proxy.bytes_read
    await approver.graphql("{ actionItems { nodes { id } } events { nodes { id item { id } } } }")
    assert hub.proxy.bytes_read - before < 50_000

    assert await approver.item(items[0], "options") == {"options": options}
    assert await approver.call("events", "nodes { body }", first=1, newestFirst=True) == {
        "nodes": [{"body": BODY}]
    }
    assert (await approver.answer(items[0], "REPLY", option=options[7]))["option"] == options[7]
    *_, notice, answer = await exports.lines(team, manager)
    assert (notice["body"], answer["item"]["options"]) == (BODY, options)


async def test_an_export_loads_long_texts_a_part_at_a_time(hub, team, agent, manager):
    for _ in range(4):
        item = {"title": "T", "body": BODY, "arguments": BODY * 2, "metadata": BODY * 2}
        await agent.call("parkTurn", input={"session": "chat", "state": "", "items": [item] * 15})
    before = hub.proxy.bytes_read
    async with manager.http.stream("GET", f"/v1/workspaces/{team.slug}/audit.jsonl") as response:
        assert hub.proxy.bytes_read - before < 15 * MB
        assert (await response.aread()).count(BODY.encode()) == 60 * 5


async def test_claims_load_only_a_share_of_states_at_once(hub, agent):
    for number in range(4):
        await send(agent, request("parkTurn", input={"session": str(number), "state": STATE}))
    before = hub.proxy.bytes_read
    async with AsyncExitStack() as stack:
        claim = request("claimTurn", "turn { state }")
        for _ in range(4):
            await stack.enter_async_context(raw_post(agent, claim))

        async def two_loaded():
            return hub.proxy.bytes_read - before > 2 * len(STATE)

        await eventually(two_loaded)
        for _ in range(20):
            await agent.raised()
        assert hub.proxy.bytes_read - before < 20 * MB


async def test_sockets_that_stall_in_a_large_message_lose_their_share(hub, agent):
    async with AsyncExitStack() as stack:
        stalled = [await stack.enter_async_context(agent.socket(close_timeout=0)) for _ in range(2)]
        for socket in stalled:
            socket.connection.transport.write(FRAME)
            await socket.connection.drain()
        async with agent.subscribe(
            "parkTurn", "session", input={"session": "chat", "state": STATE}
        ) as socket:
            assert await socket.next() == {"session": "chat"}
        assert 1013 in [
            each.connection.protocol.close_rcvd and each.connection.protocol.close_rcvd.code
            for each in stalled
        ]
