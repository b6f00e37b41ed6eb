"""The reference page and `help` describe the client as it is."""

import asyncio
import inspect
import pydoc
import re
from dataclasses import fields

import pytest

import holdhub_client
from holdhub_client import AsyncHub, Hub
from holdhub_client.records import Terms
from tests.harness import ROOT

PAGE = (ROOT / "docs/agents/python-reference.md").read_text()
IN_THE_GUIDE = {"approve", "ask", "notify", "checkpoint"}


def listed(method):
    """Its parameters as the page has them, as in "item_id, *, timeout"."""
    parameters = inspect.signature(method).parameters.values()
    bare = [each.replace(annotation=each.empty, default=each.empty) for each in parameters]
    return str(inspect.Signature(bare))[1:-1]


@pytest.mark.parametrize("hub", [Hub(), AsyncHub()], ids=["Hub", "AsyncHub"])
def test_every_method_is_listed_with_its_parameters(hub):
    methods = {name for name in vars(type(hub)) if not name.startswith("_")} - IN_THE_GUIDE - {"carry_out"}
    documented = dict(re.findall(r"^\| `(\w+)\((.*?)\)` \|", PAGE, re.MULTILINE))
    assert documented == {name: listed(getattr(hub, name)) for name in methods}


def test_every_field_and_term_is_listed():
    records = re.findall(r"^\| `([A-Z]\w+)` \| (.*) \|$", PAGE, re.MULTILINE)
    assert len(records) == 6
    for name, row in records:
        named = set(re.findall(r"`([a-z_]+)`", row))
        assert named == {field.name for field in fields(getattr(holdhub_client, name))}
    assert set(Terms.__annotations__) <= set(re.findall(r"`(\w+)`", PAGE.partition("## Gate")[2]))


@pytest.mark.parametrize("client", [Hub, AsyncHub])
def test_help_shows_what_a_caller_writes(client):
    shown = pydoc.plaintext.document(client)
    [approve] = re.findall(r"approve\(.*", shown)
    assert approve.startswith("approve(self, title: str, *, tool: str | None = None,")
    assert "key: str | None = None" in approve
    assert approve.endswith("-> holdhub_client.records.Grant")
    assert "**" not in shown


async def test_the_example_of_the_steps_runs(environ, approver, capsys):
    code = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
    running = asyncio.create_task(asyncio.to_thread(exec, code, {}))
    [item] = await approver.next_items()
    await approver.answer(item)
    await running
    assert capsys.readouterr().out == "Refunding {'order': 1042}\n"
    assert (await approver.item(item, "result { succeeded }"))["result"] == {"succeeded": True}
