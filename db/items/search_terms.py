"""The terms under which the search index files an item, and those under which a search looks.

A term is the checksum of one, two or three neighbouring characters, or of a fact about the item. An item that
matches has all of a search's terms. One that has them all may still not match, so its text is then checked.

Terms are stored. A change to how they are made needs a migration that puts every item back in the backlog.
"""

import asyncio
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias
from zlib import crc32

from holdhub.db.items.search_words import ID_PREFIX, Word, fold

# For one item, over all its roles. One with more is filed as oversize, and each of their searches reads it.
MAX_TERMS = 20_000

Fact: TypeAlias = tuple[str, object]  # A name and a value. An item can have several of one name.

_CHUNK, _OVERLAP = 1000, 100
# What JSON may have escaped can differ between a word and the text that it matches.
_PIECES = re.compile(r'[^\s\\"]+')


def _term(text: str) -> int:
    return crc32(text.encode()) >> 1


def _fact(name: str, value: object) -> int:
    return _term(f"{name} {value}")


_OVERSIZE = _fact("text", "oversize")
_AUTOMATIC = _fact("answer", "automatic")


def kept_apart(terms: list[int], *, automatic: bool) -> list[int]:
    """Automatic answers have terms of their own, so a search that leaves them out never meets them."""
    return [term ^ _AUTOMATIC for term in terms] if automatic else terms


def _facts(facts: Iterable[Fact]) -> list[int]:
    return [_fact(name, value) for name, value in facts]


def _runs(pieces: Iterable[str], length: int) -> Iterator[str]:
    return (piece[at : at + length] for piece in pieces for at in range(len(piece) - length + 1))


async def of_item(text: str, ids: Iterable[str], facts: Iterable[Fact], roles: int) -> list[int]:
    """A long text is taken in chunks, between which other requests run."""
    always = [*_facts(facts), *(_fact("id", an_id[:ID_PREFIX]) for an_id in ids)]
    terms: set[int] = set()
    for start in range(0, len(text), _CHUNK):
        await asyncio.sleep(0)
        chunk = fold(text[start : start + _CHUNK + _OVERLAP])
        pieces = set(_PIECES.findall(chunk))
        terms.update(map(_term, {*"".join(chunk.split()), *_runs(pieces, 2), *_runs(pieces, 3)}))
        if len(terms) * roles > MAX_TERMS:
            return [*always, _OVERSIZE]
    return [*always, *terms]


def of_search(words: list[Word], facts: list[Fact]) -> list[list[int]]:
    """An item that matches has all the terms in at least one of these lists."""
    if not words:
        return [_facts(facts)]
    runs: set[str] = set()
    for word in words:
        runs.update(character for character in word.text if character in '\\"')
        for piece in _PIECES.findall(word.text):
            runs.update(_runs([piece], min(len(piece), 3)))
    by_id = ([_fact("id", word.text[:ID_PREFIX])] for word in words if word.may_be_id)
    return [[*terms, *_facts(facts)] for terms in (map(_term, runs), [_OVERSIZE], *by_id)]
