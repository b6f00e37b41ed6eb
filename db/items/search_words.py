"""What a search matches: its words, the text of an item, and how case and Unicode form are ignored.

What Postgres knows of case depends on the locale. So it only decomposes an item's text and lowers its ASCII,
and each pattern lists the other letters that fold to its own.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Text,
    all_,
    case,
    cast,
    func,
    literal_column,
    null,
    or_,
    select,
)

from holdhub.db import tables
from holdhub.db.core import validation
from holdhub.db.core.statements import array_param, nested, param, per_row

ID_PREFIX = 8  # Fewer characters of an id would match by chance, such as the 17 of "order 17".

# Reading a text takes Postgres up to 0.3 s a megabyte. So of longer arguments only the two ends are searched,
# which have the short ones that stand beside a file's content.
_START_CHARACTERS, _END_CHARACTERS = 240 * 1024, 16 * 1024

_ID_START = re.compile(rf"[0-9a-f]{{{ID_PREFIX}}}[0-9a-f-]*")
_UUID = "^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_QUOTES = '"“”„'
_PHRASE_OR_WORD = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}](?!\S)|(\S+)")
_BETWEEN_FIELDS = "\x1f"  # No word has it and no space matches it, so a phrase stays in one field.
_DOTTED_I = "i\u0307"  # What İ folds to.
# Arguments and form data are stored as JSON, where these characters are escaped.
_PLAIN_OR_ESCAPED = {"\\": r"\\\\?", '"': r'\\?"', " ": r"(?:[ \t\n\v\f\r\u0085\u2028\u2029]|\\[fnrt])+"}
_SPACE = r"[ \t-\r\u001c-\u001f\u0085\u1680\u2028\u2029]"  # What `str.split` splits at, once decomposed.
_LETTERS_AND_MARKS = range(0x80, 0x20000)


@cache
def _folded_from() -> dict[str, str]:
    letters: defaultdict[str, str] = defaultdict(str)
    for letter in map(chr, _LETTERS_AND_MARKS):
        if letter.casefold() != letter and unicodedata.is_normalized("NFKD", letter):
            letters[letter.casefold()] += letter
    return dict(letters)


@cache
def _too_many_marks() -> str:
    """Decomposing sorts each run of combining marks in quadratic time, so only the first 30 are kept."""
    ranges: list[list[int]] = []
    for code in _LETTERS_AND_MARKS:
        if unicodedata.combining(unicodedata.normalize("NFKD", chr(code))[0]):
            if ranges and ranges[-1][1] == code - 1:
                ranges[-1][1] = code
            else:
                ranges.append([code, code])
    mark = "".join(f"{chr(first)}-{chr(last)}" for first, last in ranges)
    return f"([{mark}]{{30}})[{mark}]+"


def fold(text: str) -> str:
    """The form in which text is compared."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", re.sub(_too_many_marks(), r"\1", text))
    return decomposed.casefold().replace(_DOTTED_I, "i")


def fold_name(name: str) -> str:
    """The form in which tools are compared."""
    return " ".join(fold(name).split())


def name_pattern(name: str) -> str:
    """Matches the `folded` form of each name whose `fold_name` is this."""
    return f"^{_SPACE}*{''.join(_SPACE + '+' if c == ' ' else _letter(c) for c in name)}{_SPACE}*$"


@dataclass(frozen=True, slots=True)
class Word:
    """A word or a quoted phrase, folded."""

    text: str

    @property
    def may_be_id(self) -> bool:
        return bool(_ID_START.fullmatch(self.text))

    @property
    def pattern(self) -> str:
        return "".join(_PLAIN_OR_ESCAPED.get(character) or _letter(character) for character in self.text)


def _letter(character: str) -> str:
    if character.isascii():
        return character if character.isalnum() else rf"\u{ord(character):04x}"
    return f"[{character}{_folded_from().get(character, '')}]"


def parse(search: str | None) -> list[Word]:
    if not (search and search.strip()):
        return []
    # A quote that is not closed yet is left out.
    texts = (
        " ".join(phrase.split()) or word.strip(_QUOTES) or word
        for phrase, word in _PHRASE_OR_WORD.findall(fold(validation.line(search, "search")))
    )
    return [Word(text) for text in dict.fromkeys(texts) if text]


def parameters(words: list[Word]) -> dict[str, object]:
    """For `folded`, `matches` and `text_matches`."""
    return {
        "patterns": [word.pattern for word in words],
        "id_starts": [word.text if word.may_be_id else None for word in words],
        "too_many_marks": _too_many_marks(),
        "first_group": r"\1",
    }


_actor, _answer = tables.actors.c, tables.answers.c


def _is_uuid(session: ColumnElement[Any]) -> ColumnElement[bool]:
    return session.regexp_match(_UUID)


def _searched_part(arguments: ColumnElement[Any]) -> ColumnElement[str]:
    ends = func.left(arguments, _START_CHARACTERS), func.right(arguments, _END_CHARACTERS)
    is_long = func.octet_length(arguments) > _START_CHARACTERS + _END_CHARACTERS
    return case((is_long, func.concat_ws(_BETWEEN_FIELDS, *ends)), else_=arguments)


def texts_of(item: FromClause, hold: FromClause) -> list[ColumnElement[Any]]:
    """What is searched. Any may be null."""
    answered = func.concat_ws(
        _BETWEEN_FIELDS, _answer.option, _searched_part(_answer.edited_arguments), _answer.data
    )
    answer = nested(tables.answers, answered).where(
        _answer.workspace_id == item.c.workspace_id, _answer.item_id == item.c.id
    )
    return [
        *item.c["title", "body", "tool"],
        _searched_part(item.c.arguments),
        nested(tables.actors, _actor.name).where(_actor.id == item.c.agent_id).scalar_subquery(),
        case((_is_uuid(hold.c.session), null()), else_=hold.c.session),
        hold.c.release_text,
        case((hold.c.released_at.is_not(None), answer.scalar_subquery())),
    ]


def text_of(item: FromClause, hold: FromClause) -> ColumnElement[str]:
    return func.concat_ws(_BETWEEN_FIELDS, *texts_of(item, hold))


def ids_of(item: FromClause, hold: FromClause) -> list[ColumnElement[Any]]:
    """What is found only by its start."""
    return [cast(item.c.id, Text), case((_is_uuid(hold.c.session), hold.c.session))]


def folded(text: ColumnElement[str]) -> ColumnElement[str]:
    """What patterns are matched against."""
    bounded = func.regexp_replace(text, param("too_many_marks", Text), param("first_group", Text), "g")
    decomposed = func.normalize(bounded, literal_column("NFKD"))
    plain = case(
        (func.octet_length(text) == func.length(text), text),
        else_=func.replace(func.replace(decomposed, "ß", "ss"), "ẞ", "ss"),
    )
    return func.replace(func.lower(plain.collate("C")), _DOTTED_I, "i")


_PATTERNS = array_param("patterns", Text)
NO_WORDS = func.cardinality(_PATTERNS) == 0


def text_matches(text: ColumnElement[str]) -> ColumnElement[bool]:
    """A short text has all the words."""
    return folded(text).bool_op("~")(all_(_PATTERNS))


def matches(item: FromClause, hold: FromClause) -> ColumnElement[bool]:
    """The item has all the words. Each fence keeps the text from being worked out more than once."""
    raw = per_row(select(text_of(item, hold).label("text")).correlate(item, hold)).lateral("raw")
    whole = per_row(nested(raw, folded(raw.c.text).label("text"))).lateral("folded")
    words = (
        func.unnest(_PATTERNS, array_param("id_starts", Text))
        .table_valued("pattern", "id_start")
        .render_derived("word")
    )
    found = or_(
        whole.c.text.regexp_match(words.c.pattern),
        *(func.starts_with(an_id, words.c.id_start) for an_id in ids_of(item, hold)),
    )
    missing = nested(words, 1).where(found.is_not(True)).exists()
    return nested(whole, ~missing).scalar_subquery()
