"""A push service on loopback that responds slowly, and does not decrypt. It runs as a process of its own."""

import asyncio
import socket

import uvloop
from aiohttp import web

ANSWER_SECONDS = 0.1


async def serve() -> None:
    answered: asyncio.Queue[str] = asyncio.Queue()

    async def push(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(ANSWER_SECONDS)
        answered.put_nowait(request.match_info["device"])
        return web.Response(status=201)

    async def take(request: web.Request) -> web.Response:
        """Waits for a given number of pushes, and returns how many different devices they were for."""
        return web.json_response(len({await answered.get() for _ in range(int(request.match_info["count"]))}))

    app = web.Application()
    app.add_routes([web.post("/push/{device}", push), web.post("/take/{count}", take)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    site = web.SockSite(runner, socket.create_server(("127.0.0.1", 0)), backlog=4096)
    await site.start()
    print(f"The push service is serving at {site.name}", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve())
