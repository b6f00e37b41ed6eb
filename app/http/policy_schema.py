"""The JSON Schema of a policy, for editors. It is a file, so that serving it loads no CEL."""

from importlib import resources

from starlette.requests import Request
from starlette.responses import Response

_SCHEMA = resources.files("holdhub.db.policy").joinpath("policy.schema.json").read_bytes()


async def endpoint(request: Request) -> Response:
    return Response(_SCHEMA, media_type="application/schema+json")
