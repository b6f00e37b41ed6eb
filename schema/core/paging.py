"""What all paged lists have in common."""

from typing import Any

from strawberry import Parent

from holdhub.db.core import paging
from holdhub.db.core.paging import Page
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type


@object_type
class PageInfo:
    """Where a page starts and ends."""

    has_next_page: bool = about("Whether more follows this page.")
    end_cursor: str | None = about("Pass it as `after` for the next page.")
    start_cursor: str | None = about("The cursor of the first entry. Null if the page is empty.")

    @field()
    @staticmethod
    async def has_previous_page(page_info: Parent[paging.PageInfo], info: Info) -> bool:
        """Whether the list has anything before this page now."""
        return await info.context.shared(page_info.has_previous, page_info.has_previous)


def edges_of(node_type: type) -> Any:
    """A connection's `edges` field. For `Agent` it declares the type `AgentEdge`."""
    namespace = {
        "__doc__": "An entry of a page, with its place in the list.",
        "__annotations__": {"cursor": str, "node": node_type},
        "cursor": about("Pass it as `after` for what follows this entry."),
        "node": about("The entry."),
    }
    edge: Any = object_type(type(f"{node_type.__name__}Edge", (), namespace))
    return about("The same as `nodes`, each with its cursor.", list[edge])


@object_type
class Connection:
    page_info: PageInfo = about("Where this page starts and ends.")

    @field()
    @staticmethod
    async def total_count(page: Parent[Page[object]], info: Info) -> int:
        """The length of the whole list."""
        return await info.context.shared(("count", id(page.count)), page.count)
