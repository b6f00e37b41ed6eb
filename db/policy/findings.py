"""What the hub gives a worker that reads a document, and what it gets back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from holdhub.db.core import validation


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    message: str


@dataclass(frozen=True, slots=True)
class Findings:
    """Without errors, `rules` is the JSON to store, and `role_ids` has the id for each name key in it."""

    errors: list[Problem]
    warnings: list[Problem] = field(default_factory=list)
    rules: str = "[]"
    role_ids: dict[str, str] = field(default_factory=dict)


class RoleNames:
    """A name means the role that has it today, or else the one that it means in the policy in force."""

    def __init__(self, names_by_id: Mapping[str, str], ids_in_force: Mapping[str, str]) -> None:
        self._names, self._in_force = names_by_id, ids_in_force
        self._ids = {**ids_in_force, **{validation.key(name): each for each, name in names_by_id.items()}}
        self.used: dict[str, str] = {}

    def role_id(self, name: str) -> str:
        if (key := validation.key(name)) not in self._ids:
            known = ", ".join(list(self._names.values())[: validation.MAX_ROLES_NAMED])
            raise ValueError(f"names {name!r}, which is no role of this workspace. Its roles are: {known}.")
        return self.used.setdefault(key, self._ids[key])

    def renamed(self) -> Iterator[tuple[str, str]]:
        """The id and a warning for each name in use whose role has been renamed."""
        for key, role_id in self.used.items():
            before = self._in_force.get(key, role_id)
            if validation.key(name := self._names[before]) != key:
                means = (
                    ". Use that name" if before == role_id else f", so from now on {key} means another role"
                )
                yield role_id, f"The role {key} is now called {name}{means}."
