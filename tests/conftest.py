"""Each test worker has one Postgres and one shared hub. Tests keep apart by making their own workspaces."""

import pytest

pytest.register_assert_rewrite("tests.harness")

from tests.harness import Postgres, serving  # noqa: E402

pytest_plugins = ["tests.browser"]


@pytest.fixture(scope="session")
async def postgres():
    async with Postgres.running() as postgres:
        yield postgres


@pytest.fixture
async def database(postgres):
    """The URL of an empty database, for a test that starts servers of its own with `serving`."""
    return await postgres.create_database()


@pytest.fixture(scope="session")
async def hub(postgres):
    """The shared hub, with default settings. Never stop it."""
    async with serving(await postgres.create_database()) as hub:
        yield hub


@pytest.fixture(scope="session")
async def twin(hub):
    """A second server process on the shared hub's database. Reach it with `client.on(twin)`."""
    async with serving(hub.database) as twin:
        yield twin


@pytest.fixture
async def team(hub):
    """A new workspace."""
    return await hub.team()


@pytest.fixture
async def agent(team):
    return await team.agent()


@pytest.fixture
async def approver(team):
    """A person who holds the team's default role, and no other."""
    return await team.person("approver")


@pytest.fixture
async def manager(team):
    """A person who holds the team's `admin` role, and is no operator."""
    return await team.person("admin")
