"""Feed entries"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "feed_entries",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("feed_id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
    )
    op.execute("ANALYZE events, targets")  # After a restore or an import, the join would be planned blind.
    op.execute("""
        INSERT INTO feed_entries (workspace_id, feed_id, position)
        SELECT workspace_id, role_id, position FROM events JOIN targets USING (workspace_id, item_id)
        WHERE audience = 'ITEM'
        UNION ALL
        SELECT DISTINCT workspace_id, unnest(audience_role_ids), position FROM events WHERE audience = 'ROLES'
        UNION ALL
        SELECT workspace_id, feed_id::uuid, position FROM events JOIN (VALUES
            ('MANAGERS', '00000000-0000-0000-0000-000000000001'),
            ('MEMBERS', '00000000-0000-0000-0000-000000000002'),
            ('WORKSPACE', '00000000-0000-0000-0000-000000000003')
        ) AS feed (audience, feed_id) USING (audience)
    """)
    # Only now, since building an index is far faster than filling one.
    op.create_primary_key(op.f("feed_entries_pkey"), "feed_entries", ["workspace_id", "feed_id", "position"])
    op.drop_index("events_for_all", "events")
    op.create_index(
        "events_for_everyone", "events", ["position"], postgresql_where=sa.text("audience = 'EVERYONE'")
    )
