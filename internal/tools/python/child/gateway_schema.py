"""Turns a function's hints and docstring into a JSON Schema, and JSON back into its types."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import enum
import inspect
import math
import re
import types
import typing
from typing import Any, Callable, Dict, NamedTuple

Schema = Dict[str, Any]

PLAIN: dict[Any, str] = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
FROM_TEXT = {"Path": None, "Decimal": None, "UUID": "uuid", "date": "date", "time": "time", "datetime": "date-time"}
UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Params|Returns|Yields|Raises):\s*$|(?:Parameters|Returns)\n-{3,}|:(?:param|return))",
    re.MULTILINE,
)


class Shape(NamedTuple):
    """How a type looks in JSON, and how to make one from a value that has that look."""

    schema: Schema
    build: Callable[[Any], Any] = lambda value: value


def shape_of(hint: Any, within: tuple[Any, ...]) -> Shape:
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Annotated:
        inner = shape_of(args[0], within)
        notes = [note for note in args[1:] if isinstance(note, str)]
        return Shape({**inner.schema, "description": notes[0]}, inner.build) if notes else inner
    if origin is typing.Literal:
        return choice({getattr(arg, "value", arg): arg for arg in args})
    if origin in UNIONS:
        return union([shape_of(arg, within) for arg in args])
    if not isinstance(origin, type):
        return Shape({})
    if origin in PLAIN:
        return Shape({"type": PLAIN[origin]}, lambda value: origin(value) if origin in (int, float) else value)
    if issubclass(origin, enum.Enum):
        return choice({member.value: member for member in origin})
    if origin.__name__ in FROM_TEXT and origin.__module__.partition(".")[0] in ("pathlib", "decimal", "uuid", "datetime"):
        return from_text(origin)
    if origin is bytes:
        return Shape({"type": "string"}, str.encode)
    if origin in within:
        return Shape({"type": "object"}, lambda value: record(origin, ()).build(value))
    if dataclasses.is_dataclass(origin) or any(hasattr(origin, mark) for mark in ("__total__", "_fields", "model_fields")):
        return record(origin, within)
    return collection(origin, args, within)


def choice(members: dict[Any, Any]) -> Shape:
    kinds = {PLAIN.get(type(value)) for value in members}
    schema: Schema = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}
    return Shape({**schema, "enum": list(members)}, members.__getitem__)


def from_text(kind: Any) -> Shape:
    form = FROM_TEXT[kind.__name__]
    schema = {"type": "string", **({"format": form} if form else {})}
    if hasattr(kind, "fromisoformat"):  # which takes a Z only from Python 3.11
        return Shape(schema, lambda text: kind.fromisoformat(re.sub("[Zz]$", "+00:00", text)))
    return Shape(schema, kind)


def union(shapes: list[Shape]) -> Shape:
    kinds = {shape.schema.get("type") for shape in shapes}

    def build(value: Any) -> Any:
        kind = PLAIN.get(type(value)) or ("array" if isinstance(value, list) else "object")
        if kind not in kinds and None not in kinds:  # to a schema, 2 is a number and 2.0 an integer
            kind = {"integer": "number", "number": "integer"}.get(kind, kind)
        failure = None
        for shape in shapes:
            if shape.schema.get("type", kind) == kind:
                try:
                    return shape.build(value)
                except (KeyError, TypeError, ValueError) as error:
                    failure = error
        if failure:
            raise failure
        return value

    return Shape({"anyOf": [shape.schema for shape in shapes]}, build)


def collection(origin: type, args: tuple[Any, ...], within: tuple[Any, ...]) -> Shape:
    inner = [shape_of(arg, within) for arg in args if arg is not ...]
    if issubclass(origin, abc.Mapping):
        member = inner[1] if len(inner) == 2 else Shape({})
        key: Callable[[str], Any] = int if args[:1] == (int,) else str
        return Shape(
            {"type": "object", **({"additionalProperties": member.schema} if member.schema else {})},
            lambda value: {key(k): member.build(v) for k, v in value.items()},
        )
    if origin is tuple and args and args[-1] is not ...:
        items = inner[0] if len(set(map(repr, args))) == 1 else union(inner)
        return Shape(
            {"type": "array", "items": items.schema, "minItems": len(args), "maxItems": len(args)},
            lambda value: tuple(shape.build(item) for shape, item in zip(inner, value)),
        )
    if issubclass(origin, abc.Iterable):
        item = inner[0] if inner else Shape({})
        make: Any = origin if origin in (tuple, set, frozenset) else list
        return Shape({"type": "array", "items": item.schema}, lambda value: make(map(item.build, value)))
    return Shape({})


def record(kind: Any, within: tuple[Any, ...]) -> Shape:
    if not hasattr(kind, "__total__"):
        return callable_shape(kind, (*within, kind))
    # A TypedDict has no signature.
    fields = {name: shape_of(hint, (*within, kind)) for name, hint in typing.get_type_hints(kind).items()}
    return Shape(
        object_schema(fields, [name for name in fields if name in kind.__required_keys__], False),
        lambda value: {name: fields[name].build(member) for name, member in value.items()},
    )


def object_schema(fields: dict[str, Shape], required: list[str], extras: bool) -> Schema:
    properties = {name: shape.schema for name, shape in fields.items()}
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": extras}


def callable_shape(function: Any, within: tuple[Any, ...] = ()) -> Shape:
    """The shape of a function's arguments. Building it calls the function."""
    everything = inspect.signature(function).parameters.values()
    named = [p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    fields = {}
    for p in named:
        shape = shape_of(resolve(p.annotation, function), within)
        if p.default is None and shape.schema and "anyOf" not in shape.schema:
            shape = union([shape, shape_of(type(None), within)])
        schema = dict(shape.schema)
        if note := parameter_note(function, p.name):
            schema.setdefault("description", note)
        if type(p.default) in (bool, int) or type(p.default) is float and math.isfinite(p.default):
            schema["default"] = p.default  # not text, which may be a key read from the environment
        fields[p.name] = Shape(schema, shape.build)

    def call(given: dict[str, Any]) -> Any:
        values = {name: fields[name].build(value) if name in fields else value for name, value in given.items()}
        leading = [values.pop(p.name, p.default) for p in named if p.kind is p.POSITIONAL_ONLY]
        return function(*leading, **values)

    required = [p.name for p in named if p.default is p.empty]
    return Shape(object_schema(fields, required, any(p.kind is p.VAR_KEYWORD for p in everything)), call)


def resolve(annotation: Any, owner: Any) -> Any:
    """Evaluate one hint, so that a name imported only for type checkers costs no other."""
    holder: Any = types.SimpleNamespace(__annotations__={"hint": annotation})
    module = inspect.getmodule(inspect.unwrap(owner))
    try:
        return typing.get_type_hints(holder, vars(module) if module else {}, include_extras=True)["hint"]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return Any


def summary(function: Any) -> str:
    """The docstring, up to its sections on parameters and results."""
    return SECTION.split(inspect.getdoc(function) or "", maxsplit=1)[0].strip()


def parameter_note(function: Any, name: str) -> str:
    """What the docstring says of a parameter, in the Sphinx, NumPy or Google style."""
    doc = inspect.getdoc(function) or ""
    sections = SECTION.search(doc)
    if not sections:
        return ""
    heading = rf":param (?:[^:\n]* )?{name}:|{name}(?: :.*)?$|{name} *(?:\(.*?\))?:"
    found = re.search(rf"^( *)(?:{heading})(.*(?:\n\1 +.*)*)", doc[sections.start() :], re.MULTILINE)
    return " ".join(found[2].split()) if found else ""
