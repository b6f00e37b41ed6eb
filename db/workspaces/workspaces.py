"""Workspaces: finding and renaming them."""

import unicodedata
from dataclasses import dataclass
from uuid import UUID, uuid4

from holdhub.db import access, inputs, topics
from holdhub.db.access import Authority
from holdhub.db.actors import HUB, PLATFORM, Caller
from holdhub.db.database import Database, Queries, Transaction
from holdhub.db.errors import InvalidInput, NotFound
from holdhub.db.journal import Audience

MAIN = "main"


@dataclass(frozen=True, slots=True)
class Workspace:
    id: UUID
    slug: str
    name: str

    @property
    def is_platform(self) -> bool:
        return self.id == PLATFORM


async def find(db: Queries, caller: Caller, slug: str) -> Workspace:
    row = await db.row(
        f"""
        SELECT id, slug, name FROM workspaces AS workspace
        WHERE slug = $slug AND {access.belongs("$caller", "workspace.id")}
        """,
        slug=inputs.key(inputs.line(slug, "workspace")),
        caller=caller.id,
    )
    if row is None:
        raise NotFound("No such workspace, or you are not in it. viewer.workspaces lists yours.")
    return Workspace(*row)


async def managed(tx: Transaction, caller: Caller, slug: str) -> Workspace:
    """The workspace, locked for a change by one of its managers."""
    workspace = await find(tx, caller, slug)
    await access.take_charge(tx, caller, Authority.WORKSPACES_MANAGE, workspace.id)
    return workspace


OWN = "id IN (SELECT workspace_id FROM memberships WHERE person_id = $caller)"


async def of(db: Queries, caller: Caller) -> list[Workspace]:
    tail = f"id = $own OR ({OWN} AND archived_at IS NULL) ORDER BY slug"
    return await select(db, tail, own=caller.agent_workspace, caller=caller.id)


async def select(db: Queries, tail: str, **parameters: object) -> list[Workspace]:
    rows = await db.rows(f"SELECT id, slug, name FROM workspaces WHERE {tail}", **parameters)
    return [Workspace(*row) for row in rows]


async def rename(db: Database, caller: Caller, slug: str, name: str) -> Workspace:
    name = inputs.name(name, "name")
    async with db.transaction() as tx:
        workspace = await managed(tx, caller, slug)
        await tx.run("UPDATE workspaces SET name = $name WHERE id = $id", id=workspace.id, name=name)
        did = f"renamed the workspace {workspace.name} to {name}"
        tx.record("workspace.renamed", caller, workspace.id, did, Audience.MEMBERS)
        tx.announce(topics.workspace(workspace.id))
    return Workspace(workspace.id, workspace.slug, name)


async def found_hub(db: Database) -> None:
    """Give a new database the hub's own actor, `platform` and `main`."""
    async with db.transaction() as tx:
        if await tx.value(
            "INSERT INTO actors VALUES ($id, $kind, $name) ON CONFLICT DO NOTHING RETURNING true",
            id=HUB.id,
            kind=HUB.kind,
            name=HUB.name,
        ):
            await insert(tx, Workspace(PLATFORM, "platform", "Platform"))
            await insert(tx, Workspace(uuid4(), MAIN, "Main"))


async def insert(tx: Transaction, workspace: Workspace) -> bool:
    """Write a workspace with its two first roles, unless its slug is taken."""
    if not await tx.value(
        "INSERT INTO workspaces VALUES ($id, $slug, $name) ON CONFLICT DO NOTHING RETURNING true",
        id=workspace.id,
        slug=workspace.slug,
        name=workspace.name,
    ):
        return False
    await tx.run(
        """
        INSERT INTO roles (workspace_id, id, name, name_key, authorities, is_default) VALUES
            ($workspace, gen_random_uuid(), 'admin', 'admin', $everything, false),
            ($workspace, gen_random_uuid(), 'approver', 'approver', $answering, true)
        """,
        workspace=workspace.id,
        everything=list(Authority),
        answering=[Authority.APPROVALS_ANSWER],
    )
    return True


def new_slug(typed: str) -> str:
    slug = inputs.key(inputs.name(typed, "slug"))
    if not slug[0].isalnum() or not all(c in "-_" or unicodedata.category(c)[0] in "LMN" for c in slug):
        raise InvalidInput("slug takes letters, digits, - and _, and starts with a letter or digit.")
    return slug
