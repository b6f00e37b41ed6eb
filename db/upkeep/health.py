"""What `/readyz` and `holdhub doctor` ask the database."""

from dataclasses import dataclass

from holdhub.db.core.database import Queries
from holdhub.db.core.statements import Statement


@dataclass(frozen=True, slots=True)
class Server:
    version: str
    durable: bool  # A commit survives a crash.


@dataclass(frozen=True, slots=True)
class DeviceCounts:
    total: int
    failing: int


_PING = Statement("SELECT 1")
_SERVER = Statement("""
    SELECT split_part(current_setting('server_version'), ' ', 1),
           current_setting('fsync') = 'on' AND current_setting('synchronous_commit') != 'off'
""")
_DEVICE_COUNTS = Statement("SELECT count(*), count(failure) FROM devices")


async def ping(db: Queries) -> None:
    await db.run(_PING)


async def server(db: Queries) -> Server:
    return Server(*await db.one(_SERVER))


async def device_counts(db: Queries) -> DeviceCounts:
    return DeviceCounts(*await db.one(_DEVICE_COUNTS))
