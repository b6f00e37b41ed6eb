"""What the hub's processes log, and in what form. No line holds a header, a query string or a body."""

import json
import logging
import re
import secrets
import sys
import time
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdhub.app.settings import LogSettings

logger = logging.getLogger(__name__)

_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_VALID_ID = re.compile(rb"[\w.-]{8,64}")


def configure() -> None:
    settings = LogSettings()
    log_format = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    # When a field fails, graphql-core cancels the tasks of its siblings, and one that has not started never
    # awaits its resolver. The names keep the warning on for our own coroutines.
    warnings.filterwarnings("ignore", r"coroutine '(Executor|GraphQLCoreConverter)\..* never awaited")
    logging.getLogger("holdhub").setLevel((settings.log_level or "info").upper())


def _details(record: logging.LogRecord) -> dict[str, object]:
    request_id = _request_id.get()
    return ({"request_id": request_id} if request_id else {}) | getattr(record, "details", {})


class _JsonFormatter(logging.Formatter):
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


class _TextFormatter(logging.Formatter):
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
        request_id = given.decode() if _VALID_ID.fullmatch(given) else secrets.token_hex(8)
        _request_id.set(request_id)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        started = time.perf_counter()

        async def send_with_id(message: Message) -> None:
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

        await self._app(scope, receive, send_with_id)
