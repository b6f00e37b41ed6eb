"""GraphQL over HTTP."""

from graphql import ExecutionResult, OperationType
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from holdhub.app.http import authentication, pages, responses, transfers
from holdhub.app.http.authentication import PresentedCredential
from holdhub.db.core import exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.core.byte_shares import Reservation
from holdhub.db.core.errors import InvalidInput, Refusal, Unauthenticated
from holdhub.db.tables.enums import CredentialKind
from holdhub.schema.api import SCHEMA
from holdhub.schema.runtime import errors
from holdhub.schema.runtime.context import Browser, Context, Hub, sign_in_first
from holdhub.schema.runtime.execution import Operation
from holdhub.schema.runtime.limits import Document

# Signing in needs no more.
_ANONYMOUS_QUERY_CHARACTERS = 4096


class _Malformed(InvalidInput):
    """The request is not GraphQL at all."""


_STATUSES = responses.STATUSES | {responses.RequestTooLarge: 413, _Malformed: 400}


async def endpoint(request: Request, hub: Hub, reply: Reservation) -> Response:
    if request.method != "POST" and "query" not in request.query_params:
        return await pages.graphiql(request)
    try:
        with hub.byte_shares.for_request() as received:
            return await _serve(request, hub, received, reply)
    except ClientDisconnect:
        return Response(status_code=499)
    except Exception as error:
        return _reply(ExecutionResult(None, errors.coded(error)))


async def _serve(request: Request, hub: Hub, received: Reservation, reply: Reservation) -> Response:
    posted = request.method == "POST"
    length = transfers.declared_length(request)
    credential = authentication.presented(request)
    caller = await _caller(hub, credential, renew=posted)
    if caller is None:
        credential = None
    operation = (
        await _posted(request, hub, length, received if caller else None) if posted else _in_url(request)
    )
    if caller is None and len(operation.query) > _ANONYMOUS_QUERY_CHARACTERS:
        raise sign_in_first()
    document = await SCHEMA.prepare(hub, operation)
    writes = document.kind is OperationType.MUTATION
    if writes and not posted:
        raise _Malformed("A GET changes nothing. Send a mutation with POST.")
    authentication.check_origin(request, credential, writes=writes)

    browser = Browser(request.client.host if request.client else "")
    context = Context(hub, caller, document, reply, browser)
    with context.waiting(received):
        work = SCHEMA.run(operation, context)
        result = await (
            work if writes and not document.may_wait else responses.while_connected(request, work)
        )

    response = _reply(result, wrote=writes and _any_mutation_succeeded(document, result))
    cookie = credential.secret if credential and credential.kind is CredentialKind.COOKIE else None
    if browser.new_cookie or (cookie and browser.new_cookie is not None):
        authentication.set_cookie(request, response, browser.new_cookie or "")
    elif cookie and posted and not document.may_wait:
        authentication.set_cookie(request, response, cookie)  # The browser's copy lasts as long as ours.
    return response


async def _caller(hub: Hub, credential: PresentedCredential | None, *, renew: bool) -> Caller | None:
    if credential is None:
        return None
    try:
        return await credential.caller(hub, renew=renew)
    except Unauthenticated:
        if credential.kind is CredentialKind.COOKIE:
            return None  # A stale cookie must not keep its owner from signing in again.
        raise


async def _posted(request: Request, hub: Hub, length: int | None, received: Reservation | None) -> Operation:
    body = await transfers.body_of(hub, request.receive, length, received)
    try:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise InvalidInput("Send the request with 'Content-Type: application/json'.")
        sent = await transfers.parsed(hub, body, "The request's body")
        if not isinstance(sent, dict):
            raise InvalidInput('The request\'s body must be one JSON object, like {"query": "…"}.')
        return Operation.checked(
            sent.get("query"), sent.get("variables"), sent.get("operationName"), len(body)
        )
    except InvalidInput as error:
        raise _Malformed(str(error)) from None


def _in_url(request: Request) -> Operation:
    sent = request.query_params
    variables = exact_json.parse(sent.get("variables") or "null", "variables")
    return Operation.checked(
        sent["query"], variables, sent.get("operationName"), len(request.scope["query_string"])
    )


def _any_mutation_succeeded(document: Document, result: ExecutionResult) -> bool:
    refused = {error.path[0] for error in result.errors or () if error.path and len(error.path) == 1}
    return not (document.mutation_keys - refused).isdisjoint(result.data or ())


def _reply(result: ExecutionResult, *, wrote: bool = False) -> Response:
    """Once something was written the status is 200, so that no client or proxy repeats the request."""
    for error in [] if wrote else result.errors or []:
        refusal = error.original_error
        if isinstance(refusal, Refusal) and type(refusal) in _STATUSES:
            return responses.json_response(result.formatted, _STATUSES[type(refusal)], refusal)
    return responses.json_response(result.formatted)
