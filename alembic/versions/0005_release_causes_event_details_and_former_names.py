"""Release causes, event details and former names"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _store_release_causes()
    _mark_stops_of_archiving()
    _extend_events()
    _keep_former_names()
    _keep_former_external_ids()


def _store_release_causes() -> None:
    """Until this format, the hub released a hold only when it expired."""
    op.add_column("holds", sa.Column("release_cause", sa.Text(), nullable=True))
    # A join, because Postgres would scan an IN list that is too large for its memory once for each hold.
    op.execute("""
        UPDATE holds SET release_cause = 'ANSWERED'
        FROM items JOIN answers ON (answers.workspace_id, answers.item_id) = (items.workspace_id, items.id)
        WHERE items.hold_id = holds.id
    """)
    op.execute("""
        UPDATE holds SET release_cause = CASE
            WHEN released_by = '00000000-0000-0000-0000-000000000000' THEN 'EXPIRED'
            WHEN for_item THEN 'DISMISSED'
            ELSE 'LIFTED'
        END
        WHERE released_at IS NOT NULL AND release_cause IS NULL
    """)
    op.create_check_constraint(
        op.f("holds_release_cause"),
        "holds",
        "release_cause IN ('ANSWERED', 'DISMISSED', 'EXPIRED', 'LIFTED')",
    )
    op.create_check_constraint(
        op.f("holds_cause"), "holds", "(released_at IS NULL) = (release_cause IS NULL)"
    )


def _mark_stops_of_archiving() -> None:
    """A manager's stop may have the same reason. Archiving's own is the first since `archived_at`."""
    op.add_column("holds", sa.Column("for_archive", sa.Boolean(), server_default="false", nullable=False))
    op.execute("""
        UPDATE holds SET for_archive = true WHERE id IN (
            SELECT DISTINCT ON (workspace_id) holds.id
            FROM holds JOIN workspaces ON workspaces.id = workspace_id
            WHERE NOT for_item AND released_at IS NULL AND scope = 'WORKSPACE' AND strength = 'STOPPED'
              AND reason = 'The workspace is archived.' AND expires_at IS NULL AND taken_at >= archived_at
            ORDER BY workspace_id, taken_at
        )
    """)


def _extend_events() -> None:
    """`role_ids` held both whom a notice is shown to, and whom an item's event calls."""
    op.alter_column("events", "role_ids", new_column_name="called_role_ids")
    op.add_column("events", sa.Column("audience_role_ids", sa.ARRAY(sa.Uuid()), nullable=True))
    op.execute(
        "UPDATE events SET audience_role_ids = called_role_ids, called_role_ids = NULL "
        "WHERE audience = 'ROLES'"
    )
    op.add_column("events", sa.Column("details", JSONB(), nullable=True))
    op.add_column("events", sa.Column("delegated", sa.Boolean(), server_default="false", nullable=False))
    op.drop_constraint(op.f("events_audience"), "events")
    op.create_check_constraint(
        op.f("events_audience"),
        "events",
        "audience IN ('ITEM', 'ROLES', 'MANAGERS', 'MEMBERS', 'WORKSPACE', 'EVERYONE', 'AUDIT_ONLY')",
    )


def _keep_former_names() -> None:
    """Earlier changes of name were not recorded, but the sentence of each decision has the name of its time.

    A name counts as former until just after the last decision that was made under it.
    """
    op.create_table(
        "former_names",
        sa.Column("actor_id", sa.Uuid(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.id"], name=op.f("former_names_actor_id_fkey")),
        sa.PrimaryKeyConstraint("actor_id", "until", name=op.f("former_names_pkey")),
    )
    op.execute(r"""
        WITH decisions AS (
            SELECT actor_id, at, regexp_replace(
                left(summary, -length(title) - 2),
                '( \(with an issued token\))? ('
                || CASE WHEN edited_arguments IS NULL THEN 'approved' ELSE 'edited and approved' END
                || '|denied|replied to|dismissed'
                || '|gave approval \d+ of \d+|revoked the approval of|withdrew the approval of .*)$',
                ''
            ) AS name
            FROM events JOIN people ON people.id = actor_id JOIN items ON items.id = item_id
            LEFT JOIN answers ON (answers.workspace_id, answers.item_id) = (items.workspace_id, items.id)
            WHERE events.kind IN ('item.settled', 'item.voted', 'item.revoked')
        ), with_next AS (
            SELECT actor_id, at, decisions.name,
                   lead(decisions.name, 1, actors.name) OVER (PARTITION BY actor_id ORDER BY at) AS next_name
            FROM decisions JOIN actors ON actors.id = actor_id
        )
        INSERT INTO former_names (actor_id, until, name)
        SELECT actor_id, at + interval '1 microsecond', name FROM with_next WHERE name != next_name
        ON CONFLICT DO NOTHING
    """)


def _keep_former_external_ids() -> None:
    op.create_table(
        "former_external_ids",
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["person_id"], ["people.id"], name=op.f("former_external_ids_person_id_fkey")
        ),
        sa.PrimaryKeyConstraint("person_id", "until", name=op.f("former_external_ids_pkey")),
    )
