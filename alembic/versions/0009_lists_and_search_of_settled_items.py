"""Lists and search of settled items"""

from alembic import op

revision = "0009"
down_revision = "0008"

_AGENT = "nullif(agent_id, reader_id)::text"
_LISTS = {
    "list": "",
    "list_agent": f"|| {_AGENT}",
    "list_session": "|| session",
    "list_agent_session": f"|| {_AGENT} || session",
}


def upgrade() -> None:
    _list_settled_items()
    _prepare_search()
    op.drop_index("holds_settled_items")


def _refer_to_items(table: str) -> None:
    op.create_foreign_key(
        op.f(f"{table}_workspace_id_item_id_fkey"),
        table,
        "items",
        ["workspace_id", "item_id"],
        ["workspace_id", "id"],
    )


def _list_settled_items() -> None:
    """The rows come before the indexes, which is several times faster."""
    keys = ", ".join(
        f"{name} bigint GENERATED ALWAYS AS (hashtextextended(reader_id::text || kind {more}, 0)) STORED"
        for name, more in _LISTS.items()
    )
    op.execute(f"""
        CREATE TABLE settled_items (
            workspace_id uuid NOT NULL, item_id uuid NOT NULL, reader_id uuid NOT NULL,
            agent_id uuid NOT NULL, settled_at timestamptz NOT NULL, kind text NOT NULL,
            session text NOT NULL, {keys}
        )
    """)
    op.execute("""
        INSERT INTO settled_items (workspace_id, item_id, reader_id, agent_id, settled_at, kind, session)
        SELECT items.workspace_id, items.id, reader_id, items.agent_id, released_at, kind, session
        FROM items JOIN holds ON holds.id = hold_id, LATERAL (
            SELECT role_id FROM targets WHERE (workspace_id, item_id) = (items.workspace_id, items.id)
            UNION ALL SELECT items.agent_id
        ) AS reader (reader_id)
        WHERE released_at IS NOT NULL
    """)
    op.create_primary_key(
        op.f("settled_items_pkey"), "settled_items", ["workspace_id", "item_id", "reader_id"]
    )
    _refer_to_items("settled_items")
    for name in _LISTS:
        op.execute(
            f"CREATE INDEX settled_items_{name} ON settled_items ({name}, settled_at, item_id) "
            f"WHERE {name} IS NOT NULL"
        )


def _prepare_search() -> None:
    """The servers work through the backlog once they run. Until then a search reads those items directly."""
    op.execute("""
        CREATE TABLE search_backlog AS
        SELECT workspace_id, settled_at, item_id FROM settled_items WHERE reader_id = agent_id ORDER BY 1, 2
    """)
    op.create_primary_key(
        op.f("search_backlog_pkey"), "search_backlog", ["workspace_id", "settled_at", "item_id"]
    )
    second = "floor(extract(epoch FROM settled_at - to_timestamp(0)))::bigint"
    periods = ", ".join(f"({second} >> {shift}) * 32 + {shift}" for shift in range(0, 32, 4))
    op.execute(f"""
        CREATE TABLE search_terms (
            workspace_id uuid, item_id uuid, settled_at timestamptz NOT NULL, terms integer[] NOT NULL,
            periods bigint[] NOT NULL GENERATED ALWAYS AS (ARRAY[{periods}]) STORED,
            PRIMARY KEY (workspace_id, item_id)
        )
    """)
    _refer_to_items("search_terms")
    op.execute(
        "CREATE INDEX search_terms_index ON search_terms USING gin (periods, terms) "
        "WITH (gin_pending_list_limit = 1024)"
    )
