"""Old and new text as a diff, with carets under the changed words."""

import re
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import groupby, takewhile
from operator import eq

from holdhub_client.cli.lines import ADDED, REMOVED, TEXT, Line

_STEPS = 2_000_000
_STEPS_TO_START = 200
_MOST_LINES_WITH_CARETS = 20_000
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_TOKEN = re.compile(r"\\u[0-9a-f]{4}|[^\W\u3040-\u30ff\u3400-\u9fff]+| +|.", re.DOTALL)

# Whether the two parts are the same, the old part, and the new one.
_Run = tuple[bool, Sequence[str], Sequence[str]]


class Differ:
    """Makes all the diffs of one item, with a limit on their work together.

    difflib can take hours over a megabyte. Past the limit, more is shown as changed than was, but never less.
    """

    def __init__(self) -> None:
        self._steps = _STEPS
        self._changed_lines = 0

    def diff(self, old: Sequence[str], new: Sequence[str]) -> Iterator[Line]:
        """Every line of both, which must be printable."""
        for same, removed, added in self._runs(old, new):
            if same:
                yield from (Line(TEXT, text) for text in removed)
                continue
            old_carets, new_carets = self._carets(removed, added)
            yield from (Line(REMOVED, *each) for each in zip(removed, old_carets, strict=True))
            yield from (Line(ADDED, *each) for each in zip(added, new_carets, strict=True))

    def spend(self, steps: int) -> bool:
        affordable = steps <= self._steps
        self._steps -= steps * affordable
        return affordable

    def _carets(self, old: Sequence[str], new: Sequence[str]) -> tuple[list[str], list[str]]:
        """For each line. Where the two have equally many, each line is compared with its counterpart."""
        self._changed_lines += len(old) + len(new)
        if not (old and new) or self._changed_lines > _MOST_LINES_WITH_CARETS:
            return [""] * len(old), [""] * len(new)
        pairs = zip(old, new, strict=True) if len(old) == len(new) else [("\n".join(old), "\n".join(new))]
        old_carets: list[str] = []
        new_carets: list[str] = []
        for before, after in pairs:
            runs = list(self._runs(_TOKEN.findall(before), _TOKEN.findall(after)))
            old_carets += _carets_by_line([(same, "".join(part)) for same, part, _ in runs])
            new_carets += _carets_by_line([(same, "".join(part)) for same, _, part in runs])
        return old_carets, new_carets

    def _runs(self, old: Sequence[str], new: Sequence[str]) -> Iterator[_Run]:
        start = _shared(old, new)
        yield True, old[:start], new[:start]
        old, new = old[start:], new[start:]
        end = _shared(old[::-1], new[::-1])
        old, new, last = old[: len(old) - end], new[: len(new) - end], old[len(old) - end :]
        if old and new and self.spend(_STEPS_TO_START + len(new)):
            for _, old_start, old_end, new_start, new_end in _Matcher(self, old, new).get_opcodes():
                yield from _by_position(old[old_start:old_end], new[new_start:new_end])
        else:
            yield from _by_position(old, new)
        yield True, last, last


class _Matcher(SequenceMatcher[str]):
    b2j: dict[str, list[int]]  # Where each new part occurs. difflib documents it, but its stubs lack it.

    def __init__(self, differ: Differ, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._differ, self._old = differ, old

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        """It takes a step for each old part, and one for each new part that equals it."""
        old, spend = self._old[alo:ahi], self._differ.spend
        if spend(len(old)) and spend(sum(len(self.b2j.get(part, ())) for part in old)):
            return super().find_longest_match(alo, ahi, blo, bhi)
        return Match(alo, blo, 0)


def _by_position(old: Sequence[str], new: Sequence[str]) -> Iterator[_Run]:
    """What difflib gave up on may still line up, as it does after a renaming in a long file."""
    if len(old) != len(new):
        yield False, old, new
        return
    start = 0
    for same, run in groupby(map(eq, old, new)):
        end = start + len(list(run))
        yield same, old[start:end], new[start:end]
        start = end


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many parts the two start with."""
    return sum(takewhile(bool, map(eq, old, new)))


def _carets_by_line(runs: Sequence[tuple[bool, str]]) -> Iterator[str]:
    """A line that keeps none of its words gets none, since its sign says it all."""
    text = "".join(part for _, part in runs)
    carets = "".join((" " if same else "^") * len(part) for same, part in runs)
    kept = "".join(part if same else " " * len(part) for same, part in runs)
    start = 0
    for line in text.split("\n"):
        end = start + len(line)
        yield carets[start:end] if kept[start:end].strip() else ""
        start = end + 1
