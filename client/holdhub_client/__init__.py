"""Require a person's approval for an agent's dangerous tools. When in doubt, the tool does not run."""

from importlib import import_module
from typing import TYPE_CHECKING

from holdhub_client.errors import (
    Abandoned,
    AlreadyAnswered,
    AlreadyRedeemed,
    BadArguments,
    Conflict,
    Denied,
    Dismissed,
    Expired,
    Forbidden,
    HubError,
    Internal,
    InvalidInput,
    NotApproved,
    NotConfigured,
    NotFound,
    RateLimited,
    Refusal,
    Revoked,
    Stopped,
    Suspended,
    TimedOut,
    TooLarge,
    TooManyRequests,
    Unauthenticated,
    Unavailable,
    Unreachable,
)
from holdhub_client.records import Answer, Claim, Grant, Item, Park, Request, Result, Rule, Turn

# Modules that need httpx load on first use, since the pytest plugin imports this package in every test run.
if TYPE_CHECKING:
    from holdhub_client.decorator import requires_approval
    from holdhub_client.hubs import AsyncHub, Hub
    from holdhub_client.shortcuts import approve, ask, checkpoint, notify
    from holdhub_client.worker import work, work_async
else:
    _LAZY = {
        "decorator": ["requires_approval"],
        "hubs": ["AsyncHub", "Hub"],
        "shortcuts": ["approve", "ask", "checkpoint", "notify"],
        "worker": ["work", "work_async"],
    }

    def __getattr__(name):
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Abandoned",
    "AlreadyAnswered",
    "AlreadyRedeemed",
    "Answer",
    "AsyncHub",
    "BadArguments",
    "Claim",
    "Conflict",
    "Denied",
    "Dismissed",
    "Expired",
    "Forbidden",
    "Grant",
    "Hub",
    "HubError",
    "Internal",
    "InvalidInput",
    "Item",
    "NotApproved",
    "NotConfigured",
    "NotFound",
    "Park",
    "RateLimited",
    "Refusal",
    "Request",
    "Result",
    "Revoked",
    "Rule",
    "Stopped",
    "Suspended",
    "TimedOut",
    "TooLarge",
    "TooManyRequests",
    "Turn",
    "Unauthenticated",
    "Unavailable",
    "Unreachable",
    "approve",
    "ask",
    "checkpoint",
    "notify",
    "requires_approval",
    "work",
    "work_async",
]
