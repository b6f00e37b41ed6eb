"""A database that another user of Alembic has migrated."""

import asyncio

import pytest

from holdhub.db.core.errors import SetupError
from holdhub.db.upkeep.migrations import formats, upgrade
from tests.harness import Hub, connected, holdhub


async def make_foreign(database, revisions):
    async with connected(database) as sql:
        await sql.execute(
            "CREATE TABLE alembic_version AS SELECT unnest($1::text[]) AS version_num", revisions
        )
        await sql.execute("CREATE TABLE items AS SELECT 'theirs' AS name")
    return await Hub(database).rows()


@pytest.mark.parametrize("revisions", [["ae1027a6acf"], ["0001"], formats()[:1], ["one", "two"], []])
async def test_it_is_not_migrated_whatever_its_revisions_are_called(database, revisions):
    rows = await make_foreign(database, revisions)

    with pytest.raises(SetupError, match="alembic_version table belongs to another program"):
        await upgrade(database)

    assert await Hub(database).rows() == rows


async def test_each_command_names_it(database, tmp_path):
    rows = await make_foreign(database, ["ae1027a6acf"])

    commands = [("serve", "--port", 0), ("doctor",), ("backup", tmp_path / "hub.zip")]
    for done in await asyncio.gather(*(holdhub(*each, HUB_DATABASE_URL=database) for each in commands)):
        assert done.returncode == 1
        assert "belongs to another program" in done.stdout + done.stderr
        assert "Upgrade holdhub" not in done.stdout + done.stderr

    assert await Hub(database).rows() == rows
