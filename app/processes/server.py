"""`holdhub serve`: from a free port to a clean stop."""

import asyncio
import gc
import ipaddress
import logging
import resource
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial

import uvicorn
from starlette.applications import Starlette

from holdhub.app import children, http, startup, web
from holdhub.app.sender import setup as push
from holdhub.app.settings import Settings
from holdhub.db import invitations, presence
from holdhub.db.errors import SetupError
from holdhub.schema import links

logger = logging.getLogger(__name__)

SOCKET = "HOLDHUB_SOCKET"  # Tells a worker which of its files is the listening socket.

_BACKLOG = 4096
_DRAIN_SECONDS = 5


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    sender: bool,
    workers: int,
    companion: Callable[[str, str], Awaitable[None]] | None = None,
) -> None:
    """A companion runs while the hub serves, given its address and database URL, and lets people in."""
    _allow_many_sockets()
    # The port comes first: it is the quickest thing to fail, and nothing has been touched yet.
    with _bound(host, port) as listening, startup.ready_database(settings, serving=True) as database_url:
        address = _address(listening)
        public_url = settings.public_url or address
        greeting = [f"holdhub is serving at {address}"]
        if not companion and (invitation := startup.run(database_url, invitations.for_first_operator)):
            greeting.append("This hub has no operator yet. Open this link, once, to become the first:")
            greeting.append(f"  {links.invitation(public_url, invitation.code)}")
            greeting.append("Or, for scripts, run: holdhub token --operator EMAIL")
        if trouble := push.trouble(settings, public_url):
            greeting.append(trouble)
        beside = partial(companion, address, database_url) if companion else None
        app = web.create(settings, database_url, public_url)
        environ = {**settings.given, "HUB_DATABASE_URL": database_url, "HUB_PUBLIC_URL": public_url}
        with ExitStack() as family, suppress(KeyboardInterrupt):
            if sender:
                family.enter_context(children.supervised("sender", "holdhub.app.sender", environ))
            shared = {**environ, SOCKET: str(listening.fileno())}
            worker = partial(
                children.supervised, "worker", "holdhub.app.worker", shared, [listening.fileno()]
            )
            dismissals = [family.enter_context(worker()) for _ in range(workers - 1)]  # This is the first.
            _Server(app, "\n".join(greeting), beside, dismissals).run([listening])


def work(settings: Settings, database_url: str, listening: socket.socket) -> None:
    assert settings.public_url
    _Server(web.create(settings, database_url, settings.public_url), "").run([listening])


def calm_collector() -> None:
    """By default Python would walk the whole schema, and every socket, in the middle of a fan-out."""
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


def _allow_many_sockets() -> None:
    """The usual soft limit of 1,024 open files would be the limit on subscribers."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (1_048_576, 65_536, 10_240):
        with suppress(ValueError, OSError):
            return resource.setrlimit(
                resource.RLIMIT_NOFILE, (max(soft, wanted if hard < 0 else min(wanted, hard)), hard)
            )


class _Server(uvicorn.Server):
    def __init__(
        self,
        app: Starlette,
        greeting: str,
        beside: Callable[[], Awaitable[None]] | None = None,
        dismissals: Sequence[Callable[[], None]] = (),
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="on",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            ws_max_size=http.MAX_BODY_BYTES,
            ws_ping_interval=presence.PING_SECONDS,
            ws_ping_timeout=presence.PONG_SECONDS,
            ws_per_message_deflate=False,  # It would double a socket's memory.
        )
        super().__init__(config)
        self._app = app
        self._greeting = greeting
        self._beside = beside
        self._dismissals = dismissals
        self._companion: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            calm_collector()
            if self._greeting:
                print(self._greeting, flush=True)
            self._companion = asyncio.create_task(_logged(self._beside())) if self._beside else None

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # All drain at once. One by one, each worker would take in the clients that the last had let go.
        for dismiss in self._dismissals:
            dismiss()
        if self._companion:
            self._companion.cancel()
            await asyncio.wait([self._companion])
        # uvicorn waits for open requests before it ends the lifespan, so long polls are woken here.
        self._app.state.live.close()
        await super().shutdown(sockets)


async def _logged(work: Awaitable[None]) -> None:
    try:
        await work
    except Exception:
        logger.exception("The work beside the server has failed. The hub still serves.")


def _bound(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        raise SetupError(
            f"Cannot listen on {host} port {port}: {reason}. Choose another --port or --host."
        ) from None
    # Accepted connections inherit this. Without it, a reply sent in two parts waits 40 ms for its second.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _address(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    ip = ipaddress.ip_address(host)
    if ip.is_unspecified:
        return f"http://localhost:{port}"
    return f"http://[{host}]:{port}" if ip.version == 6 else f"http://{host}:{port}"
