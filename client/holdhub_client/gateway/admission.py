"""Who may use the gateway over HTTP: the agents of one workspace. The hub is asked about every request."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from holdhub_client import errors
from holdhub_client.documents import document
from holdhub_client.hubs import AsyncHub

_HUB_SECONDS = 5


@dataclass(frozen=True, slots=True, repr=False)
class Agent:
    name: str
    token: str
    hub: AsyncHub

    async def is_revoked(self) -> bool:
        try:
            with suppress(errors.Unreachable):
                await _viewer(self.hub)
        except errors.HubError:
            return True
        return False


async def admit(authorization: str, workspace: str) -> Agent:
    """Raises `Unauthenticated` or `Forbidden`, or another `HubError` if the hub cannot say."""
    match authorization.split():
        case [scheme, token] if scheme.casefold() == "bearer" and token.isascii() and token.isprintable():
            hub = AsyncHub(token=token)
        case _:
            raise errors.Unauthenticated("Send an agent's token as 'Authorization: Bearer …'.")
    viewer = await _viewer(hub)
    if viewer["kind"] != "AGENT":
        raise errors.Forbidden("This is a person's token. Send an agent's.")
    if viewer["workspaces"] != [{"slug": workspace.strip().casefold()}]:
        raise errors.Forbidden("This token is for another workspace than the one that this gateway serves.")
    return Agent(viewer["name"], token, hub)


async def _viewer(hub: AsyncHub) -> Any:
    try:
        async with asyncio.timeout(_HUB_SECONDS):
            return (await hub.graphql(document("GatewayCaller"), repeatable=True))["viewer"]
    except TimeoutError:
        raise errors.Unreachable("The gateway cannot reach the hub to check the token. Try again.") from None
