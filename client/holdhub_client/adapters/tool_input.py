"""The input of a LangChain tool: validated before a person sees it, and the same when the tool runs."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, Tool
from pydantic import BaseModel, create_model, model_validator, v1

from holdhub_client.adapters.edits import INVALID, faults, with_changes
from holdhub_client.gates import parameter_names

Values = dict[str, Any]

# LangChain generates fields for *args and **kwargs, and passes them only if the model does.
_VARIADIC = {"args", "kwargs"}
_ONE_VALUE = "__arg1"


class BadCall(Exception):
    """A mistake that the model can correct without a person's help."""


def tool_input(tool: BaseTool) -> "ToolInput":
    schema = tool.args_schema
    if schema is None:
        return _OneValue(tool) if isinstance(tool, Tool) else _Signature(tool)
    if isinstance(schema, dict):
        return ToolInput(tool)
    return _Model(tool) if issubclass(schema, BaseModel) else _ModelV1(tool)


@dataclass
class ToolInput:
    """For a tool with a plain JSON Schema, whose arguments LangChain passes on unchecked."""

    tool: BaseTool
    typed: ClassVar[bool] = False  # Whether Pydantic makes the arguments and the schema.

    def json_schema(self) -> Mapping[str, Any]:
        schema: Any = self.tool.tool_call_schema
        return schema if isinstance(schema, dict) else {"properties": self.tool.args}

    def edit_schema(self) -> Mapping[str, Any] | None:
        return self.json_schema()

    def names(self) -> Collection[str] | None:
        """Those of its arguments, or None if it takes any."""
        return parameter_names(self.json_schema())

    def arguments(self, given: Mapping[str, Any]) -> Values:
        """What the person is shown and the tool is given."""
        try:
            return self._validated(given)
        except INVALID as invalid:
            raise BadCall(f"Correct its arguments, and call it again. {faults(invalid)}") from invalid
        except RecursionError:
            raise BadCall("Its arguments are nested too deeply. Flatten them.") from None

    def changed(self, given: Mapping[str, Any], changes: Values) -> tuple[Values, Values]:
        """The input with an approver's changes, and the arguments that it makes."""
        given = {**given, **changes}
        return given, self._validated(given)

    def pinned(self, arguments: Mapping[str, Any]) -> BaseTool:
        """The tool validates its input again, and a factory or validator could give other values then."""
        return self.tool

    def _validated(self, given: Mapping[str, Any]) -> Values:
        if (names := self.names()) is not None:
            _refuse_unknown(given.keys() - names)
        _require(self.json_schema().get("required") or (), given)
        return dict(given)


class _OneValue(ToolInput):
    """For `Tool(name, func)`, which takes one value under any name.

    It is shown under the name that models are told, or a model could get past `hide` and the policy's rules.
    """

    def json_schema(self) -> Mapping[str, Any]:
        return {"properties": {_ONE_VALUE: {"type": "string"}}}

    def changed(self, given: Mapping[str, Any], changes: Values) -> tuple[Values, Values]:
        return super().changed(self._validated(given), changes)

    def _validated(self, given: Mapping[str, Any]) -> Values:
        if len(given) != 1:
            raise BadCall("It takes exactly one argument. Give one, and call it again.")
        [value] = given.values()
        return {_ONE_VALUE: value}


class _Signature(ToolInput):
    """For a subclass with no `args_schema`. The arguments go to its `_run` unchecked."""

    def names(self) -> Collection[str] | None:
        return None if "kwargs" in self._fields() else list(self._fields())

    def _fields(self) -> Values:
        schema: Any = self.tool.tool_call_schema
        config = (RunnableConfig, RunnableConfig | None)  # LangChain passes it, but lists it as an argument.
        return {name: field for name, field in schema.model_fields.items() if field.annotation not in config}

    def _validated(self, given: Mapping[str, Any]) -> Values:
        fields = {name: field for name, field in self._fields().items() if name not in _VARIADIC}
        _require([name for name, field in fields.items() if field.is_required()], given)
        return {name: field.default for name, field in fields.items()} | super()._validated(given)


class _Model(ToolInput):
    typed = True

    def json_schema(self) -> Mapping[str, Any]:
        schema: Any = self.tool.tool_call_schema
        return dict(schema.model_json_schema(by_alias=False))

    def names(self) -> Collection[str] | None:
        model: Any = self.tool.args_schema
        return (
            None
            if model.model_config.get("extra") == "allow"
            else model.model_fields.keys() - self._injected()
        )

    def changed(self, given: Mapping[str, Any], changes: Values) -> tuple[Values, Values]:
        model = self.tool.args_schema
        # An edit names the fields of a nested model, and the tool's own validation wants their aliases.
        valid = self._validated(with_changes(model, given, changes), by_name=True)
        return with_changes(model, given, {name: valid[name] for name in changes}), valid

    def pinned(self, arguments: Mapping[str, Any]) -> BaseTool:
        def pin(valid: BaseModel) -> BaseModel:
            return valid.model_copy(update=arguments)

        model: Any = self.tool.args_schema
        last: Values = {"_pin": model_validator(mode="after")(pin)}
        fixed = create_model(model.__name__, __base__=model, __validators__=last)
        return self.tool.model_copy(update={"args_schema": fixed})

    def _injected(self) -> set[str]:
        """These come from the framework, later. The model may not pass them."""
        model: Any = self.tool.args_schema
        return set(model.model_fields) - set(getattr(self.tool.tool_call_schema, "model_fields", ()))

    def _validated(self, given: Mapping[str, Any], by_name: bool | None = None) -> Values:
        model: Any = self.tool.args_schema
        injected = self._injected()
        _refuse_unknown(injected & given.keys())
        absent: Values = dict.fromkeys(injected, (Any, None))
        extra = "allow" if model.model_config.get("extra") == "allow" else "forbid"
        strict = create_model(model.__name__, __base__=model, __cls_kwargs__={"extra": extra}, **absent)
        valid = strict.model_validate(deepcopy(dict(given)), by_name=by_name)
        unused = injected | (_VARIADIC - valid.model_fields_set)
        return {name: value for name, value in valid if name not in unused}


class _ModelV1(ToolInput):
    def names(self) -> Collection[str] | None:
        return list(self.tool.args)

    def edit_schema(self) -> Mapping[str, Any] | None:
        """Pydantic 1 describes decimals and optional fields wrongly, so each value keeps its type instead."""
        return None

    def pinned(self, arguments: Mapping[str, Any]) -> BaseTool:
        model: Any = self.tool.args_schema
        last: Values = {"_pin": v1.root_validator(allow_reuse=True)(lambda _, valid: {**valid, **arguments})}
        fixed = v1.create_model(model.__name__, __base__=model, __validators__=last)
        return self.tool.model_copy(update={"args_schema": fixed})

    def _validated(self, given: Mapping[str, Any]) -> Values:
        model: Any = self.tool.args_schema
        injected = model.__fields__.keys() - self.tool.args.keys()
        _refuse_unknown(injected & given.keys())
        absent: Values = dict.fromkeys(injected, (Any, None))
        valid = v1.create_model(model.__name__, __base__=model, **absent).parse_obj(deepcopy(dict(given)))
        return {name: value for name, value in valid if name not in injected}


def _require(names: Collection[str], given: Mapping[str, Any]) -> None:
    if missing := [name for name in names if name not in given]:
        raise BadCall(f"Give these arguments, and call it again: {', '.join(missing)}.")


def _refuse_unknown(names: Collection[str]) -> None:
    if names:
        raise BadCall(f"It has no such arguments: {', '.join(sorted(names))}.")
