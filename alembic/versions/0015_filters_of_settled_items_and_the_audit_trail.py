"""Filters of settled items and of the audit trail"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    _index_items_again()
    op.create_table(
        "filter_choices",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("role_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("workspace_id", "role_id", "kind", "value", name=op.f("filter_choices_pkey")),
    )
    op.create_index(
        op.f("events_actor_id_workspace_id_position_idx"), "events", ["actor_id", "workspace_id", "position"]
    )
    op.create_index("events_by_time", "events", ["workspace_id", "at"], postgresql_include=["position"])
    op.create_index(
        "events_without_item",
        "events",
        ["workspace_id", "position"],
        postgresql_where=sa.text("item_id IS NULL"),
    )
    op.create_index(
        "comments_and_votes",
        "events",
        ["workspace_id", "position"],
        postgresql_where=sa.text("kind IN ('item.commented', 'item.voted')"),
    )


def _index_items_again() -> None:
    """The terms now have each item's tool, outcome and people. The servers fill them in once they run."""
    op.execute("TRUNCATE search_terms, search_backlog")
    for table in ("search_terms", "search_backlog"):
        op.add_column(table, sa.Column("stage", sa.SmallInteger(), server_default="0", nullable=False))
    op.drop_constraint(op.f("search_backlog_pkey"), "search_backlog")
    op.execute("""
        INSERT INTO search_backlog (workspace_id, settled_at, item_id)
        SELECT workspace_id, settled_at, item_id FROM settled_items WHERE reader_id = agent_id ORDER BY 1, 2
    """)
    op.create_primary_key(
        op.f("search_backlog_pkey"), "search_backlog", ["workspace_id", "settled_at", "item_id", "stage"]
    )
