"""Filling a call's arguments into text, as in "Refund {order.id} for {amount:.2f}?"."""

import re
from collections.abc import Collection, Mapping
from string import Formatter

from holdhub_client.arguments import HIDDEN, among, to_json
from holdhub_client.errors import BadArguments

_LONGEST_TITLE = 500
_FORMATTER = Formatter()


def named_in(template: str) -> set[str]:
    return {_argument(field) for _, field, _, _ in _FORMATTER.parse(template) if field is not None}


def fill_name(template: str, arguments: Mapping[str, object]) -> str:
    """A key or a session. It must be exact, or two calls could share it."""
    return "".join(
        text + ("" if field is None else _value(field, spec, conversion, arguments))
        for text, field, spec, conversion in _FORMATTER.parse(template)
    )


def fill_title(template: str, arguments: Mapping[str, object], hidden: Collection[str]) -> str:
    """One line that the hub accepts, whatever the values. The person is shown them in full below it."""
    title = ""
    for text, field, spec, conversion in _FORMATTER.parse(template):
        title += text
        if field is not None:
            try:
                title += (
                    HIDDEN if among(_argument(field), hidden) else _value(field, spec, conversion, arguments)
                )
            except BadArguments:  # A model may leave an argument out, or give it another type.
                title += f"{{{field}}}"
    line = " ".join(title.replace("\0", " ").split())
    return line if len(line) <= _LONGEST_TITLE else line[: _LONGEST_TITLE - 1] + "…"


def _argument(field: str) -> str:
    return re.split(r"[.\[]", field)[0]


def _value(field: str, spec: str | None, conversion: str | None, arguments: Mapping[str, object]) -> str:
    try:
        value, _ = _FORMATTER.get_field(field, (), arguments)
        # The JSON form hides secrets, and is the same in the next process.
        plain = to_json(value, field)
        if spec and not conversion and plain != HIDDEN:
            return format(value, spec)
        return format(_FORMATTER.convert_field(plain, conversion), spec or "")
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise BadArguments(f"{{{field}}} cannot be filled in from this call's arguments.") from error
