"""What the filters of items and of the audit trail have in common."""

from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Any
from uuid import UUID

import strawberry

from holdhub.db.items.choices import Choices
from holdhub.schema.core.actors import Actor
from holdhub.schema.items.reading import DetailedOutcome
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, input_type, object_type


@input_type
class SharedFilter:
    since: datetime | None = about("Only from this moment on. It needs a time zone.")
    until: datetime | None = about("Only before this moment. It needs a time zone.")
    outcome: DetailedOutcome | None = about(
        "Only where the item has this `detailedOutcome` now. EDITED keeps every edit, whatever came of it."
    )
    agent_id: strawberry.ID | None = about("Only this agent's.")
    tool: str | None = about("Only where the item has this tool, in any letter case.")


@object_type
class FilterChoices:
    """What there is to filter by. Each list is by name."""

    agents: list[Actor] = about("For `agentId`. Revoked agents are included.")
    tools: list[str] = about("For `tool`: the 500 that were used last.")
    people: list[Actor] = about("For `personId`.")


async def read_choices(
    info: Info, read: Callable[..., Coroutine[Any, Any, Choices]], *workspace: UUID
) -> Choices:
    found = await info.context.read(read, *workspace)
    info.context.count_rows(1 + len(found.agents) + len(found.tools) + len(found.people))
    return found
