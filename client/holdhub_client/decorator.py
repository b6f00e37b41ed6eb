"""A decorator that makes a function wait for a person's approval."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar, Unpack, cast, overload

from holdhub_client import edit_schemas, exact_json, hubs
from holdhub_client.arguments import HIDDEN, among, revived, shown
from holdhub_client.errors import BadArguments
from holdhub_client.hubs import AsyncHub, Hub
from holdhub_client.records import Grant, Request, Terms
from holdhub_client.templates import fill_name, fill_title, named_in

F = TypeVar("F", bound=Callable[..., Any])


@overload
def requires_approval(title: F, /) -> F: ...
@overload
def requires_approval(
    title: str | None = None,
    /,
    *,
    key: str | Callable[..., str] | None = None,
    session: str | Callable[..., str] | None = None,
    hide: Collection[str] = (),
    tool: str | None = None,
    timeout: float | None = None,
    hub: Hub | AsyncHub | None = None,
    **terms: Unpack[Terms],
) -> Callable[[F], F]: ...
def requires_approval(
    title: Any = None,
    /,
    *,
    key: str | Callable[..., str] | None = None,
    session: str | Callable[..., str] | None = None,
    hide: Collection[str] = (),
    tool: str | None = None,
    timeout: float | None = None,
    hub: Hub | AsyncHub | None = None,
    **terms: Unpack[Terms],
) -> Any:
    """Make each call raise an approval, wait for it, redeem it, run, and report how it went.

    `title`, `key`, `session` and `requested_by` may name arguments, as in "refund-{order}"; `key` and
    `session` may instead be functions of the call's arguments. Arguments named in `hide` are not sent.
    Unless a person or the policy approves, the function does not run and the call raises a `HubError`.
    If it is `editable`, the function gets the arguments as the person left them.
    """
    if not isinstance(title, str | None):
        return requires_approval()(title)
    hidden = {hide} if isinstance(hide, str) else set(hide)
    requested_by = terms.get("requested_by")

    def decorate(function: F) -> F:
        signature = _checked(function, hidden)
        _check_templates(signature, hidden, title=title, key=key, session=session, requested_by=requested_by)
        name = tool or function.__name__

        def requested(call: inspect.BoundArguments) -> Request:
            values = _values(call, hidden)

            def filled(template: str | Callable[..., str] | None) -> str | None:
                if callable(template):
                    return template(*call.args, **call.kwargs)
                return template and fill_name(template, values)

            filled_terms: Terms = {**terms, "requested_by": filled(requested_by)}
            request = Request.approval(
                fill_title(title or "", values, hidden) or f"Run {name}?",
                tool=name,
                arguments=shown(values, hidden),
                key=filled(key),
                session=filled(session),
                **filled_terms,
            )
            return edit_schemas.with_schema(request, values)

        def granted(call: inspect.BoundArguments, grant: Grant) -> Any:
            asked = grant.item.arguments if grant.edited else grant.arguments
            if not exact_json.same(shown(_values(call, hidden), hidden), asked):
                raise BadArguments(
                    "An argument was changed during the wait, so this is not what was approved."
                )
            if grant.edited:
                call = _edited(call, grant.arguments, hidden)
            return function(*call.args, **call.kwargs)

        @wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            client, call = hubs.blocking(hub), _bound(signature, args, kwargs)
            grant = client.carry_out(edit_schemas.obtain(client, requested(call), timeout=timeout))
            return client.perform(grant, partial(granted, call, grant))

        @wraps(function)
        async def asynchronous(*args: Any, **kwargs: Any) -> Any:
            client, call = hubs.asynchronous(hub), _bound(signature, args, kwargs)
            grant = await client.carry_out(edit_schemas.obtain(client, requested(call), timeout=timeout))
            return await client.perform(grant, partial(granted, call, grant))

        return cast(F, asynchronous if inspect.iscoroutinefunction(function) else blocking)

    return decorate


def _checked(function: Callable[..., Any], hidden: set[str]) -> inspect.Signature:
    if isinstance(function, staticmethod | classmethod | property):
        raise TypeError(f"Put @requires_approval below @{type(function).__name__}.")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(
            "A generator runs after its call returns, so it cannot require approval. Wrap its work."
        )
    signature = inspect.signature(function)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    # A misspelt name would send the secret that it was meant to hide.
    if not takes_any and (unknown := {name for name in hidden if not among(name, signature.parameters)}):
        raise TypeError(f"hide names {min(unknown)!r}, which is not an argument of {function.__name__}.")
    return signature


def _check_templates(signature: inspect.Signature, hidden: set[str], **templates: object) -> None:
    for option, template in templates.items():
        named = named_in(template) if isinstance(template, str) else set()
        if unknown := named - (signature.parameters.keys() - _self_parameter(signature)):
            raise TypeError(f"{option} names {{{min(unknown)}}}, which is not an argument that is shown.")
        if option != "title" and (secret := {name for name in named if among(name, hidden)}):
            raise TypeError(f"{option} names {{{min(secret)}}}, which is hidden. Use another argument.")


def _self_parameter(signature: inspect.Signature) -> set[str]:
    """The name `self` or `cls`, if that is the first parameter."""
    return set(list(signature.parameters)[:1]) & {"self", "cls"}


def _bound(
    signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> inspect.BoundArguments:
    call = signature.bind(*args, **kwargs)
    call.apply_defaults()
    return call


def _values(call: inspect.BoundArguments, hidden: set[str]) -> dict[str, Any]:
    """The arguments by name, without `self` or `cls`, and with hidden values in `**kwargs` masked."""
    values = {}
    for name, value in call.arguments.items():
        if call.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            value = {inner: HIDDEN if among(inner, hidden) else each for inner, each in value.items()}
        if name not in _self_parameter(call.signature):
            values[name] = value
    return values


def _edited(call: inspect.BoundArguments, edit: object, hidden: set[str]) -> inspect.BoundArguments:
    """The call with the approver's edit applied."""
    values = revived(_values(call, hidden), edit, hidden)
    changed = inspect.BoundArguments(call.signature, call.arguments.copy())
    changed.arguments.update(values)
    with suppress(TypeError):
        for name, parameter in call.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                secrets = {
                    inner: each for inner, each in call.arguments[name].items() if among(inner, hidden)
                }
                changed.arguments[name] = changed.arguments[name] | secrets
        # Bind again to catch values that the approver did not see: a default, or an override in `**kwargs`.
        changed = _bound(call.signature, changed.args, changed.kwargs)
        if exact_json.same(shown(_values(changed, hidden), hidden), shown(values, hidden)):
            return changed
    raise BadArguments("The edit adds or removes an argument, so the function cannot run as approved.")
