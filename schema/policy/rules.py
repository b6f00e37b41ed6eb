"""What an item shows of the policy."""

import strawberry

from holdhub.db.tables.enums import RuleEffect
from holdhub.schema.runtime.declare import about, object_type

strawberry.enum(RuleEffect, description="What a rule does with a call.")


@object_type
class RuleMatch:
    """The rule that matched a call."""

    name: str = about("The rule's name.")
    effect: RuleEffect = about("What it did. DENY too if an `ask` rule could not be evaluated.")
    policy_version: int | None = about("Null for a draft.")
    explanation: str | None = about("From `explainCall` only: what would happen, in a sentence or two.")
