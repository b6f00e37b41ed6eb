"""What a measure aims for, and what it found."""

from dataclasses import dataclass
from statistics import median
from typing import Any, Literal, Self


@dataclass(frozen=True, slots=True)
class Goal:
    """`target` bounds the hub's ratio to the baseline or, if there is no baseline, the hub's own figure."""

    title: str
    unit: str
    bound: Literal["at least", "at most", "under"]
    target: float


@dataclass(frozen=True, slots=True)
class Result:
    """Each side's figure for each round, and the share of a core that the load client used for each side."""

    goal: Goal
    hub: list[float]
    baseline: list[float] | None = None
    client_shares: list[float] | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(Goal(**saved["goal"]), saved["hub"], saved["baseline"], saved["client_shares"])

    @property
    def ratios(self) -> list[float]:
        """Each round against the other side's adjacent round, which ran under similar load."""
        if self.baseline is None:
            return []
        return [own / other for own, other in zip(self.hub, self.baseline, strict=True)]

    @property
    def score(self) -> float:
        return median(self.ratios or self.hub)

    @property
    def met(self) -> bool:
        score, target = self.score, self.goal.target
        return {"at least": score >= target, "at most": score <= target, "under": score < target}[
            self.goal.bound
        ]

    @property
    def aim(self) -> str:
        return f"{self.goal.bound} {self.goal.target:g}{'' if self.baseline else self.goal.unit}"

    def figure(self, side: list[float]) -> str:
        value = median(side)
        return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + self.goal.unit
