"""Figures about a workspace's approvals."""

from datetime import date

from strawberry import Parent

from holdhub.db.events import insights as figures
from holdhub.db.workspaces.workspaces import Workspace
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type


@object_type
class Insight:
    """Figures about the approvals that were raised in some time."""

    calls: int = about("All of them, with those that are open, dismissed or expired.")
    automatic: int = about("Decided by a rule or a standing approval.")
    approved: int = about("Approved by people, with no edit.")
    edited: int = about("Edited and approved by a person.")
    denied: int = about("Denied by a person.")
    abandoned: int = about("Asked of people, and abandoned by their agents before or after an approval.")
    median_seconds_to_answer: float | None = about("Of people's own answers. Null if there was none.")
    p90_seconds_to_answer: float | None = about("Nine in ten of those answers came within this time.")


@object_type
class ToolInsight(Insight):
    """The figures of one tool."""

    tool: str | None = about("Null for calls that named none.")


@object_type
class DayInsight(Insight):
    """The figures of one day."""

    day: date = about("The day on which the calls were raised.")


@object_type
class WorkspaceFields:
    @field(list[ToolInsight])
    @staticmethod
    async def insights(workspace: Parent[Workspace], info: Info, days: int = 30) -> list[figures.Insight]:
        """The 100 most used tools of the last days. For managers."""
        return await info.context.read(figures.by_tool, workspace.id, days)

    @field(Insight)
    @staticmethod
    async def insights_overall(workspace: Parent[Workspace], info: Info, days: int = 30) -> figures.Insight:
        """All tools together. For managers."""
        return await info.context.read(figures.overall, workspace.id, days)

    @field(list[DayInsight])
    @staticmethod
    async def insights_by_day(
        workspace: Parent[Workspace], info: Info, days: int = 30, utc_offset_minutes: int = 0
    ) -> list[figures.Insight]:
        """Each of the last days up to today, oldest first. 60 is an hour ahead of UTC. For managers."""
        return await info.context.read(figures.by_day, workspace.id, days, utc_offset_minutes)
