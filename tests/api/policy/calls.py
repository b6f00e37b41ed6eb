"""Policies and calls that the tests of this folder share."""

import asyncio
from uuid import uuid4

from tests.harness.api import schema

REFUNDS = """
    rules:
      - name: small refunds
        tool: refund
        when: args.cents > 0 && args.cents < 5000
        then: allow
      - name: large refunds
        tool: refund
        when: args.cents >= 100000
        then: ask
        roles: [finance]
        approvals: 2
      - name: no drops
        tool: "sql.*"
        when: args.query.matches('(?i)\\\\bdrop\\\\b')
        then: deny
        reason: Ask the database team.
      - name: everything else
        then: ask
        roles: [support]
"""
ITEM = """
    id open redeemedAt revokedAt revokeText approvalsRequired editable priority escalatesAt targets { name }
    rule { name effect policyVersion } answer { outcome automatic text by { id kind } } hold { expiresAt }
"""


async def refunds(team):
    await team.role("support")
    await team.role("finance")
    await team.policy(REFUNDS)


def rules(*each):
    """A policy of rules that are each written as `key: value, key: value`."""
    return "rules:\n" + "".join(f"  - {{ {rule} }}\n" for rule in each) if each else "rules: []"


async def ask(agent, tool="refund", arguments=None, **fields):
    given = {"title": "May I?", "tool": tool, "arguments": arguments, **fields}
    return await agent.call("raiseActionItem", ITEM, input=given)


async def run(agent, tool="refund", arguments=None, attempt="first", **fields):
    given = {
        "title": "May I?",
        "tool": tool,
        "arguments": arguments,
        "idempotencyKey": str(uuid4()),
        **fields,
    }
    return await agent.call("raiseAndRedeem", ITEM, input=given, attempt=attempt)


async def race_for(agents, twin, **call):
    """50 calls at once, in two processes. Returns the ids of those that ran, and of those that are open."""
    callers = [agents[n % len(agents)].on(twin) if n < 25 else agents[n % len(agents)] for n in range(50)]
    items = await asyncio.gather(*(run(caller, **call) for caller in callers))
    return {item["id"] for item in items if item["redeemedAt"]}, {
        item["id"] for item in items if item["open"]
    }


def outcome(item):
    return item["answer"] and item["answer"]["outcome"]


def targets(item):
    return [role["name"] for role in item["targets"]]


async def events(team, kind, details=""):
    select = f"nodes {{ kind actor {{ id kind }} details {{ __typename {details} }} }}"
    trail = await in_workspace(team.hub.operator, team, "auditTrail", select, first=200)
    return [event for event in trail["nodes"] if event["kind"] == kind]


async def in_workspace(client, team, field, select="", /, **arguments):
    """One field of the workspace, with a variable for each argument."""
    types = schema().type_map["Workspace"].fields[field].args
    declared = "".join(f", ${name}: {types[name].type}" for name in arguments)
    passed = f"({', '.join(f'{name}: ${name}' for name in arguments)})" if arguments else ""
    query = (
        f"query ($slug: String!{declared}) {{ workspace(slug: $slug) {{ {field}{passed} {{ {select} }} }} }}"
    )
    return (await client.graphql(query, slug=team.slug, **arguments))["workspace"][field]


async def age(team, seconds):
    """Moves into the past all that the policy goes by."""
    async with team.hub.sql() as sql, sql.transaction():
        workspace = await sql.fetchval("SELECT id FROM workspaces WHERE slug = $1", team.slug)
        for table, columns in {
            "rule_uses": ["at"],
            "holds": ["taken_at", "released_at"],
            "items": ["automatic_at"],
            "settled_items": ["settled_at"],
            "search_backlog": ["settled_at"],
            "search_terms": ["settled_at"],
            "standing_approvals": ["given_at", "expires_at"],
        }.items():
            moved = ", ".join(f"{name} = {name} - make_interval(secs => $2)" for name in columns)
            await sql.execute(f"UPDATE {table} SET {moved} WHERE workspace_id = $1", workspace, seconds)
