"""The tools. A model reads each docstring and each `next`, so they say what to do."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from holdhub.db.core.actors import Caller
from holdhub.db.events import notices
from holdhub.db.holds import verdicts
from holdhub.db.holds.verdicts import VerdictKind
from holdhub.db.items import abandoning, approvals, drafts, raising, reading, sessions, watching
from holdhub.db.items.records import Item
from holdhub.db.tables.enums import ItemKind, Outcome, Priority
from holdhub.schema import links
from holdhub.schema.runtime.context import Hub

INSTRUCTIONS = """\
holdhub sends your requests to the people responsible for you. Before an action that needs permission:
request_approval, wait_for_answer until it is settled, redeem_approval, act once, then report_result.
APPROVED alone is not permission to run: only a successful redeem_approval is. Follow each result's `next`.
If you no longer need an answer or an approval, call abandon_item, so that nobody answers in vain.
Never repeat a call whose error says `retryable: false` unchanged, and never work around a refusal."""

_WAIT_SECONDS = 3  # Some clients give up on a tool call after five.

Reply: TypeAlias = dict[str, object]
ItemId = Annotated[str, Field(description="The item_id that request_approval or ask_question returned.")]
Title = Annotated[str, Field(description="One line that a person can act on. At most 500 characters.")]
Body = Annotated[str | None, Field(description="The background, in Markdown.")]
Roles = Annotated[
    list[str] | None, Field(description="The roles to address. Leave out for the default role.")
]
Session = Annotated[str | None, Field(description="Your name for this conversation or run.")]
Key = Annotated[
    str | None,
    Field(description="A name for this one call. Repeating the call with the same name makes nothing new."),
]
Wait = Annotated[
    int,
    Field(ge=0, description="The longest wait, up to 60. Raise it only if your tool calls may last so long."),
]
PriorityName = Annotated[
    Literal["LOW", "NORMAL", "HIGH", "URGENT"], BeforeValidator(lambda typed: str(typed).strip().upper())
]


class Tool(BaseModel):
    # A misspelt `roles` must not send the request to someone else.
    model_config = ConfigDict(extra="forbid")
    read_only: ClassVar[bool] = False

    @abstractmethod
    async def run(self, hub: Hub, caller: Caller) -> Reply: ...


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid")
    after_seconds: int = Field(description="Counted from now.")
    roles: list[str] = Field([], description="More roles to ask. Leave out to remind those already asked.")


class _RaiseTool(Tool):
    title: Title
    body: Body = None
    roles: Roles = None
    session: Session = None
    priority: PriorityName = "NORMAL"
    expires_in_seconds: int | None = Field(None, description="Leave out to wait for as long as it takes.")
    idempotency_key: Key = None
    requested_by: str | None = Field(
        None, description="The id or external id of the person you act for, who then cannot answer."
    )
    escalation: list[Step] | None = Field(None, description="What to do while nobody answers.")
    # Pydantic keeps the name `schema` for itself.
    json_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="A JSON Schema for a question's form, or for edited arguments."
    )
    kind: ClassVar[ItemKind]

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        fields: dict[str, Any] = dict(self) | {"kind": self.kind, "priority": Priority[self.priority]}
        fields["escalation"] = [drafts.Step(**dict(step)) for step in self.escalation or ()]
        draft = drafts.draft(role_names=fields.pop("roles"), schema=fields.pop("json_schema"), **fields)
        return await _item_status(hub, caller, await raising.raise_item(hub.db, caller, hub.caps, draft))


class RequestApproval(_RaiseTool):
    """Ask a person for permission to run one action. This returns at once: call wait_for_answer next,
    unless a rule has already answered. Do not run the action until redeem_approval has succeeded."""

    kind = ItemKind.APPROVAL
    tool: str = Field(description="The name of the action that you want to run.")
    arguments: dict[str, Any] | None = Field(None, description="Exactly what you will run it with.")
    editable: bool = Field(False, description="Whether the person may change the arguments, then approve.")
    approvals_required: int = Field(1, description="How many different people must approve.")


class AskQuestion(_RaiseTool):
    """Ask a person a question. This returns at once: call wait_for_answer next.
    A reply approves nothing. For permission to act, use request_approval."""

    kind = ItemKind.QUESTION
    options: list[str] | None = Field(None, description="If given, the person must pick one of these.")


class WaitForAnswer(Tool):
    """Wait briefly for an item's answer. The status WAITING is normal, since people take minutes or hours:
    call this again, and do not raise the item again. APPROVED is not permission to run:
    call redeem_approval first."""

    read_only = True
    item_id: ItemId
    wait_seconds: Wait = _WAIT_SECONDS

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        return await _item_status(
            hub, caller, await watching.wait_for(hub.live, caller, self.item_id, self.wait_seconds)
        )


class RedeemApproval(Tool):
    """Redeem an approval, just before you act. If this succeeds, run exactly this tool with exactly these
    arguments, once, then call report_result. If it fails for any reason, do not run it."""

    item_id: ItemId
    tool: str = Field(description="The action that you are about to run.")
    arguments: dict[str, Any] | None = Field(None, description="What you are about to run it with.")
    attempt: str | None = Field(
        None,
        description="A new random string. Reuse it only if this call's response was lost.",
    )

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        item = await approvals.redeem(hub.db, caller, self.item_id, self.tool, self.arguments, self.attempt)
        return {
            "item_id": str(item.id),
            "status": "REDEEMED",
            "next": "Run the action now, once, unless you already have. Then call report_result.",
        }


class ReportResult(Tool):
    """Tell the people who approved an action how it went. Call it once, after redeeming and running."""

    item_id: ItemId
    succeeded: bool
    text: str | None = Field(None, description="What happened, briefly and without secrets.")

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        item = await approvals.report(hub.db, caller, self.item_id, self.succeeded, self.text)
        return {"item_id": str(item.id), "status": "REPORTED", "next": "Continue with your work."}


class AbandonItem(Tool):
    """Say that you no longer need an item's answer, or will not use its approval: the user cancelled, or your
    plan changed. This cannot be undone. Do not call it just because the wait is long."""

    item_id: ItemId

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        return await _item_status(hub, caller, await abandoning.abandon(hub.db, caller, self.item_id))


class CheckVerdict(Tool):
    """Check whether a person has paused or stopped you. Call it between the steps of long work.
    It waits briefly while you are SUSPENDED. PROCEED approves no action."""

    read_only = True
    session: Session = None
    wait_seconds: Wait = _WAIT_SECONDS

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        return _verdict(await sessions.wait_for_verdict(hub.live, caller, self.session, self.wait_seconds))


class PostNotice(Tool):
    """Tell people something that needs no answer. Do not wait for one: continue with your work."""

    title: Title
    body: Body = None
    roles: Roles = None
    idempotency_key: Key = None

    async def run(self, hub: Hub, caller: Caller) -> Reply:
        await notices.post(hub.db, caller, self.title, self.body, self.roles, self.idempotency_key)
        return {"status": "POSTED", "next": "Continue with your work."}


TOOLS: dict[str, type[Tool]] = {
    "request_approval": RequestApproval,
    "ask_question": AskQuestion,
    "wait_for_answer": WaitForAnswer,
    "redeem_approval": RedeemApproval,
    "report_result": ReportResult,
    "abandon_item": AbandonItem,
    "check_verdict": CheckVerdict,
    "post_notice": PostNotice,
}

_REFUSED = "Do not run the action, or ask again unless a person wants you to. Tell the user, with any reason."
_EDITED = (
    "The person changed the arguments, so yours are not approved. Call redeem_approval with those in "
    "`arguments_text`, run only those, and tell the user what changed."
)
_DENIED_BY_RULE = (
    "A rule of the workspace denied this. Do not run the action, or look for another way to do it. "
    "If `text` asks you to correct the call, do so and ask again. Otherwise tell the user why."
)
_FILLED = "Continue, using the filled form in `data_text`."
_NEXT = {
    "WAITING": "Still waiting for a person. Call wait_for_answer with this item_id. Do not act yet.",
    "APPROVED": "This is not permission to run. Call redeem_approval with the approved tool and arguments.",
    "REPLIED": "Continue, using the reply in `option` and `text`.",
    "SPENT": "This approval was already redeemed. Do not run the action again.",
    "ABANDONED": (
        "This item was abandoned, so it will get no reply or approval. Stop waiting, and do not act on it. "
        "If you need it after all, raise a new item, and do not reuse its idempotency_key."
    ),
    "PROCEED": "Continue with your work.",
    "SUSPENDED": "Do nothing yet. Call check_verdict again.",
    "STOPPED": "End this work now, and tell the user why. Do not retry.",
}


async def _item_status(hub: Hub, caller: Caller, item: Item) -> Reply:
    needed = replace(item, body=None, arguments=None, metadata=None, options="[]", schema=None, result=None)
    (item,) = await reading.with_texts(hub.db, [needed])
    reply: Reply = {"item_id": str(item.id), "url": links.item(hub.public_url, item.id)}
    answer = item.answer
    # Clearing an abandoned item says nothing against the call. A denial does, so it is passed on.
    if item.abandoned_at and not (answer and answer.outcome is Outcome.DENIED):
        return reply | _status("ABANDONED")
    if answer is None:
        verdict = await sessions.verdict_of(hub.db, caller, item.scope)
        if item.approvals_required > 1:
            reply |= {"approvals": len(item.votes), "approvals_required": item.approvals_required}
        return reply | (_verdict(verdict) if verdict.kind is VerdictKind.STOPPED else _status("WAITING"))
    if item.revoked_by:
        return reply | {"by": item.revoked_by.name, "text": item.revoke_text} | _status("REVOKED")
    reply |= {"by": answer.by.name, "text": answer.text, "option": answer.option}
    # JSON goes as text, because a client's parser may round numbers.
    if answer.data:
        return reply | {"data_text": answer.data, "status": answer.outcome.value, "next": _FILLED}
    if answer.automatic:
        reply |= {"automatic": True, "rule": item.rule and item.rule.name}
        if answer.outcome is Outcome.DENIED:
            return reply | {"status": answer.outcome.value, "next": _DENIED_BY_RULE}
    if answer.outcome is Outcome.APPROVED:
        reply |= {"tool": item.tool, "arguments_text": answer.arguments, "edited": answer.edited}
    if item.redeemed_at:
        return reply | _status("SPENT")
    return reply | _status(answer.outcome.value) | ({"next": _EDITED} if answer.edited else {})


def _verdict(verdict: verdicts.Verdict) -> Reply:
    return {"reasons": [hold.description for hold in verdict.holds[:10]], **_status(verdict.kind.value)}


def _status(status: str) -> Reply:
    return {"status": status, "next": _NEXT.get(status, _REFUSED)}
