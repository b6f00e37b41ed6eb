"""Serving under the path of HUB_PUBLIC_URL, such as /approvals.

Every route answers both with that path and without it. So a proxy may pass the path on or strip it, and
health checks and agents can call a server's own port as before.
"""

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class UnderPath:
    def __init__(self, app: ASGIApp, path: str) -> None:
        self._app, self._path = app, path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if scope["type"] == "http" and path == self._path:
            # Without the slash, the page would be outside its service worker's scope.
            query = scope["query_string"].decode("latin-1")
            return await RedirectResponse(f"{path}/{query and '?'}{query}")(scope, receive, send)
        if path.startswith(f"{self._path}/"):
            scope["root_path"] = self._path
        await self._app(scope, receive, send)
