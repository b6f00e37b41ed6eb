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

from holdhub.app.http import application, protocols, responses
from holdhub.app.processes import children, startup
from holdhub.app.sender import push_settings
from holdhub.app.settings import Settings
from holdhub.db.core.errors import SetupError
from holdhub.db.core.timings import Timings
from holdhub.db.identity import invitations
from holdhub.schema import links

logger = logging.getLogger(__name__)

SOCKET_VARIABLE = "HOLDHUB_SOCKET"  # Passes the listening socket's descriptor to a worker.

_BACKLOG = 4096
_DRAIN_SECONDS = 5
# Longer than proxies, load balancers and clients keep an idle connection. If the hub closed it first, a POST
# that was sent just then would be lost, and none of them repeats a POST.
IDLE_SECONDS = 620


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    sender: bool,
    workers: int,
    background: Callable[[str, str], Awaitable[None]] | None = None,
) -> None:
    """`background` runs while the hub serves. It gets the address and database URL, and invites the user."""
    _raise_open_file_limit()
    # The port comes first: it is the quickest thing to fail, and nothing has been touched yet.
    with _bound(host, port) as listening, startup.ready_database(settings, serving=True) as database_url:
        address = _address(listening)
        public_url = settings.public_url or address
        greeting = [f"holdhub is serving at {address}"]
        if not background and (invitation := startup.run(database_url, invitations.for_first_operator)):
            greeting.append("This hub has no operator yet. Open this link, once, to become the first:")
            greeting.append(f"  {links.invitation(public_url, invitation.code)}")
            greeting.append("Or, for scripts, run: holdhub token --operator EMAIL")
        if problem := push_settings.problem(settings, public_url):
            greeting.append(problem)
        task = partial(background, address, database_url) if background else None
        app = application.create(settings, database_url, public_url)
        environ = {"HUB_DATABASE_URL": database_url, "HUB_PUBLIC_URL": public_url}
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            if sender:
                stack.enter_context(children.supervised("sender", "holdhub.app.sender", environ))
            shared = {**environ, SOCKET_VARIABLE: str(listening.fileno())}
            worker = partial(
                children.supervised,
                "worker",
                "holdhub.app.processes.http_process",
                shared,
                [listening.fileno()],
            )
            # This process is the first worker.
            worker_stops = [stack.enter_context(worker()) for _ in range(workers - 1)]
            _Server(app, "\n".join(greeting), task, worker_stops).run([listening])


def run_worker(settings: Settings, database_url: str, listening: socket.socket) -> None:
    assert settings.public_url
    _Server(application.create(settings, database_url, settings.public_url), "").run([listening])


def tune_gc() -> None:
    """By default the collector would scan the whole schema during a fan-out."""
    gc.freeze()


def _raise_open_file_limit() -> None:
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
        background: Callable[[], Awaitable[None]] | None = None,
        worker_stops: Sequence[Callable[[], None]] = (),
    ) -> None:
        timings = Timings.from_environment()
        config = uvicorn.Config(
            app,
            http=protocols.Http,
            ws=protocols.WebSockets,
            lifespan="on",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            ws_max_size=responses.MAX_BODY_BYTES,
            ws_ping_interval=timings.ping_interval,
            ws_ping_timeout=timings.ping_timeout,
            ws_per_message_deflate=False,  # It would double a socket's memory.
        )
        super().__init__(config)
        self._app = app
        self._greeting = greeting
        self._background = background
        self._worker_stops = worker_stops
        self._background_task: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            tune_gc()
            if self._greeting:
                print(self._greeting, flush=True)
            if self._background:
                self._background_task = asyncio.create_task(_log_failure(self._background()))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Stop all workers at once. Otherwise clients would reconnect to one that is about to stop.
        for stop in self._worker_stops:
            stop()
        if self._background_task:
            self._background_task.cancel()
            await asyncio.wait([self._background_task])
        # uvicorn waits for open requests before it ends the lifespan, so long polls are woken here.
        self._app.state.live.close()
        await super().shutdown(sockets)


async def _log_failure(work: Awaitable[None]) -> None:
    try:
        await work
    except Exception:
        logger.exception("A background task has failed. The hub still serves.")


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
