"""Fixtures for a file whose tests hold the platform, which would reach every workspace of the shared hub.

Such a file says `hub, twin = own_hub.hub, own_hub.twin`, and gets them in place of the shared ones.
"""

import pytest

from tests.harness.hub import serving


@pytest.fixture(scope="module")
async def hub(postgres):
    async with serving(await postgres.create_database()) as hub:
        yield hub


@pytest.fixture(scope="module")
async def twin(hub):
    async with serving(hub.database) as twin:
        yield twin
