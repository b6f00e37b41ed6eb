"""A hold as its readers see it, and the statements that reads of holds start from."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from sqlalchemy import ColumnElement, Select, or_, select

from holdhub.db import tables
from holdhub.db.core.actors import Actor, actor_from, actor_json
from holdhub.db.core.database import Row
from holdhub.db.core.event_details.holds import HoldDetails, HoldTaken
from holdhub.db.core.large_text import LargeColumn, LargeText
from holdhub.db.core.statements import CALLER
from holdhub.db.tables.enums import HoldScope, ReleaseCause, Strength
from holdhub.db.workspaces import access
from holdhub.db.workspaces.workspaces import Workspace

D = TypeVar("D", bound=HoldDetails)


@dataclass(frozen=True, slots=True)
class Hold:
    """An item's hold, or else a pause or a stop."""

    id: UUID
    scope: HoldScope
    workspace: Workspace | None
    agent: Actor | None
    session: str | None
    strength: Strength
    for_item: bool
    reason: str
    held_by: Actor
    taken_at: datetime
    expires_at: datetime | None
    released_at: datetime | None
    released_by: Actor | None
    release_cause: ReleaseCause | None
    release_text: LargeText | None

    def details(self, kind: type[D]) -> D:
        target = self.agent or self.workspace
        expired = self.release_cause is ReleaseCause.EXPIRED
        return kind(
            self.id,
            self.scope,
            self.strength,
            self.reason,
            target.name if target else None,
            self.session,
            expired,
        )

    @property
    def description(self) -> str:
        """Who paused or stopped what, and why."""
        return self.details(HoldTaken).summary(self.held_by.name, to_self=False, delegated=False)


_hold, _workspace = tables.holds.c, tables.workspaces.c
_RELEASE_TEXT = LargeColumn("release_text", _hold.release_text, tables.holds, _hold.id)

STRONGEST_FIRST = (_hold.strength == Strength.STOPPED).desc(), _hold.for_item, _hold.taken_at, _hold.id


def select_unscoped(reason: ColumnElement[str] = _hold.reason) -> Select[*tuple[Any, ...]]:
    """Every hold, whoever asks. Only for what the hub itself decides or records."""
    return select(
        _hold.id,
        _hold.scope,
        _hold.workspace_id,
        _workspace.slug,
        _workspace.name,
        actor_json(_hold.agent_id).label("agent"),
        _hold.session,
        _hold.strength,
        _hold.for_item,
        reason.label("reason"),
        actor_json(_hold.held_by, named_at=_hold.taken_at).label("held_by"),
        _hold.taken_at,
        _hold.expires_at,
        _hold.released_at,
        actor_json(_hold.released_by, named_at=_hold.released_at).label("released_by"),
        _hold.release_cause,
        _RELEASE_TEXT.selected,
    ).join_from(tables.holds, tables.workspaces)


def select_known(reason: ColumnElement[str] = _hold.reason) -> Select[*tuple[Any, ...]]:
    """The holds that `$caller` may know of: those in their workspaces, and the platform's."""
    return select_unscoped(reason).where(
        or_(_hold.scope == HoldScope.PLATFORM, access.belongs(CALLER, _hold.workspace_id))
    )


def from_row(row: Row) -> Hold:
    scope = HoldScope(row["scope"])
    return Hold(
        id=row["id"],
        scope=scope,
        workspace=None
        if scope is HoldScope.PLATFORM
        else Workspace(row["workspace_id"], row["slug"], row["name"]),
        agent=row["agent"] and actor_from(row["agent"]),
        session=row["session"],
        strength=Strength(row["strength"]),
        for_item=row["for_item"],
        reason=row["reason"],
        held_by=actor_from(row["held_by"]),
        taken_at=row["taken_at"],
        expires_at=row["expires_at"],
        released_at=row["released_at"],
        released_by=row["released_by"] and actor_from(row["released_by"]),
        release_cause=row["release_cause"] and ReleaseCause(row["release_cause"]),
        release_text=_RELEASE_TEXT.read(row),
    )
