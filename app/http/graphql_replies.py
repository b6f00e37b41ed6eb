"""The media type and the status of a GraphQL result over HTTP."""

from graphql import ExecutionResult
from starlette.responses import Response

from holdhub.app.http import responses
from holdhub.app.http.accept import Accept
from holdhub.db.core.errors import Forbidden, Internal, InvalidInput, Refusal

_JSON = "application/json"
_GRAPHQL_RESPONSE = "application/graphql-response+json"


class Malformed(InvalidInput):
    """The request is not GraphQL at all."""


class MutationInGet(InvalidInput):
    def __init__(self) -> None:
        super().__init__("A GET changes nothing. Send a mutation with POST.")


class _OnlyEventStream(InvalidInput):
    def __init__(self) -> None:
        super().__init__(
            "Server-sent events are not supported. Accept application/json, and for a subscription open a "
            "websocket to this same address."
        )


_STATUSES: dict[type[Refusal], int] = responses.STATUSES | {
    responses.RequestTooLarge: 413,
    Malformed: 400,
    MutationInGet: 400,
    _OnlyEventStream: 406,
}
# In application/graphql-response+json a request that never ran is no 200. Any other refusal of one is a 400.
_STATUSES_BEFORE_RUNNING = _STATUSES | {Forbidden: 403, MutationInGet: 405, Internal: 500}


def refuse_event_stream(accept: Accept) -> None:
    """Such a client takes a JSON reply for a broken stream, and would send its mutation again."""
    if accept.named("text/event-stream") and not (accept.weight(_JSON) or accept.named(_GRAPHQL_RESPONSE)):
        raise _OnlyEventStream


def reply(accept: Accept, result: ExecutionResult, *, wrote: bool = False) -> Response:
    """Once something was written the status is 200, so that no client or proxy repeats the request.

    A client that accepts both media types gets a failed request as application/json. Libraries name both by
    default, and report a failure differently in each: in the newer type Apollo drops a 401 or 503, and
    graphql-request throws on the 400 of a bad query whatever its `errorPolicy`.
    """
    errors = [] if wrote else result.errors or []
    refusals = [error.original_error for error in errors if isinstance(error.original_error, Refusal)]
    refusal = next((each for each in refusals if type(each) in _STATUSES), None)
    status = _STATUSES[type(refusal)] if refusal else 200
    ran = result.data is not None or any(error.path for error in errors)
    content: object = result.formatted

    newer, older = accept.named(_GRAPHQL_RESPONSE), accept.weight(_JSON)
    as_graphql_response = (newer >= older and ran and status == 200) if older else newer > 0
    if as_graphql_response and not ran:
        status = _STATUSES_BEFORE_RUNNING.get(type(refusal or refusals[0]), 400)
        content = {key: value for key, value in result.formatted.items() if key != "data"}

    response = responses.json_response(content, status, refusal)
    response.headers["Vary"] = "Accept"
    if as_graphql_response:
        response.headers["Content-Type"] = f"{_GRAPHQL_RESPONSE}; charset=utf-8"
    if status == 405:
        response.headers["Allow"] = "POST"
    return response
