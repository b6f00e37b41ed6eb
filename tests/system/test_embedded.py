"""The hub's own Postgres, driven as the commands drive it: from processes that get signals and die."""

import asyncio
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import asyncpg
import pytest

from holdhub.app.embedded import account, binaries, default_data_dir

ROOT = os.geteuid() == 0
# Only root can become someone else. Anyone else is unprivileged already.
USERS = ["root", "nobody"] if ROOT else [pwd.getpwuid(os.geteuid()).pw_name]

# Prints the URL or the refusal, and holds the database until its input ends.
COMMAND = """
import json, os, pwd, signal, sys
from pathlib import Path
from holdhub.app import embedded
from holdhub.db.core.errors import SetupError

function, data_dir, user, channel, cache = json.loads(sys.argv[1])
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
signal.signal(signal.SIGHUP, signal.SIG_DFL)
if channel:  # A machine with no Postgres
    embedded.binaries._on_this_machine = lambda: []
    embedded.binaries.CHANNEL = channel
    embedded.paths.cache_dir = lambda: Path(cache)
if user and (entry := pwd.getpwnam(user)).pw_uid != os.geteuid():
    # After the imports, since this user may be unable to read Python itself. Root's download serves too.
    embedded.binaries.PLACES.append(str(embedded.paths.cache_dir() / "postgresql-*/bin"))
    os.setgroups([])
    os.setgid(entry.pw_gid)
    os.setuid(entry.pw_uid)
try:
    with getattr(embedded, function)(Path(data_dir)) as url:
        print(url, flush=True)
        sys.stdin.read()
except SetupError as error:
    print(error, flush=True)
    sys.exit(1)
"""


class Command(subprocess.Popen):
    def url(self):
        line = self.stdout.readline().strip()
        assert line.startswith("postgresql://"), line
        return line

    def refusal(self):
        output, _ = self.communicate(timeout=30)
        assert self.returncode == 1
        (line,) = output.splitlines()
        return line

    def leave(self):
        self.stdin.close()
        assert self.wait(30) == 0


@pytest.fixture
def folder():
    """Unlike `tmp_path`, this is short and every user may enter it."""
    with tempfile.TemporaryDirectory(prefix="hh-", dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@pytest.fixture(scope="module")
def template():
    with tempfile.TemporaryDirectory(prefix="hh-", dir="/tmp") as name:
        os.chmod(name, 0o755)
        with launch("borrowed", name) as command:
            command.url()
            command.leave()
        yield Path(name)


@pytest.fixture
def data(folder, template):
    """A data directory restored from a copy, which is quicker than making one."""
    return shutil.copytree(template, folder / "data")


@pytest.fixture
def start(folder):
    """Start a command. Whatever a test leaves running is stopped after it."""
    links = folder / "tmp"
    links.mkdir()
    links.chmod(0o1777)
    with ExitStack() as stack:

        def start(function, data_dir, env=(), **options):
            environment = os.environ | {"TMPDIR": str(links)} | dict(env)
            command = launch(function, data_dir, cache=str(folder / "cache"), env=environment, **options)
            stack.enter_context(command)
            stack.callback(command.terminate)
            return command

        yield start
    for pid_file in folder.rglob("postmaster.pid"):
        if answers(pid_file.parent.parent):
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
            until(lambda path=pid_file: not path.exists())


def launch(function, data_dir, user=None, channel=None, cache=None, **options):
    return Command(
        [sys.executable, "-c", COMMAND, json.dumps([function, str(data_dir), user, channel, cache])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def sql(url, statement):
    async def run():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(statement)
        finally:
            await connection.close()

    # Unlike asyncio.run, this leaves the loop that other tests share in place.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(run())


def write(url):
    sql(url, "create table kept as select 'approved' as answer")


def is_intact(url):
    return sql(url, "select answer from kept") == "approved"


def until(condition):
    """Wait through the errors of a server that is away, or whose pid file is still empty."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(OSError, IndexError, asyncpg.CannotConnectNowError, asyncpg.PostgresConnectionError):
            if condition():
                return
        time.sleep(0.02)
    pytest.fail("It never happened.")


def answers(home):
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        return probe.connect_ex(str(home / ".s.PGSQL.5432")) == 0
    return False


def pid_file(data):
    return data / "postgres/data/postmaster.pid"


def postmaster(data):
    return int(pid_file(data).read_text().split()[0])


def stopped_cleanly(data):
    last_line = (data / "postgres.log").read_text().splitlines()[-1]
    return last_line.endswith("database system is shut down") and not pid_file(data).exists()


def kill(command):
    command.kill()
    command.wait()


# Starting and stopping


@pytest.mark.parametrize("user", USERS)
def test_first_start_stop_and_restart(start, folder, user):
    shutil.chown(folder, user)
    data = folder / "not/made/yet"
    hub = start("running", data, user=user)
    write(hub.url())
    owner = pid_file(data).stat().st_uid
    assert owner != 0
    assert user == "root" or owner == pwd.getpwnam(user).pw_uid
    hub.leave()
    assert stopped_cleanly(data)

    assert is_intact(start("running", data, user=user).url())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda s: s.name)
def test_a_signal_stops_postgres_cleanly(start, data, number):
    hub = start("running", data)
    hub.url()
    os.killpg(hub.pid, number)  # To the whole group, as a terminal sends it.
    assert hub.wait(30) == -number
    assert stopped_cleanly(data)


async def test_an_open_transaction_does_not_delay_the_stop(start, data):
    hub = start("running", data)
    connection = await asyncpg.connect(hub.url())
    await connection.execute("begin; create table unfinished ()")
    hub.leave()
    connection.terminate()
    assert stopped_cleanly(data)


def test_settings_ignore_the_callers_environment(start, folder):
    data = folder / "data"
    env = {"LC_ALL": "POSIX", "PGPORT": "1", "PGDATA": str(folder / "other"), "PGCLIENTENCODING": "LATIN1"}
    url = start("running", data, env=env, umask=0).url()
    assert sql(url, "show max_connections") == "200"
    assert sql(url, "show fsync") == "on"
    assert sql(url, "show server_encoding") == "UTF8"
    assert sql(url, "select lower('ÉCOLE ЖУК Ω')") == "école жук ω"
    assert sql(url, "select 'Überweisung Москва' ilike 'über% мОСКВА'")
    assert not (folder / "other").exists()


def test_the_only_way_in_is_a_private_socket(start, data):
    (data / "postgres").chmod(0o755)
    with (data / "postgres/data/postgresql.conf").open("a") as settings:
        settings.write("listen_addresses = '127.0.0.1'\nwork_mem = '7MB'\n")
    url = start("running", data).url()
    assert sql(url, "show work_mem") == "7MB"
    assert sql(url, "show listen_addresses") == ""
    assert "listening on IP" not in (data / "postgres.log").read_text()
    assert (data / "postgres").stat().st_mode & 0o077 == 0
    assert (data / "postgres/.s.PGSQL.5432").stat().st_mode & 0o077 == 0


# Crashes


def test_a_killed_hubs_postgres_is_taken_over(start, data):
    hub = start("running", data)
    write(hub.url())
    orphan = postmaster(data)
    kill(hub)

    hub = start("running", data)
    assert is_intact(hub.url())
    assert postmaster(data) == orphan
    hub.leave()
    assert stopped_cleanly(data)


def test_recovery_after_both_are_killed_and_the_pid_is_reused(start, data):
    hub = start("running", data)
    write(hub.url())
    kill(hub)
    os.kill(postmaster(data), signal.SIGKILL)
    options = account.process_options(data / "postgres")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **options) as bystander:
        for path in (pid_file(data), data / "postgres/.s.PGSQL.5432.lock"):
            path.write_text(f"{bystander.pid}\n" + path.read_text().partition("\n")[2])

        hub = start("running", data)
        assert is_intact(hub.url())
        hub.leave()
        assert bystander.poll() is None
    assert "automatic recovery" in (data / "postgres.log").read_text()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name)
def test_postgres_is_restarted_under_a_running_hub(start, data, number):
    hub = start("running", data)
    url = hub.url()
    write(url)
    first = postmaster(data)
    os.kill(first, number)

    until(lambda: postmaster(data) != first and is_intact(url))
    hub.leave()
    assert stopped_cleanly(data)


def test_a_first_start_that_was_killed_is_begun_again(start, folder):
    data = folder / "data"
    hub = start("running", data)
    until((data / "postgres/data.partial/PG_VERSION").exists)
    kill(hub)

    assert sql(start("running", data).url(), "select 1") == 1
    assert not (data / "postgres/data.partial").exists()


# Sharing


def test_a_second_hub_is_refused_under_any_name_for_the_directory(start, data, folder):
    url = start("running", data).url()
    (folder / "alias").symlink_to(data)
    assert f"Another holdhub serve is using {data}." in start("running", folder / "alias").refusal()
    assert sql(url, "select 1") == 1


def test_a_command_borrows_the_hubs_postgres(start, data):
    url = start("running", data).url()
    first = postmaster(data)
    command = start("borrowed", data)
    write(command.url())
    command.leave()
    assert postmaster(data) == first
    assert is_intact(url)


def test_whoever_leaves_last_stops_postgres(start, data):
    command = start("borrowed", data)
    url = command.url()
    first = postmaster(data)
    hub = start("running", data)
    write(hub.url())
    hub.leave()
    assert postmaster(data) == first
    assert is_intact(url)
    command.leave()
    assert stopped_cleanly(data)


def test_commands_that_race_to_the_first_start_share_one_postgres(start, folder):
    data = folder / "data"
    commands = [start(function, data) for function in ("borrowed", "running", "borrowed", "borrowed")]
    assert len({sql(command.url(), "select pg_postmaster_start_time()") for command in commands}) == 1
    for command in commands:
        command.stdin.close()
    assert [command.wait(30) for command in commands] == [0, 0, 0, 0]
    assert stopped_cleanly(data)


@pytest.mark.parametrize("over", ["socket", "tcp"])
def test_a_postgres_started_by_hand_is_left_alone(start, data, over):
    home = data / "postgres"
    account.prepare(home)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    listen = ["-h", "", "-k", "."] if over == "socket" else ["-h", "127.0.0.1", "-k", ""]
    arguments = [binaries.find(home) / "postgres", "-D", home / "data", "-p", str(port), *listen]
    with subprocess.Popen(arguments, **account.process_options(home)) as by_hand:
        try:
            until(lambda: "ready" in pid_file(data).read_text())
            assert "postmaster.pid" in start("running", data).refusal()
            assert postmaster(data) == by_hand.pid
        finally:
            by_hand.send_signal(signal.SIGINT)


# Paths


@pytest.mark.parametrize(
    "name",
    ["Application Support", "/".join(["long" * 20] * 4), 'données 数据\u2028, it\'s "50%" $HOME a:b&c=d#?'],
    ids=["spaces", "long", "scripts and punctuation"],
)
def test_awkward_paths(start, folder, name):
    data = folder / name
    hub = start("running", data)
    write(hub.url())
    command = start("borrowed", data)
    assert is_intact(command.url())
    command.leave()
    hub.leave()
    assert stopped_cleanly(data)
    assert not list((folder / "tmp").iterdir())


def test_the_link_to_a_long_path_is_private(start, data):
    url = start("running", data.rename(data.with_name("long" * 30))).url()
    (link,) = parse_qs(urlsplit(url).query)["host"]
    assert Path(link).parent.stat().st_mode & 0o077 == 0


def test_a_data_directory_under_a_closed_home(start, folder):
    """As under /root: when the tests run as root, Postgres's user cannot enter `closed`."""
    closed = folder / "closed"
    closed.mkdir(mode=0o700)
    data = closed / "data"
    hub = start("running", "~/data", env={"HOME": str(closed)})
    if ROOT and sys.platform != "linux":
        assert "Set HUB_DATA_DIR to a folder whose parents" in hub.refusal()
        return
    url = hub.url()
    write(url)
    first = postmaster(data)
    os.kill(first, signal.SIGKILL)
    until(lambda: postmaster(data) != first and is_intact(url))
    hub.leave()
    assert stopped_cleanly(data)
    assert closed.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("uid", "xdg", "on_linux"),
    [
        (0, "/xdg", "/var/lib/holdhub"),
        (1000, "/xdg", "/xdg/holdhub"),
        (1000, "", "/home/me/.local/share/holdhub"),
        (1000, "relative", "/home/me/.local/share/holdhub"),
    ],
)
def test_the_default_data_directory(monkeypatch, uid, xdg, on_linux):
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setenv("XDG_DATA_HOME", xdg)
    on_macos = ("/home/me" if uid else "") + "/Library/Application Support/holdhub"
    assert default_data_dir() == Path(on_macos if sys.platform == "darwin" else on_linux)


# Failures


def test_a_file_is_not_a_data_directory(start, folder):
    (folder / "file").touch()
    assert f"Cannot use the data directory {folder / 'file'}" in start("running", folder / "file").refusal()


def test_a_directory_that_cannot_be_written(start, folder):
    (folder / "theirs").mkdir(mode=0o555)
    assert "Permission denied" in start("borrowed", folder / "theirs", user=USERS[-1]).refusal()


@pytest.mark.parametrize("name", ["data\r", "da\nta"])
def test_a_line_break_in_the_path_is_refused(start, folder, name):
    assert "line break" in start("running", folder / name).refusal()
    assert not (folder / name).exists()


def test_a_cluster_linked_out_of_its_private_folder_is_refused(start, data, folder):
    cluster = data / "postgres/data"
    account.prepare(cluster.parent)
    cluster.symlink_to(cluster.rename(folder / "elsewhere"))
    assert f"{cluster} is a link" in start("running", data).refusal()


def test_a_damaged_cluster_is_reported_and_kept(start, data):
    (data / "postgres/data/PG_VERSION").unlink()
    assert "not a whole database" in start("running", data).refusal()
    assert (data / "postgres/data/global/pg_control").exists()


def test_a_bad_setting_is_named(start, data):
    with (data / "postgres/data/postgresql.conf").open("a") as settings:
        settings.write("work_memory = 1\n")
    line = start("running", data).refusal()
    assert "work_memory" in line
    assert str(data / "postgres.log") in line


def test_a_failed_download_names_the_version_that_the_data_needs(start, data, folder):
    (data / "postgres/data/PG_VERSION").write_text("16\n")
    (folder / "channel/noarch").mkdir(parents=True)
    (folder / "channel/noarch/repodata.json").write_text('{"packages": {}}')
    line = start("running", data, channel=(folder / "channel").as_uri()).refusal()
    assert "downloading one failed" in line
    assert line.endswith("Install Postgres 16, or set HUB_DATABASE_URL.")
    assert [path.name for path in (folder / "cache").iterdir()] == ["postgresql-16.lock"]


def test_a_download_is_installed_whole_once_and_for_every_user(folder):
    package = folder / "package"
    (package / "info").mkdir(parents=True)
    (package / "bin").mkdir()
    (package / "bin/where").write_text("#!/bin/sh\necho /built/here\n")
    (package / "bin/where").chmod(0o755)
    index = {"name": "where", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    (package / "info/index.json").write_text(json.dumps(index))
    (package / "info/files").write_text("bin/where\n")
    (package / "info/has_prefix").write_text("/built/here text bin/where\n")
    channel = folder / "channel"
    shutil.make_archive(channel / "noarch/where-1-0", "bztar", package)
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": {"where-1-0.tar.bz2": index}}))
    prefix = folder / "cache/where"
    code = "import sys, holdhub.app.conda as c; c.install('where', c.Path(sys.argv[1]), sys.argv[2])"

    def install(_):
        arguments = [sys.executable, "-c", code, prefix, channel.as_uri()]
        return subprocess.run(arguments, capture_output=True, text=True, umask=0o077)

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(install, range(2)))
    assert [result.returncode for result in results] == [0, 0], results
    assert sum("Installing where" in result.stderr for result in results) == 1
    as_unprivileged = {"user": "nobody"} if ROOT else {}
    assert subprocess.check_output([prefix / "bin/where"], text=True, **as_unprivileged) == f"{prefix}\n"
