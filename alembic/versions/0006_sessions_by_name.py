"""Sessions by name"""

import unicodedata

from alembic import op

revision = "0006"
down_revision = "0005"

_END_OF_CASED_LETTERS = 0x20000


def upgrade() -> None:
    _define_session_key()
    key, name = "session_key(agent_id, session)", "(session || '')"
    op.execute(f"CREATE INDEX holds_session_key ON holds (({key} * for_item::integer), {name})")
    op.execute(f"CREATE INDEX turns_session_key ON turns ({key}, {name})")


def _define_session_key() -> None:
    """What Postgres knows of case depends on the locale, so the function has Unicode's case folding in it.

    Among decomposed letters, only the two forms of sharp s fold to more than one. A database that is being
    restored into may have the function already.
    """
    folds = {
        letter: letter.casefold()
        for letter in map(chr, range(_END_OF_CASED_LETTERS))
        if letter.casefold() != letter and letter not in "ßẞ" and unicodedata.is_normalized("NFKD", letter)
    }
    op.execute(f"""
        CREATE OR REPLACE FUNCTION session_key(agent_id uuid, session text) RETURNS bigint
        LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN hashtextextended((agent_id::text || CASE
            WHEN octet_length(session) = length(session) THEN lower(session COLLATE "C")
            ELSE translate(
                replace(replace(normalize(session, NFKD), 'ß', 'ss'), 'ẞ', 'ss'),
                '{"".join(folds)}',
                '{"".join(folds.values())}'
            )
        END) COLLATE "C", 0)
    """)
