"""The versions of a workspace's policy: checking a draft, saving it, and reading them."""

from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from uuid import UUID, uuid4

import orjson
from sqlalchemy import BigInteger, Integer, select

from holdhub.db import tables
from holdhub.db.core import paging, validation
from holdhub.db.core.actors import Actor, Caller, actor_from, actor_json
from holdhub.db.core.database import Database, Queries, Row
from holdhub.db.core.errors import Conflict, InvalidInput, TooLarge
from holdhub.db.core.event_details.policy import PolicySaved
from holdhub.db.core.large_text import LargeColumn, LargeText
from holdhub.db.core.paging import Page
from holdhub.db.core.requester import urgent
from holdhub.db.core.statements import LIMIT, WORKSPACE, Statement, nested, param
from holdhub.db.policy import workers
from holdhub.db.policy.findings import Findings, Problem, RoleNames
from holdhub.db.policy.rules import Policy
from holdhub.db.workspaces import access, roles, workspaces

MAX_BYTES = 256 * 1024
_READ_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Version:
    version: int
    source: LargeText | None
    saved_by: Actor
    saved_at: datetime


_policy = tables.policies.c
_newest_first = (
    nested(tables.policies).where(_policy.workspace_id == WORKSPACE).order_by(_policy.version.desc())
)
_newest = _newest_first.limit(1)

# The id of the policy of `$workspace`, or null.
IN_FORCE = _newest.add_columns(_policy.id).scalar_subquery()

_APPLIED = _policy["id", "version", "rules"]
_IN_FORCE = Statement(_newest.add_columns(*_APPLIED))
_NUMBERED = Statement(
    _newest_first.add_columns(*_APPLIED).where(_policy.version == param("version", Integer))
)


async def in_force_unscoped(db: Queries, workspace_id: UUID) -> Policy | None:
    row = await db.row(_IN_FORCE, workspace=workspace_id)
    return Policy(*row) if row else None


async def numbered_unscoped(db: Queries, workspace_id: UUID, version: int | None) -> Policy:
    return Policy(*await db.one(_NUMBERED, workspace=workspace_id, version=version))


_ROLES = Statement(
    select(roles.WORKSPACE_ROLES_JSON, _newest.add_columns(_policy.role_ids).scalar_subquery())
)


async def _role_names(db: Queries, workspace_id: UUID) -> RoleNames:
    known, in_force = await db.one(_ROLES, workspace=workspace_id)
    return RoleNames(
        {str(role.id): role.name for role in roles.roles_from(known)}, orjson.loads(in_force or "{}")
    )


async def check(db: Queries, caller: Caller, workspace_id: UUID, source: str) -> Findings:
    await access.require_manager(db, caller, workspace_id)
    if len(source) > MAX_BYTES or len(validation.encoded(source, "source")) > MAX_BYTES:
        raise TooLarge(f"The policy is over {MAX_BYTES // 1024} KB. Shorten it.")
    names = await _role_names(db, workspace_id)
    try:
        async with workers.borrowed(caller, workspace_id) as worker:
            findings: Findings = await worker.run("read", _READ_SECONDS, source, names)
    except workers.LimitReached:
        return Findings([Problem(1, "The policy takes too long to read. Simplify its conditions.")])
    return findings


async def _valid(db: Queries, caller: Caller, workspace_id: UUID, source: str) -> Findings:
    findings = await check(db, caller, workspace_id, source)
    if errors := findings.errors:
        message = "\n".join(f"Line {each.line}: {each.message}" for each in errors)
        raise InvalidInput(message, problems=list(map(asdict, errors)))
    return findings


async def draft(db: Queries, caller: Caller, workspace_id: UUID, source: str) -> Policy:
    return Policy(uuid4(), None, (await _valid(db, caller, workspace_id, source)).rules)


_LAST_NUMBER = Statement(_newest.add_columns(_policy.version))
_INSERT = Statement("""
    INSERT INTO policies (workspace_id, version, id, source, rules, role_ids, saved_by)
    VALUES ($workspace, $version, gen_random_uuid(), $source, $rules, $role_ids, $by) RETURNING saved_at
""")


@urgent
async def save(db: Database, caller: Caller, slug: str, source: str, replaces: int | None) -> Version:
    """`replaces` is 0 where there must be no policy yet."""
    findings = await _valid(db, caller, (await workspaces.find(db, caller, slug)).id, source)
    async with db.transaction() as tx:
        workspace = await workspaces.lock_as_manager(tx, caller, slug)
        last = await tx.value(_LAST_NUMBER, workspace=workspace.id) or 0
        if replaces not in (None, last):
            found = f"Version {last} is in force" if last else "There is no policy yet"
            raise Conflict(
                f"{found}, so nothing was saved. Read the policy again, and redo your change on it."
            )
        if not {str(role.id) for role in await roles.of(tx, workspace.id)} >= set(findings.role_ids.values()):
            raise Conflict("A role that the policy names has just been deleted. Nothing was saved.")
        saved_at = await tx.value(
            _INSERT,
            workspace=workspace.id,
            version=last + 1,
            source=source,
            rules=findings.rules,
            role_ids=orjson.dumps(findings.role_ids).decode(),
            by=caller.id,
        )
        tx.record(PolicySaved(last + 1), caller, workspace.id)
    return Version(last + 1, source, caller, saved_at)


_SOURCE = LargeColumn("source", _policy.source, tables.policies, _policy.id)
_PAGE = Statement(
    _newest_first.add_columns(
        *_policy["id", "version", "saved_at"],
        _SOURCE.selected,
        actor_json(_policy.saved_by, named_at=_policy.saved_at).label("saved_by"),
    )
    .where(_policy.version < param("before", BigInteger))
    .limit(LIMIT)
)


def _from_row(row: Row) -> Version:
    return Version(row["version"], _SOURCE.read(row), actor_from(row["saved_by"]), row["saved_at"])


async def page(
    db: Database, caller: Caller, workspace_id: UUID, first: int, after: str | None
) -> Page[Version]:
    await access.require_manager(db, caller, workspace_id)
    (before,) = paging.position(after, "policies", paging.whole_number) if after else [2**31]
    rows = await db.rows(_PAGE, workspace=workspace_id, before=before, limit=paging.limit(first))
    return paging.page(
        list(map(_from_row, rows)),
        first,
        after,
        lambda each: paging.cursor("policies", each.version),
        partial(_count, db, workspace_id),
        partial(page, db, caller, workspace_id),
    )


async def _count(db: Queries, workspace_id: UUID) -> int:
    return await db.value(_LAST_NUMBER, workspace=workspace_id) or 0


async def newest(db: Database, caller: Caller, workspace_id: UUID) -> Version | None:
    return next(iter((await page(db, caller, workspace_id, 1, None)).nodes), None)
