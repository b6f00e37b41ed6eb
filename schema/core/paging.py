"""What all paged lists have in common."""

from strawberry import Parent

from holdhub.db.core.paging import Page
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, object_type


@object_type
class PageInfo:
    """Where a page ends."""

    has_next_page: bool = about("Whether more follows this page.")
    end_cursor: str | None = about("Pass it as `after` for the next page.")


@object_type
class Connection:
    page_info: PageInfo = about("Where this page ends.")

    @field()
    @staticmethod
    async def total_count(page: Parent[Page[object]], info: Info) -> int:
        """The length of the whole list."""
        return await info.context.shared(("count", id(page.count)), page.count)
