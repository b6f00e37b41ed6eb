"""What tests are written with: real servers on a real Postgres, and clients that use only the public API.

    async def test_an_approval_reaches_its_agent(team):
        agent, person = await team.agent(), await team.person("approver")
        item = await agent.ask("Refund order 17?")
        await person.answer(item, "APPROVE")
        assert await agent.outcome(item) == "APPROVED"

The fixtures are in `tests/conftest.py`.
"""

from tests.harness.api import ROOT, Refused, refused
from tests.harness.client import Client
from tests.harness.hub import Hub, Team, serving, unique
from tests.harness.postgres import Postgres, Proxy, connected, sessions_blocked_by
from tests.harness.process import Sender, Server, free_port, holdhub
from tests.harness.push import Phone, PushService, drained
from tests.harness.sockets import PROTOCOLS, Socket
from tests.harness.waiting import eventually, pending, race, timed_out

__all__ = [
    "PROTOCOLS",
    "ROOT",
    "Client",
    "Hub",
    "Phone",
    "Postgres",
    "Proxy",
    "PushService",
    "Refused",
    "Sender",
    "Server",
    "Socket",
    "Team",
    "connected",
    "drained",
    "eventually",
    "free_port",
    "holdhub",
    "pending",
    "race",
    "refused",
    "serving",
    "sessions_blocked_by",
    "timed_out",
    "unique",
]
