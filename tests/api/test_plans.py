"""A plan is kept for as long as its connection, so one made for empty tables must do for full ones."""

import asyncio
from uuid import UUID

from holdhub.db.core.statements import Statement
from holdhub.db.live import badges
from tests.harness import serving

ITEMS = 100
READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
"""


async def test_a_badge_planned_on_empty_tables_reads_a_few_rows_for_each_item(database):
    async with serving(database) as hub:
        team = await hub.team()
        agent, person = await team.agent(), await team.person()
        await hub.db.run(Statement("ANALYZE"))
        async with hub.db.transaction() as tx:
            await badges.read_all(tx, [UUID(person.id)])
            await asyncio.gather(*(agent.ask() for _ in range(ITEMS)))

            before = await tx.value(Statement(READ))
            [badge] = (await badges.read_all(tx, [UUID(person.id)])).values()

            assert badge.count == ITEMS
            assert ITEMS <= await tx.value(Statement(READ)) - before <= 10 * ITEMS
