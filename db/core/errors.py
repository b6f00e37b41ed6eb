"""Every refusal and error of holdhub's own. A message tells its reader what to do next."""

from typing import ClassVar


class HubError(Exception):
    """The root of holdhub's own errors."""


class SetupError(HubError):
    """A process cannot start. The message is one line, for whoever runs it."""


class Refusal(HubError):
    """A request was refused. Clients branch on `code`, and `details` travel beside it."""

    code: ClassVar[str]
    retryable: ClassVar[bool] = False

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class Unauthenticated(Refusal):
    code = "unauthenticated"


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    """Also what the caller may not see: the two cannot be told apart."""

    code = "not_found"


class InvalidInput(Refusal):
    code = "invalid_input"


class Conflict(Refusal):
    code = "conflict"


class AlreadyAnswered(Refusal):
    code = "already_answered"


class AlreadyRedeemed(Refusal):
    code = "already_redeemed"


class Suspended(Refusal):
    code = "suspended"


class Stopped(Refusal):
    code = "stopped"


class RateLimited(Refusal):
    """A cap is full. Only a person can make room, so there is no time after which to retry."""

    code = "rate_limited"


class TooManyRequests(Refusal):
    code = "too_many_requests"
    retryable = True

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(f"{message} Try again in {seconds} seconds.", retryAfter=seconds)
        self.seconds = seconds


class TooLarge(Refusal):
    code = "too_large"


class Unavailable(Refusal):
    code = "unavailable"
    retryable = True


class Internal(Refusal):
    code = "internal"


def credential_ended() -> Unauthenticated:
    return Unauthenticated("The credential is unknown, revoked or expired. Sign in, or use a new token.")
