"""What a sample agent does: ask, wait, redeem the approval, and report. It runs no real tool."""

from contextlib import suppress

from holdhub.app.demo.api import Client, Refused
from holdhub.app.demo.samples import Request

_RAISE = "mutation ($input: RaiseInput!) { raiseActionItem(input: $input) { id } }"
_WAIT = "query ($id: ID!) { actionItem(id: $id, waitSeconds: 60) { answer { outcome option text } } }"
_REDEEM = """mutation ($id: ID!, $tool: String, $arguments: JSON) {
  redeemApproval(itemId: $id, tool: $tool, arguments: $arguments) { id }
}"""
_REPORT = """mutation ($id: ID!, $succeeded: Boolean!, $text: String) {
  reportResult(itemId: $id, succeeded: $succeeded, text: $text) { id }
}"""
_NOTICE = "mutation ($title: String!, $body: String) { postNotice(title: $title, body: $body) { id } }"
_VERDICT = "query ($session: String) { verdict(session: $session, waitSeconds: 60) { kind } }"


async def ask(agent: Client, request: Request) -> str:
    return str((await agent.call(_RAISE, input=request.fields))["id"])


async def notify(agent: Client, title: str, body: str) -> None:
    await agent.call(_NOTICE, title=title, body=body)


async def follow(agent: Client, request: Request, item: str) -> None:
    # The visitor may stop the agent, or revoke it or its approval. Each ends this piece of work.
    with suppress(Refused):
        while not (answer := (await agent.call(_WAIT, id=item))["answer"]):
            pass
        if answer["outcome"] == "APPROVED":
            await _redeem(agent, request, item)
            await agent.call(_REPORT, id=item, succeeded=request.succeeds, text=request.result)
        elif answer["outcome"] == "REPLIED":
            await notify(agent, "Going on with your answer", answer["option"] or answer["text"])


async def _redeem(agent: Client, request: Request, item: str) -> None:
    fields = request.fields
    while True:
        try:
            await agent.call(_REDEEM, id=item, tool=fields["tool"], arguments=fields["arguments"])
            return
        except Refused as refusal:
            if refusal.code != "suspended":
                raise
        await agent.call(_VERDICT, session=fields.get("session"))  # A pause loses no work: wait it out.
