"""Finding every command in a line of any shape, with tree-sitter."""

import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from holdhub.db.policy.shell_words import ANY_WORDS, RESERVED, Unreadable, Word

_BASH = Language(tree_sitter_bash.language())


def every_command(line: str) -> list[list[Word]]:
    if "\\" in line or "`" in line:
        raise Unreadable
    root = Parser(_BASH).parse(line.encode(errors="replace")).root_node
    if root.has_error:
        raise Unreadable
    commands, nodes = [], [root]
    while nodes:
        node = nodes.pop()
        nodes += node.children
        if node.type == "command":
            words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            commands.append([_word(word) for word in words])
            if commands[-1][0] in RESERVED:
                raise Unreadable
    return commands


def _word(node: Node) -> Word:
    text = (node.text or b"").decode()
    return text if re.fullmatch(r"[\w./-]+", text) else ANY_WORDS
