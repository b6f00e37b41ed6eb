"""A running hub, and the workspaces, people and agents in it."""

import asyncio
import textwrap
from contextlib import asynccontextmanager
from uuid import uuid4

from holdhub.db.core.database import connect
from holdhub.db.core.statements import Statement
from holdhub.db.identity.tokens import issue_by_email
from holdhub.db.items import search_index
from holdhub.db.pubsub import listener
from tests.harness.postgres import connected
from tests.harness.process import Server
from tests.harness.waiting import eventually, pending

_PENDING_NOTIFICATIONS = Statement("SELECT FROM pending_notifications")
_SEARCH_BACKLOG = Statement("SELECT FROM search_backlog LIMIT 1")


def unique(prefix):
    return f"{prefix}-{uuid4().hex[:10]}"


class Hub(Server):
    """A server with an `operator`, on the database at the URL `database`."""

    def __init__(self, database, *flags, **settings):
        super().__init__(*flags, **{"HUB_DATABASE_URL": database, **settings})
        self.database = database
        self.db = None  # `serving` connects it.

    async def people(self, count, operator=False):
        """New people who hold no role, made as `holdhub token` makes them but without its start-up time."""
        emails = [f"{unique('person')}@example.com" for _ in range(count)]
        tokens = await issue_by_email(self.db, emails, operator=operator)
        return await asyncio.gather(*(self.client(token).identified() for token in tokens))

    async def person(self, operator=False):
        [person] = await self.people(1, operator)
        return person

    async def team(self):
        slug = unique("team")
        await self.operator.call("createWorkspace", slug=slug, name=slug.title())
        return Team(self, slug)

    async def long_polls(self):
        """How many long polls are open in all of the hub's processes, and how many of those are idle.

        The processes hear this question after any change that has committed, so a poll that such a change
        woke is not idle until it has read again.
        """
        await eventually(self._has_notified)
        metrics = (await self.operator.http.get("/metrics")).raise_for_status().text
        samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines())
        return float(samples["holdhub_waits"]), float(samples["holdhub_idle_waits"])

    async def _has_notified(self):
        return not await self.db.rows(_PENDING_NOTIFICATIONS)

    async def has_waiters(self, count):
        """Whether exactly so many long polls are open, and each has read, found nothing and gone to sleep."""
        return await self.long_polls() == (count, count)

    async def waiting(self, *calls):
        """`pending`, for calls that each end up in a long poll. Pass its result again to check it anew."""
        if not any(map(asyncio.isfuture, calls)):
            await eventually(lambda: self.has_waiters(0))  # An earlier test's must not be counted.
        return await pending(*calls, until=lambda: self.has_waiters(len(calls)))

    async def reaches_processes(self, count):
        """Wait until so many servers and senders are listening to the database."""

        async def reached():
            return await listener.running(self.db, "server", "sender") == count

        await eventually(reached, timeout=60)

    def sql(self):
        """A connection of the test's own, for what the API cannot show."""
        return connected(self.database)

    async def indexed(self):
        """Wait until every settled item is in the search index."""

        async def done():
            await search_index.catch_up(self.db)
            return not await self.db.rows(_SEARCH_BACKLOG)

        await eventually(done)

    async def rows(self):
        """Every row of every table as text, by table. Equal before and after means nothing was written."""
        if self.db:
            await self.indexed()  # Or the server's indexer could write between two calls.
        async with self.sql() as sql:
            tables = await sql.fetch("SELECT relid::regclass::text FROM pg_stat_user_tables")
            return {
                table: {row for [row] in await sql.fetch(f"SELECT whole::text FROM {table} whole")}
                for [table] in tables
                if table != "pending_notifications"
            }


@asynccontextmanager
async def serving(database, *flags, **settings):
    """A started hub. Call it again with `hub.database` for a second server beside the first."""
    async with Hub(database, *flags, **settings) as hub, connect(database) as hub.db:
        hub.operator = await hub.person(operator=True)
        yield hub


class Team:
    """A workspace. The hub's operator made it, and so holds its `admin` role."""

    def __init__(self, hub, slug):
        self.hub = hub
        self.slug = slug

    async def rows(self):
        """The hub's rows that name this workspace, or one of its roles, agents or items.

        On the shared hub the others change at any time, as what earlier tests left runs out.
        """
        async with self.hub.sql() as sql:
            workspace = await sql.fetchval("SELECT id FROM workspaces WHERE slug = $1", self.slug)
            ids = [str(workspace)]
            for table in ("roles", "agents", "items"):
                found = await sql.fetch(f"SELECT id::text FROM {table} WHERE workspace_id = $1", workspace)
                ids += [id for [id] in found]
        return {
            table: {row for row in rows if any(id in row for id in ids)}
            for table, rows in (await self.hub.rows()).items()
        }

    async def manage(self, field, select="", /, **arguments):
        """A mutation of this workspace, by the operator."""
        return await self.hub.operator.call(field, select, workspace=self.slug, **arguments)

    async def read(self, select, by=None):
        return await (by or self.hub.operator).call("workspace", select, slug=self.slug)

    async def policy(self, source):
        """Saves a policy, which may be indented. Returns its version."""
        return (await self.manage("setPolicy", "version", source=textwrap.dedent(source)))["version"]

    async def role(self, name, authorities=("APPROVALS_ANSWER",)):
        await self.manage("createRole", name=name, authorities=authorities)
        return name

    async def grant(self, role, person):
        await self.manage("grantRole", role=role, personId=person.id)

    async def revoke(self, role, person):
        await self.manage("revokeRole", role=role, personId=person.id)

    async def people(self, count, *roles):
        """New people who hold these roles, or else `approver`."""
        people = await self.hub.people(count)
        for person in people:
            for role in roles or ["approver"]:
                await self.grant(role, person)
        return people

    async def person(self, *roles):
        [person] = await self.people(1, *roles)
        return person

    async def agent(self, name=None):
        made = await self.manage("createAgent", "token agent { id name }", name=name or unique("agent"))
        agent = self.hub.client(made["token"])
        vars(agent).update(made["agent"])
        return agent
