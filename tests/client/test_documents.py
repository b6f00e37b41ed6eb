"""Every operation of the Python client is in a .graphql file, and fits schema.graphql."""

import ast
import re

from graphql import OperationDefinitionNode, build_schema, parse, validate

from holdhub_client import Item, Turn
from holdhub_client.documents import document
from tests.harness import ROOT

PACKAGE = ROOT / "client/holdhub_client"
SCHEMA = build_schema((ROOT / "schema.graphql").read_text())
WRITTEN = parse("".join(path.read_text() for path in PACKAGE.rglob("*.graphql")))
NAMES = {each.name.value for each in WRITTEN.definitions if isinstance(each, OperationDefinitionNode)}
SOURCES = [path.read_text() for path in PACKAGE.rglob("*.py")]


def test_the_files_fit_the_schema():
    assert validate(SCHEMA, WRITTEN) == []
    assert len({each.name.value for each in WRITTEN.definitions}) == len(WRITTEN.definitions)


def test_what_is_sent_fits_the_schema():
    for name in NAMES:
        sent = parse(document(name))
        assert ([each.name.value for each in sent.definitions], validate(SCHEMA, sent)) == ([name], [])


def test_the_records_selections_fit_a_callers_own_document():
    own = f"""mutation($turn: ParkInput!) {{
        parkTurn(input: $turn) {{ {Turn.SELECTION} }} abandonActionItem(itemId: "") {{ {Item.SELECTION} }}
    }}"""
    assert validate(SCHEMA, parse(own)) == []


def test_the_code_names_exactly_the_operations_of_the_files():
    assert {
        name for source in SOURCES for name in re.findall(r'(?<!\.)\bdocument\("(\w+)"\)', source)
    } == NAMES


def test_no_operation_is_written_in_python():
    nodes = (node for source in SOURCES for node in ast.walk(ast.parse(source)))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    assert [text for text in texts if re.match(r"\s*((query|mutation|subscription)\b.*)?{\s+\w", text)] == []
