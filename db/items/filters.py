"""The filters that lists of items and the audit trail have in common."""

from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import ColumnElement, DateTime, FromClause, Text, and_, any_, case, false, or_

from holdhub.db.core import validation
from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.statements import param
from holdhub.db.items import outcomes, search_words
from holdhub.db.items.outcomes import DetailedOutcome
from holdhub.db.items.search_terms import Fact
from holdhub.db.items.search_words import Word

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Filter:
    """As the caller gave it."""

    search: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    outcome: DetailedOutcome | None = None
    agent_id: str | None = None
    tool: str | None = None
    person_id: str | None = None


@dataclass(frozen=True, slots=True)
class Criteria:
    """A filter that has been checked."""

    words: list[Word]
    since: datetime
    until: datetime
    outcome: DetailedOutcome | None
    agent: UUID | None
    tool: str | None
    person: UUID | None

    @property
    def has_dates(self) -> bool:
        return (self.since, self.until) != (_EARLIEST, _LATEST)

    @property
    def facts(self) -> list[Fact]:
        """What the search index has on every item that passes."""
        wanted = {"outcome": self.outcome, "agent": self.agent, "tool": self.tool, "person": self.person}
        return [(name, value) for name, value in wanted.items() if value is not None]

    @property
    def parameters(self) -> dict[str, object]:
        """For the conditions in this module."""
        return {
            "since": self.since,
            "until": self.until,
            "outcome": self.outcome,
            "agent": self.agent,
            "tool": self.tool and search_words.name_pattern(self.tool),
            "person": self.person,
            **search_words.parameters(self.words),
        }


def check(given: Filter) -> Criteria:
    since, until = _moment(given.since or _EARLIEST, "since"), _moment(given.until or _LATEST, "until")
    if since > until:
        raise InvalidInput("since is later than until, so nothing can match. Swap them.")
    tool = validation.optional_line(given.tool, "tool")
    return Criteria(
        words=search_words.parse(given.search),
        since=since,
        until=until,
        outcome=given.outcome,
        agent=None if given.agent_id is None else validation.identifier(given.agent_id, "agent"),
        tool=tool and search_words.fold_name(tool),
        person=None if given.person_id is None else validation.identifier(given.person_id, "person"),
    )


def _moment(given: datetime, field: str) -> datetime:
    if given.tzinfo is None:
        raise InvalidInput(f"{field} has no time zone. Write it as 2030-01-31T09:00:00Z, or with an offset.")
    return min(max(given, _EARLIEST), _LATEST)


SINCE, UNTIL = param("since", DateTime(timezone=True)), param("until", DateTime(timezone=True))
AGENT, PERSON = param("agent"), param("person")
_OUTCOME, _TOOL = param("outcome", Text), param("tool", Text)


def within_dates(time: ColumnElement[datetime]) -> ColumnElement[bool]:
    return and_(time >= SINCE, time < UNTIL)


def matches(item: FromClause, hold: FromClause, *words_elsewhere: ColumnElement[bool]) -> ColumnElement[bool]:
    """The item has the `$tool`, the `$outcome` and the words, where given. Its text is read last.

    If one of `words_elsewhere` holds, the item itself need not have the words.
    """
    cheap = and_(
        or_(_TOOL.is_(None), search_words.folded(item.c.tool).regexp_match(_TOOL)),
        or_(_OUTCOME.is_(None), any_(outcomes.filed_under(item, hold)) == _OUTCOME),
    )
    has_words = or_(search_words.NO_WORDS, *words_elsewhere, search_words.matches(item, hold))
    return case((cheap, has_words), else_=false())


def decided_by_person(item: FromClause, hold: FromClause) -> ColumnElement[bool]:
    return or_(PERSON.is_(None), any_(outcomes.deciders(item, hold)) == PERSON)
