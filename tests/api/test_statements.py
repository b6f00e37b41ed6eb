"""Every statement that the hub can send is known before it runs, and Postgres accepts it."""

import ast
import importlib
import itertools
import pkgutil
import typing
from enum import Enum, Flag
from types import NoneType

import asyncpg

import holdhub.db
from holdhub.db.core.large_text import LargeColumn
from holdhub.db.core.statements import Statement, Variants
from holdhub.db.upkeep import pruning
from tests.harness import ROOT

SOURCES = [path for folder in ("app", "schema", "db") for path in (ROOT / folder).rglob("*.py")]


def values_of(kind):
    if kind is bool:
        return [False, True]
    if kind is NoneType:
        return [None]
    if alternatives := typing.get_args(kind):
        return [value for each in alternatives for value in values_of(each)]
    assert issubclass(kind, Enum), f"A variant cannot depend on a {kind}"
    return [kind(bits) for bits in range(2 ** len(kind))] if issubclass(kind, Flag) else list(kind)


def statements_in(value):
    if isinstance(value, Statement):
        yield value
    elif isinstance(value, Variants):
        hints = typing.get_type_hints(value.build)
        del hints["return"]
        yield from itertools.starmap(value, itertools.product(*map(values_of, hints.values())))
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from statements_in(inner)
    elif isinstance(value, LargeColumn | pruning._Category):
        yield from statements_in(vars(value))


def all_statements():
    modules = [
        importlib.import_module(each.name)
        for each in pkgutil.walk_packages(holdhub.db.__path__, "holdhub.db.")
    ]
    constants = [
        value for module in modules for name, value in vars(module).items() if not name.startswith("__")
    ]
    return {statement.compiled.sql for statement in statements_in(constants)}


async def test_postgres_prepares_every_statement(hub):
    statements = all_statements()
    refused = {}

    async with hub.sql() as sql:
        for statement in statements:
            try:
                await sql.prepare(statement)
            except asyncpg.PostgresError as error:
                refused[statement] = str(error)

    assert refused == {}
    assert len(statements) > 400


def calls_in(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


def test_no_statement_is_made_while_the_hub_runs():
    """One that a function made would be compiled for each call, and the test above would miss it."""
    made_in = {
        (path.name, function.name)
        for path in SOURCES
        for function in ast.walk(ast.parse(path.read_text()))
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for call in calls_in(function)
        if getattr(call.func, "id", None) == "Statement"
    }

    # `Variants` itself, and two classes whose instances are constants.
    assert made_in == {
        ("statements.py", "__call__"),
        ("large_text.py", "__init__"),
        ("pruning.py", "__init__"),
    }
