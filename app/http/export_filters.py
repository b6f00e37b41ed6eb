"""The audit trail's filter, from an export's query parameters.

Whatever is not understood is refused. Ignoring it would pass other events off as those asked for.
"""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from starlette.datastructures import QueryParams

from holdhub.db.core import validation
from holdhub.db.core.errors import InvalidInput
from holdhub.db.items.filters import Filter
from holdhub.db.items.outcomes import DetailedOutcome

_NAMES = ("search", "since", "until", "outcome", "agentId", "tool", "personId")


def parse(query: QueryParams) -> Filter:
    for name in query:
        if name not in _NAMES:
            raise InvalidInput(f"{name!r} is not a filter. The filters are {', '.join(_NAMES)}.")
        if len(query.getlist(name)) > 1:
            raise InvalidInput(f"{name} is given more than once. Give it one value.")
    given = {name: validation.line(value, name) for name, value in query.items()}
    return Filter(
        search=given.get("search"),
        since=_moment(given.get("since"), "since", timedelta()),
        until=_moment(given.get("until"), "until", timedelta(days=1)),
        outcome=_outcome(given.get("outcome")),
        agent_id=_id(given.get("agentId"), "agentId"),
        tool=given.get("tool"),
        person_id=_id(given.get("personId"), "personId"),
    )


def _moment(text: str | None, name: str, into_day: timedelta) -> datetime | None:
    """A date stands for its whole day. Without an offset, it and a time are in UTC."""
    if text is None:
        return None
    with suppress(ValueError):
        day = min(date.fromisoformat(text), date.max - into_day)
        return datetime.combine(day, time(), UTC) + into_day
    with suppress(ValueError):
        # In an address, the + of an offset arrives as a space unless it was escaped.
        moment = datetime.fromisoformat(
            re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d(:?\d\d)?$)", r"\1+", text.upper())
        )
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise InvalidInput(f"{name} is {text!r}. Give a date or a time, such as 2030-01-31 or 2030-01-31T09:00Z.")


def _outcome(text: str | None) -> DetailedOutcome | None:
    try:
        return None if text is None else DetailedOutcome(re.sub(r"[\s_-]+", "_", text.upper()))
    except ValueError:
        raise InvalidInput(f"outcome is {text!r}. Give one of {', '.join(DetailedOutcome)}.") from None


def _id(text: str | None, name: str) -> str | None:
    try:
        return None if text is None else str(UUID(text))
    except ValueError:
        raise InvalidInput(f"{name} is {text!r}, which is not an id. Give the whole id.") from None
