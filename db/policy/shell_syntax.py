"""Finding every command in a line of any shape, with tree-sitter.

tree-sitter reads some lines differently from bash, and reports no error. So the text of each token and of
each gap between tokens is checked against what it is said to be. A line that fails is unreadable.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Point

from holdhub.db.policy.shell_expansion import read_word
from holdhub.db.policy.shell_words import ANY_WORDS, Unreadable, Word

_BASH = Language(tree_sitter_bash.language())
_CHUNK = 256
_COMMANDS = ("command", "declaration_command", "unset_command")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_LITERALS = {
    "raw_string": re.compile(rb"'[^']*'"),
    "ansi_c_string": re.compile(rb"\$'(?:[^'\\]|\\.)*+'", re.DOTALL),
    "comment": re.compile(rb"#[^\n]*"),
    "file_descriptor": re.compile(rb"\d+"),
    "translated_string": re.compile(rb'\$".*', re.DOTALL),
}
# tree-sitter takes `\ ` for a space, and a backslash with a line break for the end of a word.
_GAP = re.compile(rb"|(?:\\\n)*+[ \t\n](?:[ \t\n]|\\\n)*+")
_BARE = re.compile(rb"""(?:[^ \t\n;&|<>()'"`\\]|\\[^\n])*+""")
_NO_SUBSTITUTION = re.compile(rb"(?:[^`$\\]|\$(?!\(|\\\n)|\\.)*+", re.DOTALL)
_ESCAPED = re.compile(rb"\\.", re.DOTALL)
_DESCRIPTOR = re.compile(rb"\d+|\{\w+\}")
_ASSIGNMENT = re.compile(rb"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_COPY = re.compile(rb"\d*[<>]&[ \t]*")
_DELIMITER = re.compile(rb"""(?:\\|(['"]))?([\w.-]+)(?(1)\1)""")


def every_command(line: str) -> list[list[Word]]:
    source = line.encode(errors="replace") + b"\n"
    commands: list[list[Word]] = []
    root = _parse(source)
    _require(not root.has_error and _GAP.fullmatch(source, 0, root.start_byte))
    _require(_GAP.fullmatch(source, root.end_byte))
    # Each node comes with the words that tree-sitter has filed under a redirection after it.
    pending: list[tuple[Node, list[_Token]]] = [(root, [])]
    while pending:
        node, later = pending.pop()
        children = node.children
        _check(node, source)
        if node.type in _COMMANDS:
            commands += _commands([*_tokens(children), *later], source)
        elif node.type == "test_command" and children[0].type == "[":
            # To bash this is an ordinary command, which ends at an operator.
            _require(not any(_ends_command(child, source) for child in _tests(node)))
            commands.append(["[", ANY_WORDS])
        elif node.type == "redirected_statement" and children[0].type not in _REDIRECTS:
            pending.append((children[0], [*_tokens(children[1:]), *later]))
            children = children[1:]
        elif node.type in ("list", "pipeline", "negated_command"):
            pending.append((children[-1], later))
            children = children[:-1]
        elif node.type == "redirected_statement":
            commands += _commands([*_tokens(children), *later], source)
        else:
            _require(not any(token.node for token in later))
        pending += ((child, []) for child in children)
    return commands


def _require(condition: object) -> None:
    if not condition:
        raise Unreadable


def _parse(source: bytes) -> Node:
    # tree-sitter drops the `-` of `python - <<EOF`. Only positions are taken from it, so any word will do.
    source = source.replace(b" - <<", b" _ <<")
    # On some lines tree-sitter reads the same text again and again. Ending its input bounds that.
    chunks_left = 1000 + 16 * len(source) // _CHUNK

    def read(offset: int, _: Point) -> bytes:
        nonlocal chunks_left
        chunks_left -= 1
        return source[offset : offset + _CHUNK] if chunks_left > 0 else b""

    root = Parser(_BASH).parse(read).root_node
    _require(chunks_left > 0)
    return root


class _Token(NamedTuple):
    start: int
    end: int
    # None for a redirection with its target.
    node: Node | None


def _tokens(nodes: list[Node]) -> Iterator[_Token]:
    """In `git >log push`, tree-sitter has `push` as a second target."""
    for node in nodes:
        if node.type not in _REDIRECTS:
            yield _Token(*node.byte_range, None if node.type == "comment" else node)
            continue
        children = node.children
        operator = next(index for index, child in enumerate(children) if not child.is_named)
        target = operator if children[operator].type in (">&-", "<&-") else operator + 1
        yield _Token(node.start_byte, children[target].end_byte, None)
        if node.type == "heredoc_redirect":
            yield from _tokens(node.children_by_field_name("argument"))
            yield from _tokens(node.children_by_field_name("redirect"))
        else:
            yield from _tokens(children[target + 1 :])


def _commands(tokens: list[_Token], source: bytes) -> Iterator[list[Word]]:
    """tree-sitter splits some words in two, and after `a | b | c` can take the next line for more words."""
    lines: list[list[list[_Token]]] = []
    end = -1
    for token in tokens:
        if not lines or b"\n" in _ESCAPED.sub(b"", source[end : token.start]):
            lines.append([])
        if token.start != end or token.node is None:
            lines[-1].append([])
        lines[-1][-1].append(token)
        end = token.end
    for line in lines:
        words: list[Word] = []
        for parts in line:
            start, end = parts[0].start, parts[-1].end
            if parts[0].node is None or (source[end] in b"<>" and _DESCRIPTOR.fullmatch(source, start, end)):
                continue
            if words or not _ASSIGNMENT.match(source, start, end):
                words.append(read_word([part.node for part in parts if part.node], source))
        yield words


def _tests(node: Node) -> Iterator[Node]:
    nodes = [node]
    while nodes:
        yield (node := nodes.pop())
        if node.type.endswith(("_expression", "test_command")):
            nodes += node.children


def _ends_command(node: Node, source: bytes) -> bool:
    if not node.children:
        return not node.is_named and re.search(r"[|&;()]", node.type) is not None
    return any(b"\n" in source[a.end_byte : b.start_byte] for a, b in pairwise(node.children))


def _gaps(node: Node) -> Iterator[tuple[int, int]]:
    """The parts of a node's text that are in none of its children."""
    start = node.start_byte
    for child in node.children:
        yield start, child.start_byte
        start = child.end_byte
    yield start, node.end_byte


def _check(node: Node, source: bytes) -> None:
    start, end = node.start_byte, node.end_byte
    if node.type in _LITERALS:
        _require(_LITERALS[node.type].fullmatch(source, start, end))
        if node.type == "comment":
            _require(not start or source[start - 1] in b" \t\n;")
    elif node.type == "heredoc_redirect":
        _check_heredoc(node, source)
    elif node.type in ("heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"):
        pass
    elif node.type in ("string", "string_content"):
        _require(all(_NO_SUBSTITUTION.fullmatch(source, *gap) for gap in _gaps(node)))
    elif node.children:
        _require(all(_GAP.fullmatch(source, *gap) for gap in _gaps(node)))
        if node.type == "file_redirect" and (copy := _COPY.match(source, start, end)):
            # bash expands the target of `>&` twice.
            _require(re.match(rb"(?:-|[\w./]+)(?:[\s;&|<>)]|$)", source[copy.end() : end]))
        if node.children[0].type in ("`", "$`"):
            # bash ends these at the next backtick, and takes backslashes out before it reads them.
            _require(not re.search(rb"`|\\[$\\\n]", source[node.children[0].end_byte : end - 1]))
    elif node.is_named:
        _require(_BARE.fullmatch(source, start, end))


def _check_heredoc(node: Node, source: bytes) -> None:
    parts = {child.type: child for child in node.children}
    _require({"heredoc_start", "heredoc_body", "heredoc_end"} <= parts.keys())
    opening, body, closing = parts["heredoc_start"], parts["heredoc_body"], parts["heredoc_end"]
    delimiter = _DELIMITER.fullmatch(source, opening.start_byte, opening.end_byte)
    if delimiter is None:
        raise Unreadable
    # The text starts on the next line, and ends at the first line that is the delimiter and no more.
    line_end = source.index(b"\n", opening.end_byte)
    before_body = node.children[node.children.index(body) - 1]
    _require(source[opening.end_byte] in b" \t\n" and before_body.end_byte <= line_end)
    _require(all(_GAP.fullmatch(source, *gap) for gap in _gaps(node) if gap[1] <= line_end))
    _require(not source[before_body.end_byte : line_end].strip(b" \t"))
    tabs = rb"\t*" if "<<-" in parts else b""
    last_line = re.compile(rb"\n" + tabs + re.escape(delimiter[2]) + rb"(?=\n)").search(source, line_end)
    _require(last_line and last_line.end() == closing.end_byte)
    if delimiter[0] == delimiter[2]:  # Not quoted, so the text is expanded.
        start = line_end
        for part in [*(child for child in body.children if child.type != "heredoc_content"), closing]:
            _require(_NO_SUBSTITUTION.fullmatch(source, start, part.start_byte))
            start = part.end_byte
        # A backslash joins two lines, which may then be the delimiter.
        joined = source[line_end : closing.start_byte].replace(b"\\\n", b"")
        _require(not re.search(rb"\n" + tabs + re.escape(delimiter[2]) + rb"\n", joined))
        _require(joined.rstrip(b"\t").endswith(b"\n"))
