import pytest

from scripts import mcp_programs
from tests.client.gateway.programs import Gateways


@pytest.fixture(scope="session", autouse=True)
def _installed():
    mcp_programs.install()


@pytest.fixture
def gateways(hub, team, agent, tmp_path):
    gateways = Gateways(hub, team, agent, tmp_path)
    yield gateways
    assert "/holdhub_client/" not in (log := gateways.log.read_text()), f"It logged a traceback:\n{log}"


@pytest.fixture
def files(tmp_path):
    """The folder that `filesystem` serves."""
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def filesystem(files):
    return mcp_programs.server("filesystem", files)
