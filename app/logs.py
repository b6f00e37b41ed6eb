"""What the hub's processes log, and in what form. No line holds a header, a query string or a body."""

import json
import logging
import os
import re
import secrets
import sys
import time
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdhub.db.errors import SetupError

logger = logging.getLogger(__name__)

_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_SOUND_ID = re.compile(rb"[\w.-]{8,64}")


def configure() -> None:
    form = _choice("HUB_LOG_FORMAT", "text" if sys.stderr.isatty() else "json", "text", "json")
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    # When a field is refused, graphql-core drops the work that it had lined up for the fields beside it.
    warnings.filterwarnings("ignore", r"coroutine '(Executor|GraphQLCoreConverter)\..* never awaited")
    logging.getLogger("holdhub").setLevel(
        _choice("HUB_LOG_LEVEL", "info", "debug", "info", "warning").upper()
    )


def _choice(name: str, default: str, *allowed: str) -> str:
    if (value := os.environ.get(name, "").strip().lower() or default) not in allowed:
        raise SetupError(f"{name} is {value!r}. Give one of: {', '.join(allowed)}.")
    return value


def _details(record: logging.LogRecord) -> dict[str, object]:
    request_id = _request_id.get()
    return ({"request_id": request_id} if request_id else {}) | getattr(record, "details", {})


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "process": record.process,
            "message": record.getMessage(),
            **_details(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        details = (f"{name}={json.dumps(value)}" for name, value in _details(record).items())
        return " ".join([self.formatTime(record), record.levelname, record.message, *details])


class RequestIds:
    """Gives each request an id, a proxy's if it sent one, for its log lines and its response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = next((value for name, value in scope["headers"] if name == b"x-request-id"), b"")
        request_id = given.decode() if _SOUND_ID.fullmatch(given) else secrets.token_hex(8)
        _request_id.set(request_id)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        started = time.perf_counter()

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                if logger.isEnabledFor(
                    level := logging.WARNING if message["status"] == 500 else logging.DEBUG
                ):
                    ms = round(1000 * (time.perf_counter() - started), 1)
                    details = {
                        "method": scope["method"],
                        "path": scope["path"][:200],
                        "status": message["status"],
                        "ms": ms,
                    }
                    logger.log(level, "request", extra={"details": details})
            await send(message)

        await self._app(scope, receive, marked)
