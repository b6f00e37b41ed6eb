"""Finding a keyed call's item again, although the schema that is built for it has changed."""

from functools import partial
from typing import Any

from holdhub_client import errors, exact_json
from holdhub_client.documents import document
from holdhub_client.edit_schemas.building import RequestWithBuiltSchema
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Request
from holdhub_client.steps import Call, Steps


def obtain(hub: Hub | AsyncHub, request: Request, **options: Any) -> Steps[Grant]:
    """`Hub.obtain`. An upgrade during the wait can change a built schema, and the item then keeps its own."""
    try:
        grant: Grant = yield Call(partial(hub.obtain, request, **options))
    except errors.Conflict as conflict:
        if not (isinstance(request, RequestWithBuiltSchema) and conflict.details.get("fields") == ["schema"]):
            raise
        query = document("EditSchema")
        data = yield Call(partial(hub.graphql, query, {"id": conflict.details["itemId"]}, repeatable=True))
        schema = exact_json.loads(data["actionItem"]["schemaText"] or "null")
        grant = yield Call(partial(hub.obtain, Request({**request.fields, "schema": schema}), **options))
    return grant
