"""What all details have in common."""

from dataclasses import dataclass
from typing import ClassVar

from holdhub.db.tables.enums import Audience, EventKind


@dataclass(frozen=True)
class EventDetails:
    """A kind has a `template` over its fields, or overrides `describe`."""

    kind: ClassVar[EventKind]
    audience: ClassVar[Audience] = Audience.MANAGERS
    template: ClassVar[str]

    def describe(self, *, to_self: bool) -> str:
        """What the actor did. `to_self` says that the actor is also the event's subject."""
        return self.template.format_map(vars(self))

    def action(self, *, to_self: bool, delegated: bool) -> str:
        """The words that follow the actor's name."""
        return f"{'(with an issued token) ' if delegated else ''}{self.describe(to_self=to_self)}"

    def summary(self, actor_name: str, *, to_self: bool, delegated: bool) -> str:
        return f"{actor_name} {self.action(to_self=to_self, delegated=delegated)}"
