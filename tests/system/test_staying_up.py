"""Idle connections, slow recoveries, and a database that takes no writes."""

import asyncio
import configparser
import os
import shlex
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from holdhub.app import embedded
from holdhub.app.embedded import server as embedded_server
from holdhub.app.embedded.paths import Layout
from holdhub.app.processes.server import IDLE_SECONDS
from holdhub.db.core.database import connect
from holdhub.db.core.errors import Unavailable
from holdhub.db.upkeep import health
from tests.harness import ROOT, Hub, connected, eventually, free_port, holdhub


async def test_an_idle_connection_stays_open_and_does_not_delay_a_stop(database):
    async with Hub(database) as hub:
        reader, writer = await asyncio.open_connection("127.0.0.1", hub.port)
        for idle in (0, 5.5):  # uvicorn's own limit is 5 seconds.
            await asyncio.sleep(idle)
            writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in await reader.readuntil(b"}")

        await hub.stop()

        assert await reader.read() == b""
        assert "graceful shutdown exceeded" not in hub.log
        writer.close()
    assert IDLE_SECONDS > 120
    assert f"keepalive_timeout {IDLE_SECONDS}s;" in (ROOT / "deploy/nginx.conf").read_text()


async def test_the_unit_waits_for_as_long_as_its_server_lives(hub):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string((ROOT / "deploy/holdhub@.service").read_text().replace("\\\n", " "))
    assert (unit["Unit"]["StartLimitIntervalSec"], unit["Service"]["TimeoutStartSec"]) == ("0", "infinity")

    def wait_for(port, pid):
        command = shlex.split(unit["Service"]["ExecStartPost"].replace("%i", str(port)).replace("$$", "$"))
        return asyncio.create_subprocess_exec(*command, env=os.environ | {"MAINPID": str(pid)})

    assert await (await wait_for(hub.port, hub.process.pid)).wait() == 0
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as never_ready:
        waiting = await wait_for(free_port(), never_ready.pid)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(waiting.wait(), 1)
    assert await waiting.wait() == 1


@contextmanager
def data_directory():
    with tempfile.TemporaryDirectory(prefix="holdhub-test-") as folder:
        os.chmod(folder, 0o711)
        with embedded.borrowed(Path(folder)):
            pass
        yield Layout(Path(folder))


async def test_a_recovery_may_take_longer_than_a_start(postgres, monkeypatch, caplog):
    with data_directory() as layout:
        # Postgres asks this command for its log, and so recovers until the file exists.
        finish = layout.root / "finish"
        with (layout.cluster / "postgresql.conf").open("a") as settings:
            print(f"restore_command = 'until test -e {finish}; do sleep 0.1; done; false'", file=settings)
            print("hot_standby = off", file=settings)
        (layout.cluster / "recovery.signal").touch()
        monkeypatch.setattr(embedded_server, "_TIMEOUT_SECONDS", 2)

        def start():
            with embedded.borrowed(layout.root):
                pass

        async def has_waited():
            return starting.done() or "still recovering" in caplog.text

        starting = asyncio.create_task(asyncio.to_thread(start))
        await eventually(has_waited)
        monkeypatch.undo()
        finish.touch()
        await starting


async def test_a_read_only_database_fails_the_ping_and_the_doctor(database):
    async with connected(database) as sql:
        name = await sql.fetchval("SELECT current_database()")
        await sql.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")

    async with connect(database) as db:
        with pytest.raises(Unavailable, match="read-only"):
            await health.ping(db)
    done = await holdhub("doctor", HUB_DATABASE_URL=database)
    assert (done.returncode, "FAIL  Database: The database is read-only" in done.stdout) == (1, True)


async def test_a_standby_fails_the_doctor(postgres):
    with data_directory() as layout:
        (layout.cluster / "standby.signal").touch()

        done = await holdhub("doctor", HUB_DATA_DIR=layout.root)

    assert (done.returncode, "FAIL  Database: The database is a read-only standby" in done.stdout) == (
        1,
        True,
    )
