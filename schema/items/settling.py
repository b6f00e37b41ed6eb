"""What people do with items: answer them, dismiss them, or ask someone else."""

import strawberry
from strawberry import Parent

from holdhub.db.admin import dismissals
from holdhub.db.items import answer_input, settling, standing_offers, targets
from holdhub.db.items.answer_input import Decision
from holdhub.db.items.records import Item
from holdhub.schema.core.scalars import JSON
from holdhub.schema.items.reading import ActionItem
from holdhub.schema.policy.standing import StandingInput
from holdhub.schema.runtime.context import Info
from holdhub.schema.runtime.declare import about, field, input_type, object_type

strawberry.enum(Decision, description="APPROVE or DENY for an approval, REPLY for a question.")


@input_type
class AnswerInput:
    """A person's answer."""

    item_id: strawberry.ID = about("What is answered.")
    decision: Decision = about("The answer.")
    text: str | None = about("The reply, or a reason. The agent reads it.")
    option: str | None = about("For a question with options: one of them.")
    arguments: JSON | None = about("For an editable item: all the arguments, as they should run.")
    arguments_text: str | None = about("Instead of `arguments`, for clients whose numbers would round.")
    data: JSON | None = about("For a question with a schema: the filled form.")
    data_text: str | None = about("Instead of `data`, for clients whose numbers would round.")
    standing: StandingInput | None = about("With APPROVE: approve such calls from now on too.")


@object_type
class Dismissal:
    """What dismissing did."""

    @field()
    @staticmethod
    def count(dismissed: Parent[int]) -> int:
        """How many of the items were still open."""
        return dismissed


@object_type
class Denial:
    """What denying several approvals did."""

    @field()
    @staticmethod
    def count(denied: Parent[int]) -> int:
        """How many of the items were still open."""
        return denied


@object_type
class Mutation:
    @field(ActionItem | None)
    async def answer(self, info: Info, input: AnswerInput) -> Item:
        """Settles an item and releases its agent. The first answer wins, and its sender may repeat it.
        Where several must approve, it is one vote, and the last one settles."""
        fields = dict(vars(input))
        fields["standing"] = input.standing and standing_offers.Terms(**vars(input.standing))
        caller, item_id = info.context.caller, fields.pop("item_id")
        return await settling.answer(info.context.db, caller, item_id, await answer_input.validated(**fields))

    @field(Denial | None)
    async def deny(self, info: Info, item_ids: list[strawberry.ID], text: str | None = None) -> int:
        """Denies up to 1,000 approvals with one reason, and leaves alone those that are settled already.
        The caller must be able to answer them all."""
        return await dismissals.deny(info.context.db, info.context.caller, item_ids, text)

    @field(Dismissal | None)
    async def dismiss(self, info: Info, item_ids: list[strawberry.ID], text: str | None = None) -> int:
        """Settles items without approving them. For those who can answer them, and managers."""
        return await dismissals.dismiss(info.context.db, info.context.caller, item_ids, text)

    @field(Dismissal | None)
    async def dismiss_all_from(self, info: Info, agent_id: strawberry.ID, text: str | None = None) -> int:
        """Dismisses every open item of one agent. Needs AGENTS_INHIBIT."""
        return await dismissals.dismiss_all_from(info.context.db, info.context.caller, agent_id, text)

    @field(Dismissal | None)
    async def dismiss_abandoned(self, info: Info) -> int:
        """Dismisses every abandoned item that the caller can answer."""
        return await dismissals.dismiss_abandoned(info.context.db, info.context.caller)

    @field(ActionItem | None)
    async def add_target(self, info: Info, item_id: strawberry.ID, role: str) -> Item | None:
        """Asks another role as well. A manager who may not see the item gets null."""
        return await targets.change(info.context.db, info.context.caller, item_id, role, add=True)

    @field(ActionItem | None)
    async def remove_target(self, info: Info, item_id: strawberry.ID, role: str) -> Item | None:
        """Stops asking a role, unless it is the last. A manager who may not see the item gets null."""
        return await targets.change(info.context.db, info.context.caller, item_id, role, add=False)
