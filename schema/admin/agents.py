"""Agents and their tokens."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db.admin import agents
from holdhub.db.core import actors
from holdhub.schema.core.actors import Actor
from holdhub.schema.core.paging import Connection, edges_of
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type


@object_type
class Agent:
    """A program with a token, as the people of its workspace see it."""

    id: strawberry.ID = about("The same as its id as an actor.")
    name: str = about("Unique in its workspace.")
    created_by: Actor = about("Who made it.")
    created_at: datetime = about("When it was made.")
    cap: int | None = about("Its own cap on open items. Null for the hub's default, and 0 for none.")

    @field()
    @staticmethod
    async def open_items(agent: Parent[agents.Agent], info: Info) -> int:
        """How many of its open items are addressed to the caller."""
        return await info.context.batched(agents.open_items, agent.id)


@object_type
class AgentConnection(Connection):
    """A page of agents, by name."""

    nodes: list[Agent] = about("The agents on this page.")
    edges: object = edges_of(Agent)


@object_type
class AgentToken:
    """An agent with its new token."""

    agent: Actor = about("Whose token it is.")
    token: str = about("Shown this once.")


@object_type
class Mutation:
    @field(AgentToken | None)
    async def create_agent(self, info: Info, workspace: str, name: str) -> agents.AgentToken:
        """Adds an agent to a workspace. For managers."""
        return await agents.create(info.context.db, info.context.caller, workspace, name)

    @field(AgentToken | None)
    async def rotate_agent_token(self, info: Info, agent_id: strawberry.ID) -> agents.AgentToken:
        """Replaces an agent's token. The old one stops working at once. For managers."""
        return await agents.rotate_token(info.context.db, info.context.caller, agent_id)

    @field(Actor | None)
    async def revoke_agent(self, info: Info, agent_id: strawberry.ID) -> actors.Actor:
        """Revokes an agent permanently, ends its open items and turns, and frees its name. For managers."""
        return await agents.revoke(info.context.db, info.context.caller, agent_id)
