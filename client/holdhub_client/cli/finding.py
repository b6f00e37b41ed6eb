"""Looking up an id from what a person types: an id, a prefix or a URL."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal
from uuid import UUID

from holdhub_client import Hub, errors
from holdhub_client.documents import document

_SHORTEST = 4
_PAGE = 200


def short(full_id: str) -> str:
    return full_id[:8]


def pages(hub: Hub, query: str, variables: Mapping[str, object]) -> Iterator[list[Any]]:
    """The nodes of the connection that `query` calls `page`. It takes `$first` and `$after`."""
    after = None
    while True:
        data = hub.graphql(query, {**variables, "first": _PAGE, "after": after}, repeatable=True)
        while "page" not in data:
            [data] = data.values()
        yield data["page"]["nodes"]
        if not data["page"]["pageInfo"]["hasNextPage"]:
            return
        after = data["page"]["pageInfo"]["endCursor"]


def workspace_slugs(hub: Hub, given: str | None) -> list[str]:
    """The one that is given, or else all in which the person holds a role."""
    if given is not None:
        return [given]
    viewer = hub.graphql(document("WorkspaceSlugs"), repeatable=True)["viewer"]
    return [each["slug"] for each in viewer["workspaces"]]


def names(given: str, actor: Mapping[str, str]) -> bool:
    """Whether `given` is this agent's or person's name or id."""
    return given.strip().casefold() in (actor["id"], actor["name"].casefold())


def item_id(hub: Hub, given: str, among: Literal["actionItems", "raisedItems"] = "actionItems") -> str:
    """`given` is an id, the start of one, or the item's URL."""
    linked = re.search(r"/items/([^/?#]*)", given)
    typed = linked[1] if linked else given
    try:
        return str(UUID(typed.strip()))
    except ValueError:
        return by_prefix(typed, _recent_ids(hub, among), "item")


def by_prefix(given: str, ids: Iterable[str], noun: str) -> str:
    prefix = given.strip().lower()
    if len(prefix) < _SHORTEST:
        raise errors.InvalidInput(f"Give at least {_SHORTEST} characters of the {noun}'s id.")
    match sorted({known for known in ids if known.startswith(prefix)}):
        case [only]:
            return only
        case []:
            raise errors.NotFound(f"No current {noun} of yours has an id that starts with {prefix!r}.")
        case several:
            raise errors.InvalidInput(f"{prefix!r} fits several {noun}s. Give one of: {', '.join(several)}.")


def _recent_ids(hub: Hub, among: str) -> Iterator[str]:
    """Settled items count too, or a prefix could match another item once its own is answered.

    Automatic answers are read apart, since a busy agent's would leave no room for the others.
    """
    query = document("RaisedItemIds") if among == "raisedItems" else document("ItemIds")
    for automatic in (False, True):
        for page in pages(hub, query, {"automatic": automatic}):
            yield from (item["id"] for item in page)
            if not any(item["open"] for item in page):
                break
