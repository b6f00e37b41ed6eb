"""An event as its readers see it, and pages of events. `feed` and `audit` say who reads which."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, TypeAlias
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, Select, Text, and_, cast, func, select, true

from holdhub.db import tables
from holdhub.db.core import paging
from holdhub.db.core.actors import Actor, actor_from, actor_json
from holdhub.db.core.database import Row
from holdhub.db.core.event_details import parsing
from holdhub.db.core.event_details.base import EventDetails
from holdhub.db.core.large_text import LargeColumn, LargeText
from holdhub.db.core.paging import UncountedPage
from holdhub.db.core.statements import CALLER, any_of, nested, param, per_row
from holdhub.db.tables.enums import Audience, EventKind
from holdhub.db.workspaces import access
from holdhub.db.workspaces.workspaces import Workspace

END = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Event:
    id: UUID
    position: int
    kind: EventKind
    workspace: Workspace | None
    actor: Actor
    delegated: bool
    subject: Actor | None
    at: datetime
    summary: str
    stored_details: str | None
    body: LargeText | None
    item_id: UUID | None
    read: bool
    audited: bool = False  # Read in the audit trail, where a manager sees every item.

    @property
    def cursor(self) -> str:
        return paging.cursor("events", self.position)

    @property
    def details(self) -> EventDetails | None:
        return parsing.parse(self.kind, self.stored_details) if self.stored_details else None

    @property
    def action(self) -> str | None:
        to_self = self.subject is not None and self.subject.id == self.actor.id
        return (
            details.action(to_self=to_self, delegated=self.delegated) if (details := self.details) else None
        )


EventPage: TypeAlias = UncountedPage[Event]


_event, _workspace, _mark = tables.events.c, tables.workspaces.c, tables.read_marks.c

# Whatever gives out a cursor, or moves one, reads no further than `await db.horizon()`.
HORIZON = param("horizon", BigInteger)
WITHIN_HORIZON = _event.position <= HORIZON

# How far `$caller` has read.
READ_MARK = func.coalesce(select(_mark.position).where(_mark.reader_id == CALLER).scalar_subquery(), 0)

_BODY = LargeColumn("body", _event.body, tables.events, _event.id)


def select_unscoped() -> Select[*tuple[Any, ...]]:
    """Every event, whether or not `$caller` may see it."""
    its_workspace = nested(tables.workspaces, *_workspace["slug", "name"])
    workspace = per_row(its_workspace.where(_workspace.id == _event.workspace_id)).lateral("workspace")
    return select(
        *_event["id", "position", "kind", "workspace_id", "delegated", "at", "summary", "item_id"],
        _BODY.selected,
        workspace,
        cast(_event.details, Text).label("details"),
        (_event.position <= READ_MARK).label("read"),
        and_(_event.audience != Audience.EVERYONE, access.belongs(CALLER, _event.workspace_id)).label(
            "shows_workspace"
        ),
        actor_json(_event.actor_id, named_at=_event.at).label("actor"),
        actor_json(_event.subject_id, named_at=_event.at).label("subject"),
    ).join_from(tables.events, workspace, true())


def select_unscoped_at(positions: Select[int], newest_first: bool) -> Select[*tuple[Any, ...]]:
    """The events at the positions that a subquery gives. `feed` and `audit` add the scope."""
    wanted = _event.position == any_of(positions)
    return select_unscoped().where(wanted).order_by(in_order(_event.position, newest_first))


def in_order(value: ColumnElement[Any], newest_first: bool) -> ColumnElement[Any]:
    return value.desc() if newest_first else value


def position_of(cursor: str) -> int:
    return int(paging.position(cursor, "events", paging.whole_number)[0])


def start_of(after: str | None, newest_first: bool) -> int:
    return position_of(after) if after else END if newest_first else 0


def page_of(found: Sequence[Event], first: int, after: str | None, read: paging.Reader) -> EventPage:
    """An empty page ends where it began, so that a reader can always go on from `end_cursor`."""
    cursor_of = attrgetter("cursor")
    page_info = paging.page_info(found, first, after, cursor_of, read)
    return UncountedPage(
        found[:first], replace(page_info, end_cursor=page_info.end_cursor or after), cursor_of
    )


def from_row(row: Row, *, audited: bool = False) -> Event:
    return Event(
        id=row["id"],
        position=row["position"],
        kind=EventKind(row["kind"]),
        workspace=Workspace(row["workspace_id"], row["slug"], row["name"])
        if row["shows_workspace"]
        else None,
        actor=actor_from(row["actor"]),
        delegated=row["delegated"],
        subject=row["subject"] and actor_from(row["subject"]),
        at=row["at"],
        summary=row["summary"],
        stored_details=row["details"],
        body=_BODY.read(row),
        item_id=row["item_id"],
        read=row["read"],
        audited=audited,
    )
