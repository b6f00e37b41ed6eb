"""The input of a LangChain tool: validated before a person sees it, and the same when the tool runs."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError, create_model, model_validator

from holdhub_client.adapters.edits import faults


class BadCall(Exception):
    """A mistake that the model can correct without a person's help."""


def arguments_of(tool: BaseTool, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the person is shown and the tool is given."""
    try:
        return validated(tool, given)
    except ValidationError as invalid:
        raise BadCall(f"Correct its arguments, and call it again. {faults(invalid)}") from invalid


def validated(tool: BaseTool, given: Mapping[str, Any]) -> dict[str, Any]:
    schema = tool.args_schema
    if not isinstance(schema, dict):
        schema = tool.get_input_schema()
    if isinstance(schema, dict) or not issubclass(schema, BaseModel):
        return _as_given(tool, given)
    # These come from the framework, later. The model may not pass them.
    injected = schema.model_fields.keys() - getattr(tool.tool_call_schema, "model_fields", {}).keys()
    _refuse_unknown(injected & given.keys())
    absent: dict[str, Any] = dict.fromkeys(injected, (Any, None))
    extra = "allow" if schema.model_config.get("extra") == "allow" else "forbid"
    strict = create_model(schema.__name__, __base__=schema, __cls_kwargs__={"extra": extra}, **absent)
    valid = strict.model_validate(deepcopy(dict(given)))
    # LangChain generates fields for *args and **kwargs, and passes them only if the model does.
    unused = injected | ({"args", "kwargs"} - valid.model_fields_set)
    return {name: value for name, value in valid if name not in unused}


def _as_given(tool: BaseTool, given: Mapping[str, Any]) -> dict[str, Any]:
    """LangChain passes on the arguments of a tool with a plain JSON Schema unchecked."""
    schema = tool.args_schema
    if not isinstance(schema, dict):
        raise TypeError(f"{tool.name} has a Pydantic 1 schema. A gated tool needs Pydantic 2 or JSON Schema.")
    if not schema.get("additionalProperties"):
        _refuse_unknown(given.keys() - schema.get("properties", {}).keys())
    if missing := [name for name in schema.get("required", ()) if name not in given]:
        raise BadCall(f"Give these arguments, and call it again: {', '.join(missing)}.")
    return dict(given)


def _refuse_unknown(names: Collection[str]) -> None:
    if names:
        raise BadCall(f"It has no such arguments: {', '.join(sorted(names))}.")


def json_schema(tool: BaseTool) -> Mapping[str, Any]:
    schema: Any = tool.tool_call_schema
    return schema if isinstance(schema, dict) else dict(schema.model_json_schema())


def pinned(tool: BaseTool, arguments: Mapping[str, Any]) -> BaseTool:
    """The tool validates its input again, and a factory or validator could give other values this time."""
    schema = tool.args_schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return tool

    def pin(valid: BaseModel) -> BaseModel:
        return valid.model_copy(update=arguments)

    last: dict[str, Any] = {"_pin": model_validator(mode="after")(pin)}
    fixed = create_model(schema.__name__, __base__=schema, __validators__=last)
    return tool.model_copy(update={"args_schema": fixed})
