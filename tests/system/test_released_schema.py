"""Whatever a released schema allowed still works. Each release's schema is in `stored/`."""

from pathlib import Path

import pytest
from graphql import (
    build_client_schema,
    build_schema,
    find_breaking_changes,
    get_introspection_query,
    introspection_from_schema,
)

RELEASED = sorted(Path(__file__).with_name("stored").glob("*/schema.graphql"))


def defaults(schema):
    """The default of every argument and input field, by its path. None where it has none."""
    found = {}
    for named in introspection_from_schema(schema)["__schema"]["types"]:
        inputs = {named["name"]: named["inputFields"] or []}
        inputs |= {f"{named['name']}.{field['name']}": field["args"] for field in named["fields"] or []}
        for owner, values in inputs.items():
            found |= {f"{owner}.{value['name']}": value["defaultValue"] for value in values}
    return found


def breaking_changes(old, new):
    """graphql-core does not count a changed default, which changes what an unchanged request does."""
    before, after = defaults(old), defaults(new)
    return [change.description for change in find_breaking_changes(old, new)] + [
        f"{path} changed its default from {before[path]} to {after[path]}."
        for path in before.keys() & after.keys()
        if before[path] != after[path]
    ]


@pytest.mark.parametrize("released", RELEASED, ids=lambda file: file.parent.name)
async def test_the_served_schema_has_no_breaking_change(hub, released):
    served = await hub.operator.graphql(get_introspection_query(input_value_deprecation=True))

    assert breaking_changes(build_schema(released.read_text()), build_client_schema(served)) == []


@pytest.mark.parametrize(
    ("old", "new", "reported"),
    [
        ("setupNeeded: Boolean!", "needsSetup: Boolean!", "setupNeeded"),
        ("pushKey: String!", "pushKey: String", "pushKey"),
        ("person(id: ID!)", "person(id: ID!, workspace: String!)", "workspace"),
        ("  URGENT\n", "  CRITICAL\n", "URGENT"),
        ("expiresInSeconds: Int! = 3600", "expiresInSeconds: Int! = 60", "issueToken.expiresInSeconds"),
        ("editable: Boolean! = false", "editable: Boolean! = true", "RaiseInput.editable"),
        ("open: Boolean = true", "open: Boolean", "ActionItemFilter.open"),
    ],
)
def test_a_breaking_change_is_reported(old, new, reported):
    text = RELEASED[0].read_text()

    changes = breaking_changes(build_schema(text), build_schema(text.replace(old, new)))

    assert changes
    assert [change for change in changes if reported not in change] == []


def test_additions_and_deprecations_are_allowed():
    text = RELEASED[0].read_text()
    grown = text.replace("pushKey: String!", "pushKey: String! @deprecated") + (
        "extend type Query { added: Int } extend input RaiseInput { added: Int! = 1 }"
    )

    assert breaking_changes(build_schema(text), build_schema(grown)) == []
