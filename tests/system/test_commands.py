"""The command line: starting, stopping, and saying clearly why not."""

import asyncio
import signal
import socket

import pytest

from holdhub.app import embedded
from tests.harness import Server, free_port, holdhub, unique


def error_line(done):
    """The one line that a failed command prints."""
    assert done.returncode != 0
    lines = (done.stdout + done.stderr).strip().splitlines()
    assert len(lines) == 1, lines
    return lines[0]


async def serve(**settings):
    return await holdhub("serve", "--port", free_port(), **settings)


@pytest.fixture
def postmaster(tmp_path):
    """The file that shows a Postgres running in the data directory `my data`."""
    path = tmp_path / "my data/postgres/data/postmaster.pid"
    yield path
    if path.exists():
        with embedded.borrowed(tmp_path / "my data"):
            pass  # The last to leave stops what a failed test left running.


async def test_a_hub_with_a_database_of_its_own_through_its_life(tmp_path, postmaster):
    settings = {"HUB_DATA_DIR": tmp_path / "my data"}

    async with Server(**settings) as server:
        issued, second = await asyncio.gather(
            holdhub("token", "--operator", "operator@example.com", **settings), serve(**settings)
        )
        assert "Another holdhub serve" in error_line(second)
        operator = server.client(issued.stdout.strip())
        made = await operator.call("createAgent", "token", workspace="platform", name="billing")
        agent = server.client(made["token"])
        items = [await agent.ask(roles=["admin"])]

        assert postmaster.exists()

        for how in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            status = await server.stop(how)
            if how != signal.SIGKILL:
                assert not postmaster.exists(), f"Postgres outlived {how.name}"
                assert status in (0, -how), server.log
            await server.start()
            assert await operator.queue() == items
            items.append(await agent.ask(roles=["admin"]))

    assert not postmaster.exists()


async def test_token_prints_one_line_for_each_address(hub):
    new, known = f"{unique('new')}@example.com", await hub.person()

    done = await holdhub("token", new, f" {known.email.upper()} ", HUB_DATABASE_URL=hub.database)

    viewers = [await hub.client(line).call("viewer", "email isOperator") for line in done.stdout.splitlines()]
    assert viewers == [{"email": email, "isOperator": False} for email in (new, known.email)]


async def test_token_works_before_the_first_start(database):
    done = await holdhub("token", "--operator", "operator@example.com", HUB_DATABASE_URL=database)
    async with Server(HUB_DATABASE_URL=database) as server:
        assert await server.client(done.stdout.strip()).call("viewer", "isOperator") == {"isOperator": True}
        assert "/invite#" not in server.log


@pytest.mark.parametrize(("command", "email"), [("token", "no-at-sign"), ("password", "nobody@example.com")])
async def test_a_wrong_address_is_named(hub, command, email):
    assert email in error_line(
        await holdhub(command, email, stdin="long enough\n", HUB_DATABASE_URL=hub.database)
    )


async def test_a_busy_port_is_named(hub):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert str(port) in error_line(await holdhub("serve", "--port", port, HUB_DATABASE_URL=hub.database))


async def test_a_wrong_database_url_gets_one_line_without_its_password(postgres):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        urls = [
            f"postgresql://hub:hunter2@127.0.0.1:{closed.getsockname()[1]}/hub",
            "postgresql://hub:hunter2@127.0.0.1:port/hub",
            "mysql://hub:hunter2@127.0.0.1/hub",
            postgres.url.replace("/postgres?", "/absent?"),
        ]
        results = await asyncio.gather(*(serve(HUB_DATABASE_URL=url) for url in urls))

    for line in map(error_line, results):
        assert "HUB_DATABASE_URL" in line
        assert "hunter2" not in line


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HUB_INBOX_ACTION_PER_AGENT", "-1"),
        ("HUB_INBOX_ACTION_PER_AGENT", ""),
        ("HUB_INBOX_ACTION_PER_PROJECT", "lots"),
        ("HUB_PUBLIC_URL", "hub.example"),
        ("HUB_ALLOWED_ORIGINS", "*"),
    ],
)
async def test_a_bad_setting_fails_start_up_by_name(hub, name, value):
    assert name in error_line(await serve(HUB_DATABASE_URL=hub.database, **{name: value}))
