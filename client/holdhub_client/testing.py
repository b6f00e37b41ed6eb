"""A pytest plugin for testing an agent's approved and denied paths.

It loads in every pytest run, so it imports the rest only when a test asks for `holdhub`.
"""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from holdhub_client.stand_in import StandIn

_STAND_IN = pytest.StashKey["StandIn"]()


@pytest.fixture(scope="session")
def _holdhub_server() -> Iterator[tuple[str, str]]:
    from holdhub_client import temporary_hub

    with temporary_hub.hub() as url_and_token:
        yield url_and_token


@pytest.fixture
def holdhub(request: pytest.FixtureRequest, _holdhub_server: tuple[str, str]) -> Iterator["StandIn"]:
    """Answers by your rules instead of a person. HUB_URL and HUB_TOKEN name a new agent on a test hub."""
    from holdhub_client.stand_in import StandIn

    stand_in = request.node.stash[_STAND_IN] = StandIn(*_holdhub_server)
    # The agent is revoked first, so that its waits end before the real settings are back.
    with pytest.MonkeyPatch.context() as patch, stand_in.answering():
        patch.setenv("HUB_URL", stand_in.url)
        patch.setenv("HUB_TOKEN", stand_in.token)
        yield stand_in
        _fail_on_problems(stand_in)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """An unexpected request fails the test itself, even if the agent ignored its dismissal."""
    try:
        return (yield)
    finally:
        if stand_in := item.stash.get(_STAND_IN, None):
            _fail_on_problems(stand_in)


def _fail_on_problems(stand_in: "StandIn") -> None:
    if problems := stand_in.take_problems():
        pytest.fail("\n".join(problems), pytrace=False)
