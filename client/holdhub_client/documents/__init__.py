"""The client's GraphQL operations, by name. They are in the .graphql files here.

Each definition starts at the start of a line, and so does its closing brace. That spares `hold` a GraphQL
parser. A test checks the files, and what is read from them, against the hub's schema.
"""

import pkgutil
import re
from functools import cache

FILES = ("agent.graphql", "turns.graphql", "cli.graphql", "testing.graphql")


@cache
def document(name: str) -> str:
    """The text of an operation, with each fragment's fields in place of its spread."""
    written = re.sub(r"\.\.\.(\w+)", lambda spread: selection(spread[1]), _definitions()[name])
    return " ".join(written.split())


def selection(fragment: str) -> str:
    """A fragment's fields."""
    return document(fragment).partition("{")[2].removesuffix("}")


@cache
def _definitions() -> dict[str, str]:
    text = b"".join(pkgutil.get_data(__name__, file) or b"" for file in FILES).decode()
    found = re.finditer(r"^\w+ (\w+).*?^}", re.sub("#.*", "", text), re.MULTILINE | re.DOTALL)
    return {definition[1]: definition[0] for definition in found}
