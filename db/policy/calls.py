"""What a policy sees of an approval. That is never its title or body, which are the agent's own prose."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from holdhub.db.core import exact_json


class Call(NamedTuple):
    """`arguments` and `metadata` are JSON text."""

    tool: str | None
    agent: str
    session: str
    arguments: str | None
    metadata: str | None


def covered_arguments(arguments: str | None, names: Sequence[str] | None) -> str | None:
    """The part of the arguments that a standing approval compares: these, or with None all of them.

    If the call has none of these, all are compared. Otherwise a misspelt name would cover every call.
    """
    if names is not None and not names:
        return "{}"
    if names is None or not (arguments or "").startswith("{"):
        return arguments
    given = exact_json.parse(arguments or "", "arguments")
    named = {name: given[name] for name in names if name in given}
    return exact_json.to_text(named, "arguments") if named else arguments


def digest(covered: str | None) -> bytes:
    return hashlib.sha256(exact_json.canonical(covered)).digest()
