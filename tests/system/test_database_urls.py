"""Database URLs, on a Postgres with TLS and passwords. The real psql says what each one should do."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import asyncpg
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from holdhub.app.embedded import account, binaries
from holdhub.db.core.connecting import connection_errors_explained, open_connection
from holdhub.db.core.errors import SetupError
from tests.harness import connected, free_port, holdhub, serving

WHO = """
    SELECT concat_ws(' ', current_user, current_database(), ssl, version, client_dn,
        current_setting('work_mem'))
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()
"""
PASSWORDS = ["a#b", "a?b", "a[b", "[ab]", "a:b", "a&b=c", "a+b", "a,b", "é語", "a'b\"c", "a\\b", "#?[]:;$"]
ENCODED = "@/% x"


def write_certificate(folder, name):
    """Self-signed, so that it is its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject, pem = x509.Name.from_rfc4514_string(f"CN={name}"), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").touch(0o600)
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@pytest.fixture(scope="module")
async def server():
    with tempfile.TemporaryDirectory(prefix="holdhub-test-", dir="/tmp") as name:
        os.chmod(folder := Path(name), 0o755)
        (home := folder / "home").mkdir()
        for each in ("localhost", "client"):
            write_certificate(folder, each)
        for each in ("localhost.crt", "localhost.key", "client.crt"):
            shutil.copy(folder / each, home)
        account.prepare(home)
        programs, port = await asyncio.to_thread(binaries.find, home), free_port()

        def run(program, *arguments):
            command = [programs / program, "-D", home / "data", *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **account.process_options(home))

        run("initdb", "-N", "-E", "UTF8", "-U", "admin", "--auth-local=trust", "--auth-host=scram-sha-256")
        settings = (
            f"-p {port} -h 127.0.0.1 -k {home} --fsync=off --ssl=on --ssl_cert_file=../localhost.crt "
            "--ssl_key_file=../localhost.key --ssl_ca_file=../client.crt"
        )
        run("pg_ctl", "start", "-l", home / "log", "-o", settings)
        try:
            async with connected(f"postgresql://admin@/postgres?host={home}&port={port}") as sql:
                users = {"hub": "pw", "encoded": ENCODED} | {f"u{n}": p for n, p in enumerate(PASSWORDS)}
                for user, password in users.items():
                    await sql.execute(f"CREATE USER {user} PASSWORD $x${password}$x$")
                for database in ("hub", '"a@b#c"'):
                    await sql.execute(f"CREATE DATABASE {database} OWNER hub")
            yield SimpleNamespace(folder=folder, port=port, psql=programs / "psql")
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def fill(server, monkeypatch, tmp_path):
    """Fills in a URL. No variable or file of whoever runs the tests takes part."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    at = f"localhost:{server.port}"
    (tmp_path / ".pg_service.conf").write_text(
        f"[plain]\nhost=localhost\nport={server.port}\nuser=u0\npassword=a#b\ndbname=hub\n"
        f"[strict]\nhost=localhost\nport={server.port}\nuser=hub\npassword=pw\ngssencmode=require\n"
    )
    names = {"at": at, "hub": f"postgresql://hub:pw@{at}/hub", "closed": free_port(), **vars(server)}
    return lambda url: url.format(root=f"sslrootcert={server.folder}/localhost.crt", **names)


async def who(url):
    with connection_errors_explained():
        connection = await open_connection(url)
    try:
        return await connection.fetchval(WHO)
    finally:
        await connection.close()


def who_by_psql(server, url):
    done = subprocess.run([server.psql, "-XAtw", "-c", WHO, "-d", url], capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else None


@pytest.mark.parametrize(
    "url",
    [
        *(f"postgresql://u{n}:{password}@{{at}}/hub" for n, password in enumerate(PASSWORDS)),
        "postgres://encoded:%40%2F%25%20x@{at}/hub",
        "postgresql://{at}/hub?user=u6&password=a+b",
        "postgresql://{at}/hub?user=u0&password=a#b&",
        "postgresql://hub:pw@{at}/a@b#c",
        "postgresql://hub:pw@{at}",
        "postgresql://other:wrong@127.0.0.1:{closed}/absent?host=localhost&port={port}&user=hub&password=pw&dbname=hub",
        "postgresql://hub:pw@127.0.0.1:{closed},{at}/hub?target_session_attrs=read-write",
        "postgresql://hub:pw@[::ffff:127.0.0.1]:{port}/hub",
        "postgresql://hub:pw@db.invalid:{port}/hub?hostaddr=127.0.0.1&sslmode=require",
        "postgresql://hub@/hub?host={folder}/home&port={port}&keepalives_idle=5",
        "postgresql://?service=plain",
        "host=localhost port = {port} user=encoded password='@/% x' dbname=hub",
        r"host=localhost port={port} user=u9 password=a\'b\"c dbname=hub",
        "{hub}?connect_timeout=10&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3",
        "{hub}?connect_timeout=0&keepalives=0&tcp_user_timeout=5000",
        "{hub}?application_name=a&fallback_application_name=b&client_encoding=auto&replication=false",
        "{hub}?options=-c%20work_mem%3D7MB",
        "{hub}?sslmode=disable&channel_binding=disable&gssencmode=disable",
        "{hub}?channel_binding=prefer&gssencmode=prefer&sslcompression=0&sslsni=1&requirepeer=nobody",
        "{hub}?ssl=true&ssl_max_protocol_version=TLSv1.2",
        "{hub}?requiressl=1",
        "{hub}?sslmode=verify-full&{root}&sslcert={folder}/client.crt&sslkey={folder}/client.key",
        "{hub}?sslmode=require&channel_binding=require&{root}",
    ],
)
async def test_a_url_leads_where_it_leads_psql(server, fill, url):
    assert await who(fill(url)) == who_by_psql(server, fill(url))


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("{hub}?sslmode=require&channel_binding=require", "in place of channel_binding=require"),
        ("postgresql://hub:pw@127.0.0.1:{port}/hub?channel_binding=require&{root}", "mismatch"),
        ("{hub}?sslmode=disable&channel_binding=require", "channel_binding"),
        ("postgresql://hub@/hub?host={folder}/home&port={port}&channel_binding=require", "channel_binding"),
        ("postgresql://hub@/hub?host={folder}/home&port={port}&requirepeer=postgres", "requirepeer"),
        ("{hub}?channel_binding=required", "channel_binding"),
        ("{hub}?sslrootcert=system", "certificate verify failed"),
        ("{hub}?sslrootcert=system&sslmode=require", "sslrootcert=system needs"),
        ("{hub}?sslmode=verify-ca&sslrootcert={folder}/absent", "sslrootcert"),
        ("{hub}?sslmode=verify-full&{root}&hostaddr=127.0.0.1", "hostaddr"),
        ("{hub}?sslmode=verify-ca&{root}&sslcrldir={folder}", "sslcrldir"),
        ("{hub}?require_auth=scram-sha-256", "require_auth"),
        ("{hub}?sslcertmode=require", "sslcertmode"),
        ("{hub}?sslcertmode=disable&sslcert={folder}/client.crt", "sslcertmode"),
        ("{hub}?sslmod=require", "sslmod"),
        ("{hub}?connect_timeout=soon", "connect_timeout"),
        ("{hub}?keepalives_count=99999", "keepalives"),
        ("postgresql://?service=strict", "gssencmode"),
        ("{hub}?service=absent", "service"),
    ],
)
async def test_what_cannot_be_honoured_is_refused_by_name(fill, url, reason):
    with pytest.raises(SetupError, match=reason):
        await who(fill(url))


async def test_a_security_option_counts_from_the_environment_too(fill, postgres, monkeypatch):
    monkeypatch.setenv("PGCHANNELBINDING", "require")

    with pytest.raises(SetupError, match="channel_binding"):
        await who(fill("{hub}"))
    assert await who(postgres.url)  # The embedded database is not meant.


async def test_the_systems_authorities_are_trusted_for_the_right_name(server, fill, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", f"{server.folder}/localhost.crt")
    client = "sslcert={folder}/client.crt&sslkey={folder}/client.key&ssl_max_protocol_version=TLSv1.2"

    for query in ("sslrootcert=system", "sslmode=require&channel_binding=require"):
        assert "TLSv1.2 /CN=client" in await who(fill(f"{{hub}}?{query}&{client}"))
        with pytest.raises(SetupError, match="mismatch"):
            await who(fill(f"postgresql://hub:pw@127.0.0.1:{{port}}/hub?{query}"))


async def test_what_earlier_releases_took_still_works(fill):
    for url in ("{hub}?work_mem=7MB", "{hub}?options=-c+work_mem=7MB"):
        assert (await who(fill(url))).endswith(" 7MB")
    assert await who(fill("postgresql://hub:pw@/?host={at}&database=hub"))


async def test_keepalives_reach_the_socket(fill):
    connection = await open_connection(fill("{hub}?keepalives_interval=11&keepalives_count=4"))

    read = connection.socket.getsockopt
    assert read(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    assert [read(socket.IPPROTO_TCP, each) for each in (socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)] == [11, 4]
    await connection.close()


async def test_a_silent_host_is_left_for_the_next(fill):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        first = f"127.0.0.1:{silent.getsockname()[1]}"
        assert await who(fill(f"postgresql://hub:pw@{first},{{at}}/hub?connect_timeout=2"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://hub:zqx#zqx?zqx[zqx@{at}/hub",
        "postgresql://hub:zqx@zqx@{at}/hub",
        "postgresql://hub:zqx/zqx@{at}/hub",
        "postgresql://hub:zqx/zqx?zqx@{at}/hub",
        "postgresql://hub:zqx/hub",
        "postgresql://localhost:{closed}/zqx@{at}/hub",
        "postgresql://hub:pw@{at}/zqx@{at}/hub",
        "postgresql://hub:pw@{at}/hub?zqx=zqx@{at}/hub",
        "postgresql://{at}/hub?user=hub&password=pw&zqx=zqx",
        "postgresql://{at}/hub?user=hub&password=zqx&zqx",
        "postgresql://hub:zqx%ffzqx@{at}/hub",
        "postgresql://hub:zqx\udcffzqx@{at}/hub",
        "postgresql://hub:zqx%00zqx@{at}/hub",
        "postgresql://hub:zqx\u2100zqx@{at}/hub",
        "host=localhost password=zqx zqx=zqx",
        "host=localhost password='zqx zqx",
    ],
)
async def test_no_error_shows_any_part_of_a_password(fill, url):
    with pytest.raises(SetupError) as caught:
        await who(fill(url))

    logged = "".join(traceback.format_exception(caught.value))
    assert "zqx" not in logged
    assert fill("{closed}") not in logged


async def test_an_error_whose_text_is_withheld_keeps_its_class(fill):
    with pytest.raises(asyncpg.InvalidCatalogNameError, match="%40"):
        await open_connection(fill("postgresql://hub:pw@{at}/not@here"))


async def test_a_hub_runs_on_such_a_url(fill):
    url = fill("{hub}?sslmode=require&channel_binding=require&{root}&connect_timeout=10&keepalives=1")

    async with serving(url) as hub:
        agent = await (await hub.team()).agent()
        waiter = await hub.waiting(agent.outcome(item := await agent.ask(roles=["admin"]), wait=60))
        await hub.operator.answer(item)
        assert await waiter == "APPROVED"
        assert "ok    Listener" in (await holdhub("doctor", HUB_DATABASE_URL=url)).stdout
