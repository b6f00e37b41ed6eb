import pytest

from scripts import client_js


@pytest.fixture(scope="session", autouse=True)
def _built():
    client_js.build()
