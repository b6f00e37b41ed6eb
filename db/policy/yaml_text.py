"""Reading a policy's YAML into lists, dicts and text, with the line of each.

Every scalar stays text until its key says what it is, so `no` and `1:30` are never guessed at. Whatever could
make the policy differ from what its reader sees is refused.
"""

import re
from collections.abc import Iterator
from typing import TypeAlias

import yaml

from holdhub.db.policy.findings import Problem

Path: TypeAlias = tuple[str | int, ...]

_MAX_DEPTH = 8
_NULLS = {"", "~", "null"}
# Control characters; those that only YAML takes for the end of a line; and those that reorder text.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
# Text copied from a web page has these where YAML takes only a plain space.
_OTHER_SPACE = re.compile(r"(?:^[ -]*+|\b:)([^\S \t\r\n])", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")
_QUOTE_IT = "If it is part of the value, put the whole value in quotes."


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.problem = Problem(line, message)


class Tree:
    """Keys are in lower case."""

    def __init__(self, source: str) -> None:
        self._lines: dict[Path, int] = {}
        if hidden := _HIDDEN.search(source):
            raise Unreadable(
                _line_at(source, hidden.start()),
                f"It holds the invisible character U+{ord(hidden[0]):04X}. Remove it.",
            )
        if space := _OTHER_SPACE.search(source):
            raise Unreadable(
                _line_at(source, space.start()),
                f"It holds the special space U+{ord(space[1]):04X}. Replace it with a plain one.",
            )
        try:
            self.value = self._document(yaml.parse(source, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            raise _explained(error) from None

    def line_of(self, path: Path) -> int:
        """Of the value at this path, or of the nearest one around it."""
        return self._lines.get(path) or self.line_of(path[:-1])

    def _document(self, events: Iterator[yaml.Event]) -> object:
        next(events)
        if not isinstance(next(events), yaml.DocumentStartEvent):
            raise Unreadable(1, "The policy is empty. For a policy with no rules, write `rules: []`.")
        value = self._value(next(events), events, ())
        next(events)
        if isinstance(after := next(events), yaml.DocumentStartEvent):
            raise Unreadable(_line(after), "A second document starts here. Put all rules in one list.")
        return value

    def _value(self, start: yaml.Event, events: Iterator[yaml.Event], path: Path) -> object:
        line = self._lines.setdefault(path, _line(start))
        _refuse_shorthand(start)
        if len(path) > _MAX_DEPTH:
            raise Unreadable(line, "This is nested more deeply than any part of a policy.")
        if isinstance(start, yaml.ScalarEvent):
            if start.style is None and start.value.lower() in _NULLS:
                name = path[-1] if path and isinstance(path[-1], str) else "This"
                raise Unreadable(line, f"{name} has no value. Give it one, or leave it out.")
            if re.search("[\0\ud800-\udfff]", start.value):
                raise Unreadable(line, "It holds an escape for a character that cannot be stored. Remove it.")
            return start.value
        entries = _until_end(events)
        if isinstance(start, yaml.SequenceStartEvent):
            return [self._value(each, events, (*path, number)) for number, each in enumerate(entries)]
        members: dict[str, object] = {}
        for each in entries:
            _refuse_shorthand(each)
            if not isinstance(each, yaml.ScalarEvent):
                raise Unreadable(_line(each), f"A key must be a word. Is there a stray {{ or [? {_QUOTE_IT}")
            if (key := each.value.strip().lower()) in members:
                first = self._lines[*path, key]
                raise Unreadable(
                    _line(each), f"{key} is already on line {first}. Is a - missing, or one too many?"
                )
            self._lines[*path, key] = _line(each)
            members[key] = self._value(next(events), events, (*path, key))
        return members


def _until_end(events: Iterator[yaml.Event]) -> Iterator[yaml.Event]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _line_at(source: str, position: int) -> int:
    return 1 + len(_LINE_END.findall(source, 0, position))


def _line(event: yaml.Event) -> int:
    assert event.start_mark
    return event.start_mark.line + 1


def _refuse_shorthand(event: yaml.Event) -> None:
    if getattr(event, "anchor", None):
        raise Unreadable(_line(event), f"A policy takes no YAML anchors or aliases (& and *). {_QUOTE_IT}")
    if getattr(event, "tag", None):  # YAML would drop the ! of `when: ! has(args.x)`.
        raise Unreadable(
            _line(event), f"YAML reads a leading ! as a tag, and a policy takes none. {_QUOTE_IT}"
        )


def _explained(error: yaml.MarkedYAMLError) -> Unreadable:
    problem, context = error.problem or "", error.context or ""
    # A quote or bracket that is never closed is noticed far from where it was opened.
    unclosed = "quoted scalar" in context or "simple key" in context or "<stream end>" in problem
    mark = (unclosed and error.context_mark) or error.problem_mark
    if "'\\t'" in problem:
        message = "YAML takes no tab here. Use spaces."
    elif "alias" in context or "anchor" in context:
        message = f"YAML gives a leading * or & a meaning of its own. {_QUOTE_IT}"
    else:
        found = ", ".join(filter(None, [context, problem]))
        message = (
            f"This is not valid YAML: {found}. Check the indentation, and quote any value that holds `: `."
        )
    return Unreadable(mark.line + 1 if mark else 1, message)
