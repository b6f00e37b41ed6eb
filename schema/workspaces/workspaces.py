"""Workspaces, and all that can be listed in one."""

from datetime import datetime

import strawberry
from strawberry import Parent

from holdhub.db import (
    access,
    agents,
    audit,
    feed,
    holds,
    invitations,
    members,
    pauses,
    queue,
    roles,
    tenancy,
    webhooks,
    workspaces,
)
from holdhub.db.access import Authority
from holdhub.db.items import Item
from holdhub.db.paging import Page
from holdhub.schema import badges
from holdhub.schema.agents import AgentConnection
from holdhub.schema.context import Info
from holdhub.schema.declare import about, field, object_type
from holdhub.schema.feed import EventConnection
from holdhub.schema.holds import Hold
from holdhub.schema.invitations import PendingInvitation
from holdhub.schema.items import ActionItemConnection
from holdhub.schema.members import MemberConnection
from holdhub.schema.queue import ActionItemFilter, wanted
from holdhub.schema.roles import Role
from holdhub.schema.webhooks import Webhook

Here = Parent[workspaces.Workspace]


@object_type
class Workspace:
    """A team's space, with its own roles, agents and items."""

    id: strawberry.ID = about("Never changes.")
    slug: str = about("How the API names it. Never changes, and matches in any letter case.")
    name: str = about("What people call it.")
    is_platform: bool = about("Whether it is the operators' own.")

    @field()
    @staticmethod
    async def authorities(here: Here, info: Info) -> list[Authority]:
        """What the caller may do here."""
        return await info.context.batched(access.authorities, here.id)

    @field(list[Role])
    @staticmethod
    async def roles(here: Here, info: Info) -> list[roles.Role]:
        """Its roles, by name."""
        return await info.context.batched(roles.of_each, here.id)

    @field(ActionItemConnection)
    @staticmethod
    async def action_items(
        here: Here,
        info: Info,
        filter: ActionItemFilter | None = None,
        first: int = 50,
        after: str | None = None,
    ) -> Page[Item]:
        """Items addressed to the caller, in this workspace."""
        return await info.context.listed(queue.addressed, wanted(filter), first, after, here.id)

    @field()
    @staticmethod
    async def badge_count(here: Here, info: Info) -> int:
        """This workspace's share of the caller's badge."""
        badge = await badges.current(info.context)
        return sum(share.count for share in badge.workspaces if share.slug == here.slug)

    @field(ActionItemConnection)
    @staticmethod
    async def unattended_items(
        here: Here, info: Info, first: int = 50, after: str | None = None
    ) -> Page[Item]:
        """Open items that too few people can answer today. For managers."""
        return await info.context.listed(queue.unattended, here.id, first, after)

    @field(list[Hold])
    @staticmethod
    async def holds(here: Here, info: Info) -> list[holds.Hold]:
        """The pauses and stops in force here, the platform's included, strongest first."""
        return await info.context.read(pauses.in_force, here.id)

    @field(MemberConnection)
    @staticmethod
    async def members(
        here: Here, info: Info, first: int = 50, after: str | None = None
    ) -> Page[members.Member]:
        """Who holds a role here. For managers."""
        return await info.context.listed(members.page, here.id, first, after)

    @field(AgentConnection)
    @staticmethod
    async def agents(here: Here, info: Info, first: int = 50, after: str | None = None) -> Page[agents.Agent]:
        """Its agents, but for revoked ones. For people."""
        return await info.context.listed(agents.page, here.id, first, after)

    @field(list[PendingInvitation])
    @staticmethod
    async def invitations(here: Here, info: Info) -> list[invitations.Invitation]:
        """Invitations that can still be accepted. For managers."""
        return await info.context.read(invitations.pending, here.id)

    @field(list[Webhook])
    @staticmethod
    async def webhooks(here: Here, info: Info) -> list[webhooks.Webhook]:
        """Its webhooks, oldest first. For managers."""
        return await info.context.read(webhooks.of, here.id)

    @field(EventConnection)
    @staticmethod
    async def audit_trail(
        here: Here, info: Info, first: int = 50, after: str | None = None, newest_first: bool = False
    ) -> feed.EventPage:
        """Every event here, each with its item, whoever it was addressed to. For managers."""
        page = await info.context.read(audit.page, here.id, first, after, newest_first)
        info.context.spend(1 + len(page.nodes))
        return page

    @field()
    @staticmethod
    async def archived_at(here: Here, info: Info) -> datetime | None:
        """Null unless it is archived."""
        return (await info.context.batched(tenancy.standings, here.id)).archived_at

    @field()
    @staticmethod
    async def cap(here: Here, info: Info) -> int | None:
        """Its own cap on open items. Null for the hub's, and 0 for none."""
        return (await info.context.batched(tenancy.standings, here.id)).cap


@object_type
class Query:
    @field(Workspace)
    async def workspace(self, info: Info, slug: str) -> workspaces.Workspace:
        """A workspace that the caller is in. An operator may name any."""
        return await workspaces.find(info.context.db, info.context.caller, slug)


@object_type
class Mutation:
    @field(Workspace | None)
    async def rename_workspace(self, info: Info, workspace: str, name: str) -> workspaces.Workspace:
        """Changes a workspace's name, but not its slug. For managers."""
        return await workspaces.rename(info.context.db, info.context.caller, workspace, name)
