import pytest

from tests.client.faulty_proxy import faulty_proxy
from tests.client.policies import REFUNDS
from tests.client.programs import Programs


@pytest.fixture
def environ(hub, agent, monkeypatch):
    """HUB_URL and HUB_TOKEN name the test's agent, in this process and its children."""
    monkeypatch.setenv("HUB_URL", hub.url)
    monkeypatch.setenv("HUB_TOKEN", agent.token)


@pytest.fixture
async def policy(team):
    await team.policy(REFUNDS)


@pytest.fixture
async def programs():
    async with Programs() as programs:
        yield programs


@pytest.fixture
async def proxy(hub):
    async with faulty_proxy(hub) as proxy:
        yield proxy
