"""What an agent asks for, checked before anything is locked or written."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from zlib import crc32

import orjson
from pydantic.alias_generators import to_camel

from holdhub.db.core import exact_json, validation
from holdhub.db.core.errors import InvalidInput, TooLarge
from holdhub.db.core.keyed_content import Content
from holdhub.db.core.validation import MAX_APPROVALS, MAX_STEPS
from holdhub.db.tables.enums import ItemKind, Priority
from holdhub.db.workspaces import roles

MAX_OPTIONS = 100


@dataclass(frozen=True, slots=True)
class Step:
    """A step of escalation. With no roles it is a reminder."""

    after_seconds: int
    roles: list[str]


@dataclass(frozen=True, slots=True)
class Draft:
    """`roles` are keys, and `arguments`, `metadata` and `schema` are JSON text."""

    title: str
    kind: ItemKind
    body: str | None
    roles: list[str] | None
    session: str | None
    tool: str | None
    arguments: str | None
    options: list[str]
    priority: Priority
    idempotency_key: str | None
    metadata: str | None
    expires_in_seconds: int | None
    further_approvals: int  # Beyond the first, so that the usual number adds nothing to the fingerprint.
    requested_by: str | None
    editable: bool
    schema: str | None
    escalation: list[Step]

    @property
    def size(self) -> int:
        """About how many characters it holds."""
        return sum(len(text or "") for text in (self.body, self.arguments, self.metadata, self.schema))

    def content(self) -> Content:
        """Its fingerprint is equal for drafts with the same content.

        That is stored, and the names of the fields are part of it, so never rename one. A field that is left
        out adds nothing: a key that was used before that field existed still finds its item.
        """
        same = replace(
            self,
            arguments=_canonical(self.arguments),
            metadata=_canonical(self.metadata),
            schema=_canonical(self.schema),
        )
        content = {name: value for name, value in zip(self.__slots__, astuple(same), strict=True) if value}
        written = {name: orjson.dumps(value) for name, value in content.items()}
        whole = {name: orjson.Fragment(value) for name, value in written.items()}
        return Content.of(
            hashlib.sha256(orjson.dumps(whole, option=orjson.OPT_SORT_KEYS)).digest(),
            {API_NAMES[name]: crc32(value) for name, value in written.items() if name in API_NAMES},
        )


# The fields in which two drafts with one key can differ.
API_NAMES = {name: to_camel(name) for name in Draft.__slots__ if name != "idempotency_key"} | {
    "further_approvals": "approvalsRequired"
}


def draft(
    *,
    title: str,
    kind: ItemKind = ItemKind.APPROVAL,
    body: str | None = None,
    role_names: Sequence[str] | None = None,
    session: str | None = None,
    tool: str | None = None,
    arguments: object = None,
    options: Sequence[str] | None = None,
    priority: Priority = Priority.NORMAL,
    idempotency_key: str | None = None,
    metadata: object = None,
    expires_in_seconds: int | None = None,
    approvals_required: int = 1,
    requested_by: str | None = None,
    editable: bool = False,
    schema: object = None,
    escalation: Sequence[Step] = (),
) -> Draft:
    _check_terms(
        kind, approvals_required, editable, has_form_and_options=bool(options) and schema is not None
    )
    return Draft(
        title=validation.line(title, "title"),
        kind=kind,
        body=validation.prose(body, "body"),
        roles=None if role_names is None else roles.name_keys(role_names),
        session=validation.optional_line(session, "session"),
        tool=validation.optional_line(tool, "tool"),
        arguments=exact_json.to_text(arguments, "arguments"),
        options=_options(kind, options or ()),
        priority=priority,
        idempotency_key=validation.exact_key(idempotency_key, "idempotencyKey"),
        metadata=exact_json.to_text(metadata, "metadata"),
        expires_in_seconds=validation.seconds(expires_in_seconds, "expiresInSeconds"),
        further_approvals=approvals_required - 1,
        requested_by=validation.optional_line(requested_by, "requestedBy"),
        editable=editable,
        schema=exact_json.to_text(schema, "schema"),
        escalation=_steps(escalation),
    )


def _check_terms(kind: ItemKind, approvals: int, editable: bool, *, has_form_and_options: bool) -> None:
    if not 1 <= approvals <= MAX_APPROVALS:
        raise InvalidInput(f"approvalsRequired is {approvals}. Give a number from 1 to {MAX_APPROVALS}.")
    if kind is ItemKind.QUESTION and (approvals > 1 or editable):
        raise InvalidInput(
            "approvalsRequired and editable are for an approval. Leave them out of a question."
        )
    if approvals > 1 and editable:
        raise InvalidInput(
            "With approvalsRequired over 1, all must approve the same thing. Leave editable out."
        )
    if has_form_and_options:
        raise InvalidInput("Give either options or a schema. A schema offers choices with enum.")


def _steps(given: Sequence[Step]) -> list[Step]:
    if len(given) > MAX_STEPS:
        raise TooLarge(f"escalation has {len(given)} steps. Give at most {MAX_STEPS}.")
    for step in given:
        validation.seconds(step.after_seconds, "afterSeconds")
    return [Step(step.after_seconds, roles.name_keys(step.roles) if step.roles else []) for step in given]


def _options(kind: ItemKind, given: Sequence[str]) -> list[str]:
    if given and kind is not ItemKind.QUESTION:
        raise InvalidInput("options are for a question. Set kind to QUESTION, or leave them out.")
    if len(given) > MAX_OPTIONS:
        raise TooLarge(f"options has {len(given)} entries. Give at most {MAX_OPTIONS}.")
    options = [validation.line(option, "options") for option in given]
    if len(set(options)) < len(options):
        raise InvalidInput("options holds the same text twice. Make each one different.")
    return options


def _canonical(text: str | None) -> str | None:
    return text and exact_json.canonical(text).decode()
