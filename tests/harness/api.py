"""Writing GraphQL documents and reading their results, whatever carries them."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from graphql import build_schema, get_named_type, is_leaf_type

ROOT = Path(__file__).parents[2]


class Refused(Exception):
    """The first error of a GraphQL result. `response` is None over a websocket."""

    def __init__(self, error, response=None):
        self.message = error["message"]
        self.extensions = error.get("extensions", {})
        self.code = self.extensions.get("code")
        self.response = response
        super().__init__(f"{self.code}: {self.message}")


@contextmanager
def refused(code, saying=""):
    """Expect the block to be refused with this code, in a message that holds `saying`."""
    with pytest.raises(Refused) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert saying.lower() in caught.value.message.lower()


def data_of(result, response=None):
    if result.get("errors"):
        raise Refused(result["errors"][0], response)
    return result["data"]


@cache
def schema():
    return build_schema((ROOT / "schema.graphql").read_text())


def document(field, select, arguments):
    """An operation on one root field, with a variable for each argument. The schema gives the types."""
    for root in (schema().query_type, schema().mutation_type, schema().subscription_type):
        if definition := root.fields.get(field):
            break
    else:
        raise LookupError(f"schema.graphql has no `{field}`. Run `holdhub schema > schema.graphql`.")
    declared = ", ".join(f"${name}: {definition.args[name].type}" for name in arguments)
    passed = ", ".join(f"{name}: ${name}" for name in arguments)
    call = f"({declared}) {{ {field}({passed})" if arguments else f"{{ {field}"
    selection = "" if is_leaf_type(get_named_type(definition.type)) else f"{{ {select or '__typename'} }}"
    return f"{root.name.lower()} {call} {selection} }}"
