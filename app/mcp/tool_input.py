"""Reading a tool's input as its model meant it. What has no one clear meaning is refused by name."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from holdhub.db.core.errors import InvalidInput
from holdhub.db.core.exact_json import Number
from holdhub.schema.runtime import inputs

# One of the parsers of `exact_json`. It takes the text, and the name to refuse it by.
Parse: TypeAlias = Callable[[str, str], Any]
Model = TypeVar("Model", bound=BaseModel)

_MAX_FIELDS = 100
# A blank here may be a variable that was never set. Ignoring it would let a person approve their own
# request, or make a repeated call count twice, while the caller believes that it cannot.
_SAFEGUARDS = ("requested_by", "idempotency_key", "attempt")


def read(model: type[Model], given: object, parse: Parse) -> Model:
    fields = _value("The input", model, given, parse)
    try:
        return model.model_validate({} if fields is None else fields)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc'])) or 'The input'}: {each['msg']}."
            for each in error.errors()[:10]
        ]
        raise InvalidInput(f"{' '.join(problems)} Correct the input, and call again.") from None


def _value(name: str, annotation: Any, value: object, parse: Parse) -> object:
    """Pydantic itself reads numbers and booleans from text, and refuses a value of the wrong type."""
    if isinstance(annotation, UnionType):
        (annotation,) = (each for each in get_args(annotation) if each is not NoneType)
    expected = get_origin(annotation) or annotation
    if expected is str:
        return _number_as_text(value)
    if isinstance(value, str) and (value := value.strip()) in ("", "null"):
        return None
    if expected is list:
        return _entries(name, get_args(annotation)[0], value, parse)
    is_model = isinstance(expected, type) and issubclass(expected, BaseModel)
    if isinstance(value, str) and (is_model or expected is dict):
        value = parse(value, name)
    return _fields(expected, value, parse) if is_model and isinstance(value, dict) else value


def _number_as_text(value: object) -> object:
    if isinstance(value, Number):
        return value.written
    return str(value) if type(value) is int else value


def _entries(name: str, entry: Any, value: object, parse: Parse) -> object:
    if isinstance(value, str) and value.startswith(("[", "{", '"')):
        value = parse(value, name)
    # One role or one step is a list of one. Options in one text would become a single choice.
    if value is not None and not isinstance(value, list) and name != "options":
        value = [value]
    if not isinstance(value, list):
        return value
    # Pydantic would convert every entry, or make an error for each, and no thread runs meanwhile.
    inputs.check_length(name, len(value))
    return [_value(name, entry, each, parse) for each in value]


def _fields(model: type[BaseModel], given: dict[str, object], parse: Parse) -> dict[str, object]:
    if len(given) > _MAX_FIELDS:
        raise InvalidInput(f"The input has {len(given)} fields. Give only those that the tool lists.")
    declared = _declared(model)
    if blank := [name for name in _SAFEGUARDS if name in declared and _is_blank(given.get(name))]:
        raise InvalidInput(
            f"{' and '.join(blank)} must not be empty text. Give a value, or null if there is none."
        )
    fields = dict(given)
    for name, field in declared.items():
        if name in fields:
            fields[name] = _value(name, field.annotation, fields[name], parse)
            if not field.is_required() and _means_left_out(name, fields[name]):
                del fields[name]
    return fields


def _means_left_out(name: str, value: object) -> bool:
    # A call with the arguments `{}` is approved and redeemed as exactly that.
    return value is None or _is_blank(value) or (value in ([], {}) and name != "arguments")


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not value.strip()


@cache
def _declared(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}
