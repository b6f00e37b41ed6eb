"""JSON for a person to check: multi-line text has real line breaks, and old and new text is a diff."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from holdhub_client import exact_json
from holdhub_client.cli import output
from holdhub_client.cli.diffs import Differ
from holdhub_client.cli.lines import ADDED, LEFT_OUT, QUOTED, REMOVED, TEXT, Line

# What coding agents and MCP's filesystem server call the two sides of an edit.
_ENDINGS = ("string", "str", "text", "content", "code", "source")
_OLD_AND_NEW = (
    *((f"old_{ending}", f"new_{ending}") for ending in _ENDINGS),
    *((f"old{ending.title()}", f"new{ending.title()}") for ending in _ENDINGS),
    ("search", "replace"),
)
_TAB, _LAST_SPACE = "⇥", "␣"
_SIGN_OR_ESCAPE = re.compile(rf"[{_TAB}{_LAST_SPACE}]|\\(?=u([0-9a-f]{{4}}))")
_MOST_BLANK_LINES = 3
_CONTEXT = 3
_SHORT_TEXT = 20  # Up to this many characters, an edit is as plain in a sentence as in a diff.


def shown(value: object, differ: Differ) -> list[Line]:
    """All of a value from `output.exact`."""
    lines: list[Line] = []

    def add(indent: str, label: str, value: object, comma: str) -> None:
        if isinstance(value, str) and "\n" in value.removesuffix("\n"):
            text = _printable_lines(value.removesuffix("\n"))
            ending = ", and a final line break" if value.endswith("\n") else ""
            lines.append(Line(QUOTED, f"{indent}{label}{len(text)} lines{ending}"))
            lines.extend(_without_blank_runs(Line(TEXT, each) for each in text))
        elif isinstance(value, dict | list) and value:
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            lines.append(Line(QUOTED, indent + label + opening))
            members = list(_members(value))
            for number, (name, member) in enumerate(members, 1):
                add(indent + "  ", name, member, "," if number < len(members) else "")
            lines.append(Line(QUOTED, indent + closing + comma))
        elif isinstance(value, tuple):
            diff = _diff(*value, differ=differ)
            lines.append(Line(QUOTED, indent + label + _summary(diff)))
            lines.extend(_without_blank_runs(diff))
        else:
            lines.append(Line(QUOTED, indent + label + output.inline(value) + comma))

    add("", "", value, "")
    return lines


def _members(value: dict[str, Any] | list[Any]) -> Iterator[tuple[str, object]]:
    """Each with its label. The two sides of an edit are one member, a tuple, where the old one was."""
    if isinstance(value, list):
        yield from (("", member) for member in value)
        return
    edits = {
        old: new
        for old, new in _OLD_AND_NEW
        if isinstance(value.get(old), str) and isinstance(value.get(new), str) and value[old] != value[new]
    }
    for name, member in value.items():
        if name in edits:
            yield f'"{name}" -> "{edits[name]}": ', (member, value[edits[name]])
        elif name not in edits.values():
            yield f"{output.inline(name)}: ", member


def edits(old: object, new: object, differ: Differ, path: str = "") -> Iterator[Line]:
    """What an approver changed, between two values from `exact_json.loads`."""
    if old is new or (isinstance(old, str) and old == new):
        return
    if isinstance(old, str) and isinstance(new, str) and not (_is_short(old) and _is_short(new)):
        diff = _diff(old, new, differ=differ)
        yield Line(QUOTED, output.visible(f"{path or 'arguments'} changed: {_summary(diff)}"))
        yield from _without_blank_runs(_near_changes(diff))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from edits(*pair, differ, f"{path}[{index}]")
    else:
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            shared = {name: f"{path}.{name}" if path else name for name in old if name in new}
            for name, inner in shared.items():
                yield from edits(old[name], new[name], differ, inner)
            old, new = ({name: each[name] for name in each if name not in shared} for each in (old, new))
        yield from (Line(QUOTED, output.visible(change)) for change in exact_json.changes(old, new, path))


def _is_short(text: str) -> bool:
    return len(text) <= _SHORT_TEXT and "\n" not in text


def _diff(old: str, new: str, *, differ: Differ) -> list[Line]:
    """A final line break that only one side has shows as an empty line."""
    whole_lines = all(text.endswith("\n") for text in (old, new) if text)
    sides = (_printable_lines(text[:-1] if whole_lines else text) if text else [] for text in (old, new))
    return list(differ.diff(*sides))


def _summary(diff: list[Line]) -> str:
    removed, added = (sum(line.gutter == sign for line in diff) for sign in (REMOVED, ADDED))
    return f"{removed} line{'s' * (removed != 1)} removed, {added} added"


def _printable_lines(text: str) -> list[str]:
    """No two texts look the same, although a backslash stays as it is wherever it can."""
    lines = _SIGN_OR_ESCAPE.sub(_unambiguous, text).split("\n")
    marked = (line.rstrip(" ").ljust(len(line), _LAST_SPACE).replace("\t", f"{_TAB}   ") for line in lines)
    return list(map(output.visible, marked))


def _unambiguous(found: re.Match[str]) -> str:
    """Escapes a character that would read as a sign of ours, or as the start of an escape of ours."""
    if found[1]:
        meant = chr(int(found[1], 16))
        if meant not in ("\\", _TAB, _LAST_SPACE) and output.visible(meant) == meant:
            return found[0]
    return f"\\u{ord(found[0]):04x}"


def _without_blank_runs(lines: Iterable[Line]) -> Iterator[Line]:
    """A screenful of them would push what came before out of sight."""
    for gutter, run in groupby(lines, lambda line: not line.text and line.gutter):
        found = list(run)
        if gutter and len(found) > _MOST_BLANK_LINES:
            yield from (found[0], Line(LEFT_OUT, f"and {len(found) - 1} more empty lines"))
        else:
            yield from found


def _near_changes(diff: list[Line]) -> Iterator[Line]:
    for unchanged, run in groupby(diff, lambda line: line.gutter == TEXT):
        found = list(run)
        if unchanged and len(found) > 3 * _CONTEXT:
            found[_CONTEXT:-_CONTEXT] = [Line(LEFT_OUT, f"{len(found) - 2 * _CONTEXT} unchanged lines")]
        yield from found
