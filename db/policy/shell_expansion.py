"""What can be known of a word before the shell expands it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from holdhub.db.policy.shell_words import ANY_WORDS, Unknown, Word

# A word is read as its text and a mask of the same length. The mask has each unquoted character as it is.
_QUOTED, _ONE_VALUE, _ANY_WORDS = "q", "\0", "\1"
_TOKENS_OF_TEXT = ("string_content", '"', "$")
_LIST = re.compile(rb"[@!]")


def read_word(nodes: list[Node], source: bytes) -> Word:
    pieces = [piece for node in nodes for piece in _pieces(node, source)]
    text, mask = "".join(text for text, _ in pieces), "".join(mask for _, mask in pieces)
    if _ANY_WORDS in mask or re.search(r"\$.", mask):
        return ANY_WORDS
    if re.fullmatch(r"=\w+", mask):  # zsh puts the program's path in the place of `=rm`.
        return Unknown(end=text[1:])
    mask = re.sub(r"(?<![^=:])~[^/:*?\[{]*", lambda home: _ONE_VALUE * len(home[0]), mask)
    wild = "*?"
    if "[" in mask and "]" in mask:
        wild += "[]"
    if "{" in mask and "}" in mask and ("," in mask or ".." in mask):
        wild += "{}"
    expanded = [position for position, mark in enumerate(mask) if mark in wild or mark == _ONE_VALUE]
    if not expanded:
        return text
    return Unknown(text[: expanded[0]], text[expanded[-1] + 1 :], any(mark in mask for mark in wild))


def _quoted(text: str) -> tuple[str, str]:
    return text, _QUOTED * len(text)


def _pieces(node: Node, source: bytes) -> Iterator[tuple[str, str]]:
    if node.type in ("command_name", "concatenation", "variable_assignment", "translated_string"):
        for child in node.children:
            yield from _pieces(child, source)
    elif node.type == "string":
        yield from _string_pieces(node, source)
    elif node.type == "process_substitution":
        yield " ", _ONE_VALUE
    elif node.children or source.startswith(b'$"', node.end_byte - 1):
        yield " ", _ANY_WORDS
    else:
        text = source[node.start_byte : node.end_byte].decode(errors="replace")
        if node.type == "raw_string":
            yield _quoted(text[1:-1])
        elif node.type == "ansi_c_string":
            yield (" ", _ONE_VALUE) if "\\" in text else _quoted(text[2:-1])
        else:
            for escaped, bare in re.findall(r"\\(.)|([^\\]+)", text):
                yield _quoted(escaped) if escaped else (bare, bare)


def _string_pieces(node: Node, source: bytes) -> Iterator[tuple[str, str]]:
    start = node.start_byte + 1
    for child in node.children:
        if child.type not in _TOKENS_OF_TEXT:
            yield _between_double_quotes(source[start : child.start_byte])
            # `"$@"` and `"${list[@]}"` are several words, and `"${!name}"` may be.
            is_list = "substitution" not in child.type and _LIST.search(source, *child.byte_range)
            yield " ", _ANY_WORDS if is_list else _ONE_VALUE
            start = child.end_byte
    yield _between_double_quotes(source[start : node.end_byte - 1])


def _between_double_quotes(text: bytes) -> tuple[str, str]:
    return _quoted(re.sub(r'\\(?:([$`"\\])|\n)', r"\1", text.decode(errors="replace")))
