"""GraphQL over HTTP."""

from graphql import ExecutionResult, OperationType
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from holdhub.app.http import authentication, graphql_replies, pages, responses, transfers
from holdhub.app.http.accept import Accept
from holdhub.app.http.authentication import PresentedCredential
from holdhub.app.http.graphql_replies import Malformed, MutationInGet
from holdhub.db.core import exact_json
from holdhub.db.core.actors import Caller
from holdhub.db.core.byte_shares import Reservation
from holdhub.db.core.errors import InvalidInput, Unauthenticated
from holdhub.db.tables.enums import CredentialKind
from holdhub.schema.api import SCHEMA
from holdhub.schema.runtime import errors
from holdhub.schema.runtime.context import Browser, Context, Hub, sign_in_first
from holdhub.schema.runtime.execution import Operation
from holdhub.schema.runtime.limits import Document

# Signing in needs no more.
_ANONYMOUS_QUERY_CHARACTERS = 4096


class _PersistedQuery(InvalidInput):
    """A hash came in place of the query. On exactly this message, clients send the text from then on."""

    def __init__(self) -> None:
        super().__init__("PersistedQueryNotSupported")


async def endpoint(request: Request, hub: Hub, reply: Reservation) -> Response:
    if request.method != "POST" and {"query", "extensions"}.isdisjoint(request.query_params):
        return await pages.graphiql(request)
    accept = Accept.of(request)
    try:
        graphql_replies.refuse_event_stream(accept)
        with hub.byte_shares.for_request() as received:
            return await _serve(request, accept, hub, received, reply)
    except ClientDisconnect:
        return Response(status_code=499)
    except Exception as error:
        return graphql_replies.reply(accept, ExecutionResult(None, errors.coded(error)))


async def _serve(
    request: Request, accept: Accept, hub: Hub, received: Reservation, reply: Reservation
) -> Response:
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
        raise MutationInGet
    authentication.check_origin(request, credential, writes=writes)

    browser = Browser(request.client.host if request.client else "")
    context = Context(hub, caller, document, reply, browser)
    with context.waiting(received):
        work = SCHEMA.run(operation, context)
        result = await (
            work if writes and not document.may_wait else responses.while_connected(request, work)
        )

    response = graphql_replies.reply(
        accept, result, wrote=writes and _any_mutation_succeeded(document, result)
    )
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
            batching = " Batching is not supported." if isinstance(sent, list) else ""
            raise InvalidInput('The request\'s body must be one JSON object, like {"query": "…"}.' + batching)
        if sent.get("query") is None:
            _refuse_persisted_query(sent.get("extensions"))
        return Operation.checked(
            sent.get("query"), sent.get("variables"), sent.get("operationName"), len(body)
        )
    except _PersistedQuery:
        raise
    except InvalidInput as error:
        raise Malformed(str(error)) from None


def _in_url(request: Request) -> Operation:
    sent = request.query_params
    if "query" not in sent:
        _refuse_persisted_query(exact_json.parse(sent["extensions"] or "null", "extensions"))
    variables = exact_json.parse(sent.get("variables") or "null", "variables")
    return Operation.checked(
        sent.get("query"), variables, sent.get("operationName"), len(request.scope["query_string"])
    )


def _refuse_persisted_query(extensions: object) -> None:
    if isinstance(extensions, dict) and "persistedQuery" in extensions:
        raise _PersistedQuery


def _any_mutation_succeeded(document: Document, result: ExecutionResult) -> bool:
    refused = {error.path[0] for error in result.errors or () if error.path and len(error.path) == 1}
    return not (document.mutation_keys - refused).isdisjoint(result.data or ())
