"""Reading an Accept header, as RFC 9110 section 12.5.1 defines it."""

import re
from dataclasses import dataclass
from typing import Self

from starlette.requests import Request

_QUOTED = re.compile(r'"(?:[^"\\]|\\.?)*+"?')  # A parameter's value may hold commas and semicolons.
_WEIGHT = re.compile(r"0(\.\d*)?|\.\d+|1(\.0*)?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Accept:
    weights: dict[str, float]  # By media range, in lower case.

    @classmethod
    def of(cls, request: Request) -> Self:
        """Parameters other than `q` are ignored, and so is a range whose `q` is malformed."""
        header = ",".join(request.headers.getlist("accept")) or "*/*"
        weights: dict[str, float] = {}
        for entry in _QUOTED.sub('""', header.lower()).split(","):
            media_range, *parameters = map(str.strip, entry.split(";"))
            weight = next((each[2:] for each in parameters if each.startswith("q=")), "1")
            if _WEIGHT.fullmatch(weight):
                weights[media_range] = max(float(weight), weights.get(media_range, 0))
        return cls(weights)

    def named(self, media_type: str) -> float:
        """The weight of a type that the header spells out, or else 0."""
        return self.weights.get(media_type, 0)

    def weight(self, media_type: str) -> float:
        """The weight of the most specific range that covers the type. 0 means not acceptable."""
        ranges = media_type, f"{media_type.partition('/')[0]}/*", "*/*"
        return next((self.weights[each] for each in ranges if each in self.weights), 0)
