"""The schema as a document."""

import pytest
from graphql import (
    build_client_schema,
    get_introspection_query,
    is_introspection_type,
    is_specified_scalar_type,
    lexicographic_sort_schema,
    print_schema,
)

from tests.harness import ROOT, api, holdhub


@pytest.fixture(scope="module")
async def served(hub):
    return build_client_schema(await hub.operator.graphql(get_introspection_query()))


def test_the_committed_schema_is_the_served_one(served):
    assert print_schema(lexicographic_sort_schema(api.schema())) == print_schema(
        lexicographic_sort_schema(served)
    )


async def test_the_schema_command_prints_it_without_a_database(tmp_path):
    done = await holdhub("schema", HUB_DATA_DIR=tmp_path)

    assert done.stdout == (ROOT / "schema.graphql").read_text()
    assert not list(tmp_path.iterdir())


def test_every_type_and_field_has_a_description(served):
    types = [
        t for t in served.type_map.values() if not (is_introspection_type(t) or is_specified_scalar_type(t))
    ]
    described = {t.name: t for t in types} | {
        f"{t.name}.{name}": field for t in types for name, field in getattr(t, "fields", {}).items()
    }

    assert "ActionItem.title" in described
    assert [name for name, thing in described.items() if not thing.description] == []


def test_the_global_reads_take_no_workspace(served):
    assert served.query_type.fields["actionItems"].args.keys() == {"filter", "first", "after"}
    assert not served.query_type.fields["badgeCount"].args


def test_an_actor_leads_nowhere(served):
    assert served.type_map["Actor"].fields.keys() == {"id", "kind", "name"}


def test_a_refused_mutation_cannot_erase_its_neighbours(served):
    assert [
        name for name, field in served.mutation_type.fields.items() if str(field.type).endswith("!")
    ] == []
