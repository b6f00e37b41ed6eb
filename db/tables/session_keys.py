"""The indexes that find an agent's sessions by name, whatever its letter case and Unicode form."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Index, Integer, cast, func

from holdhub.db.tables.hold_tables import holds
from holdhub.db.tables.turn_tables import turns


def session_key(agent_id: ColumnElement[Any], session: ColumnElement[Any]) -> ColumnElement[int]:
    """Equal for names that differ only in case or form. A migration defines it, and it uses no locale."""
    return func.session_key(agent_id, session, type_=BigInteger)


_hold, _turn = holds.c, turns.c
# The key and the name of each row's session. A pause or a stop makes no session known, so its key is 0.
# The indexes have no plain column and no condition, so no other query's plan can stray onto them.
INDEXED_SESSIONS = {
    holds: (session_key(_hold.agent_id, _hold.session) * cast(_hold.for_item, Integer), _hold.session + ""),
    turns: (session_key(_turn.agent_id, _turn.session), _turn.session + ""),
}
for _table, _expressions in INDEXED_SESSIONS.items():
    Index(f"{_table.name}_session_key", *_expressions)
