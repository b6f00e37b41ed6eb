"""What is stored with an idempotency key, and the refusal of a key that comes again with other content."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import orjson

from holdhub.db.core.errors import Conflict


class Content(NamedTuple):
    """Only the fingerprint decides whether two requests are the same. The checksums say where they differ.

    The stored row cannot say that, since a rule replaces an item's terms and a turn is parked again.
    """

    fingerprint: bytes
    checksums: str  # JSON: the CRC-32 of each field that was given, by its name in the API.

    @classmethod
    def of(cls, fingerprint: bytes, checksums: Mapping[str, int]) -> Self:
        return cls(fingerprint, orjson.dumps(checksums).decode())

    @property
    def names(self) -> list[str]:
        return list(orjson.loads(self.checksums))

    def differing_from(self, checksums: str) -> list[str]:
        own, other = orjson.loads(self.checksums), orjson.loads(checksums)
        return [name for name in own | other if own.get(name) != other.get(name)]


def conflict(
    what: str,
    fields: Sequence[str],
    *,
    parts: Mapping[str, str] | None = None,
    one_of: Sequence[str] = (),
    **details: object,
) -> Conflict:
    """It names fields, and never their values. `parts` says where within a field the difference is.

    `one_of` has the fields of which at least one differs, where the hub cannot tell which.
    """
    named = [f"{name} ({parts[name]})" if parts and name in parts else name for name in sorted(fields)]
    if one_of:
        named.append(f"at least one of {', '.join(sorted(one_of))}")
        details["possibleFields"] = sorted(one_of)
    differs = f" It differs in {' and '.join(named)}." if named else ""
    return Conflict(
        f"This idempotencyKey was used for {what} with other content.{differs} "
        "Send the same content, or use a new key.",
        fields=sorted(fields),
        **details,
    )
