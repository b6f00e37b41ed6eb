"""Matching the argument `command` against a rule's `commands`.

Doubt never makes a call easier. So `allow` matches only what surely runs as it reads, and `ask` and `deny`
match whatever may run. The matcher's process imports this, so it imports no other part of the hub.
"""

from collections.abc import Sequence
from functools import cached_property

from holdhub.db.policy.shell_patterns import Pattern
from holdhub.db.policy.shell_plain import plain_commands
from holdhub.db.policy.shell_words import Command, Unreadable, Word
from holdhub.db.policy.shell_wrappers import unwrap

__all__ = ["CommandLine", "Pattern"]


class CommandLine:
    """A shell line or a list of words. Any other value cannot be read."""

    def __init__(self, command: object) -> None:
        self._command: str | list[str] | None = None
        if isinstance(command, str) or (
            isinstance(command, list) and command and all(isinstance(word, str) for word in command)
        ):
            # A program sees its argument only up to a NUL, and a shell may drop one.
            self._command = None if "\0" in "".join(command) else command

    def all_match(self, patterns: Sequence[Pattern]) -> bool:
        """For `allow`: the line is plain, has a command, and each of its commands matches a pattern."""
        commands = self._plain
        return bool(commands) and all(
            any(pattern.surely_matches(words) for pattern in patterns) for words in commands
        )

    def any_match(self, patterns: Sequence[Pattern]) -> bool:
        """For `ask` and `deny`: a command anywhere in the line may match, or the line cannot be read."""
        commands = self._possible
        return commands is None or any(
            pattern.may_match(command) for command in commands for pattern in patterns
        )

    @cached_property
    def _plain(self) -> list[list[str]]:
        if isinstance(self._command, str):
            return plain_commands(self._command) or []
        return [self._command] if self._command else []

    @cached_property
    def _possible(self) -> list[Command] | None:
        if self._command is None:
            return None
        try:
            return _possible_commands(self._plain or _read(str(self._command)), _size(self._command))
        except Unreadable:
            return None


def _read(line: str) -> Sequence[Sequence[Word]]:
    if (plain := plain_commands(line)) is not None:
        return plain
    # Most lines are plain, and need no tree-sitter.
    from holdhub.db.policy.shell_syntax import every_command

    return every_command(line)


def _size(command: str | Sequence[Word]) -> int:
    if isinstance(command, str):
        return len(command)
    return sum(1 + len(word if isinstance(word, str) else word.start + word.end) for word in command)


def _possible_commands(commands: Sequence[Sequence[Word]], size: int) -> list[Command]:
    # `bash -c`, `eval` and the like have a part of the line read again. This bounds how often.
    size_left = 4096 + 2 * size
    found, pending = [], list(commands)
    while pending:
        if not (words := list(pending.pop())):
            continue
        for part in unwrap(words):
            if isinstance(part, Command):
                found.append(part)
                continue
            if (size_left := size_left - _size(part)) < 0:
                raise Unreadable
            pending += _read(part) if isinstance(part, str) else [part]
    return found
