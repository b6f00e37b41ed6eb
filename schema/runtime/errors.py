"""Giving every error a code, and keeping the details of a bug in the log."""

import logging
from uuid import uuid4

from graphql import GraphQLError

from holdhub.db.core import counters
from holdhub.db.core.errors import Internal, InvalidInput, Refusal

logger = logging.getLogger(__name__)

_MESSAGE_CHARACTERS = 2000


class InvalidQuery(Exception):
    """The text does not parse, or does not fit the schema."""

    def __init__(self, errors: list[GraphQLError]) -> None:
        self.errors = errors


def refusal_for(error: BaseException) -> Refusal:
    """Every endpoint passes its errors through here once, so this is where they are counted."""
    refusal = _as_refusal(error)
    counters.add("refusals", refusal.code)
    return refusal


def _as_refusal(error: BaseException) -> Refusal:
    cause = error
    while isinstance(cause, GraphQLError) and cause.original_error:
        cause = cause.original_error
    if isinstance(cause, Refusal):
        return cause
    # An error that points into the query but has no path arose before any resolver ran, from a variable.
    if isinstance(error, GraphQLError) and (
        isinstance(cause, GraphQLError) or (error.nodes and not error.path)
    ):
        return InvalidInput(error.message)
    error_id = uuid4().hex[:12]
    logger.error("internal error %s", error_id, exc_info=cause)
    return Internal(
        f"Something went wrong in the hub. Its log has the details, under {error_id}.", id=error_id
    )


def described(refusal: Refusal) -> tuple[str, dict[str, object]]:
    """A refusal's message, which may quote the caller's input, made fit to send; and its details."""
    message = str(refusal).encode(errors="replace").decode()
    if len(message) > _MESSAGE_CHARACTERS:
        message = f"{message[: _MESSAGE_CHARACTERS // 2]} … {message[-_MESSAGE_CHARACTERS // 2 :]}"
    return message, {"code": refusal.code, "retryable": refusal.retryable, **refusal.details}


def coded(error: BaseException) -> list[GraphQLError]:
    """The errors to send for whatever was raised."""
    if isinstance(error, InvalidQuery):
        return [each for inner in error.errors for each in coded(inner)]
    refusal = refusal_for(error)
    message, extensions = described(refusal)
    where = error if isinstance(error, GraphQLError) else GraphQLError(message)
    return [GraphQLError(message, None, where.source, where.positions, where.path, refusal, extensions)]
