"""Conditions and sums, which are CEL. Only a worker process runs them: see `workers`."""

import posixpath
import re
from decimal import Decimal
from functools import cached_property, lru_cache

from cel_expr_python import cel
from cel_expr_python.ext import ext_strings

from holdhub.db.policy.calls import Call
from holdhub.db.policy.cel_values import JsonValue

_Type = cel.Type
_VARIABLES = {
    "args": _Type.DYN,
    "tool": _Type.STRING,
    "agent": _Type.STRING,
    "session": _Type.STRING,
    "metadata": _Type.DYN,
}
BOOLEAN, NUMBER = (_Type.BOOL,), (_Type.INT, _Type.UINT, _Type.DOUBLE)

_FIRST_ERROR = re.compile(r"<input>:\d+:\d+: (.*)")
_STATUS = re.compile(r"^[A-Z_]+: | \[[A-Z_]+\]$| \(in container ''\)")
_FIXED_PATTERN = re.compile(r"""\.matches\(\s*([rR]?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'))\s*\)""")
_KEY = r"""\.(\w+)\b(?!\s*\()|\[["']([^"']*)["']\]"""
_PATH = re.compile(rf"\b(args|metadata)(?:{_KEY})+")
_MOST_NAMED = 5


def _within(path: str, folder: str) -> bool:
    if not (path.startswith("/") and folder.startswith("/")):
        raise ValueError("within takes absolute paths")
    path, folder = (posixpath.normpath("/" + each.lstrip("/")) for each in (path, folder))
    return posixpath.commonpath([path, folder]) == folder


_ENVIRONMENT = cel.NewEnv(
    variables=_VARIABLES,
    extensions=[ext_strings.ExtStrings()],
    functions=[
        cel.FunctionDecl("within", [cel.Overload("within", _Type.BOOL, [_Type.STRING] * 2, impl=_within)])
    ],
)
_compiled = lru_cache(5000)(_ENVIRONMENT.compile)


def check(source: str, wanted: tuple[cel.Type, ...]) -> str:
    """Raises `ValueError`, with a sentence for the policy's author."""
    try:
        gives = _compiled(source).return_type()
    except RuntimeError as error:
        first = _FIRST_ERROR.search(str(error))
        problem = _STATUS.sub("", first[1] if first else str(error))
        known = f" The variables are {', '.join(_VARIABLES)}." if "undeclared" in problem else ""
        raise ValueError(f"is not valid CEL: {problem}.{known}") from None
    if gives != _Type.DYN and gives not in wanted:
        raise ValueError(f"must give {'true or false' if wanted is BOOLEAN else 'a number'}.")
    # CEL would notice a bad pattern only when it runs, and an `ask` would then deny every call.
    for literal in _FIXED_PATTERN.findall(source):
        tried = _ENVIRONMENT.compile(f"''.matches({literal})").eval()
        if tried.type() == _Type.ERROR:
            raise ValueError(f"has an {_STATUS.sub('', str(tried.value()))}.")
    return source


class Doubt(Exception):
    """An expression has no value for a call. The message says which of the call's values it read."""


class Facts:
    """A call as expressions see it. Its JSON is parsed only if one of them runs."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.arguments, self._metadata = JsonValue(call.arguments), JsonValue(call.metadata)

    def holds(self, condition: str) -> bool:
        return bool(self._evaluate(condition, BOOLEAN))

    def amount(self, expression: str) -> Decimal:
        amount = Decimal(repr(self._evaluate(expression, NUMBER)))
        if not amount.is_finite() or amount < 0:
            raise Doubt("its amount is negative or not finite")
        return amount

    @cached_property
    def _activations(self) -> list[cel.Activation]:
        """One, unless the call has values that CEL cannot hold."""
        call, json = self._call, {"args": self.arguments, "metadata": self._metadata}
        texts = {"tool": call.tool or "", "agent": call.agent, "session": call.session}
        if all(each.is_exact for each in json.values()):
            return [_ENVIRONMENT.Activation(texts | {name: each.parsed for name, each in json.items()})]
        return [
            _ENVIRONMENT.Activation(texts | {name: each.without_inexact for name, each in json.items()}),
            _ENVIRONMENT.Activation(texts | {name: each.with_placeholders for name, each in json.items()}),
        ]

    def _evaluate(self, source: str, wanted: tuple[cel.Type, ...]) -> object:
        """An expression that gives the same with and without the inexact values has not relied on them."""
        try:
            results = [_compiled(source).eval(activation) for activation in self._activations]
        except RuntimeError as error:
            raise Doubt(self._described(source, str(error))) from None
        for result in results:
            if result.type() not in wanted:
                raise Doubt(self._described(source, str(result.value())))
        if len(results) > 1 and results[0].value() != results[1].value():
            raise Doubt(self._described(source, ""))
        return results[0].value()

    def _described(self, source: str, error: str) -> str:
        """It names no value of the policy's, since the agent reads it."""
        read = {}
        for path in _PATH.finditer(source):
            value = self.arguments if path[1] == "args" else self._metadata
            keys = [word or quoted for word, quoted in re.findall(_KEY, path[0])]
            read[path[0]] = f"{path[0]} is {value.describe(keys)}"
        found = ", ".join(list(read.values())[:_MOST_NAMED]) or "the arguments are not what it expects"
        if "budget" in error:
            return f"{found}, with too many entries to check"
        if "absolute" in error:
            return f"{found}, and it needs an absolute path"
        return f"{found}, and it needs a number" if re.search(r"[<>]=?_\(.*(int64|double)", error) else found
