"""Type hints as JSON Schemas that every MCP client accepts, and the way from JSON back to those types."""

import dataclasses
import inspect
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, NotRequired, Required, get_args, get_origin, get_type_hints
from uuid import UUID

Schema = dict[str, Any]
ABSENT = inspect.Parameter.empty


@dataclass(frozen=True)
class Shape:
    schema: Schema
    load: Callable[[Any], Any] = lambda value: value
    """Converts JSON that has passed the schema."""


@dataclass(frozen=True)
class Member:
    """A parameter or a field."""

    name: str
    hint: Any
    required: bool
    default: object = ABSENT


JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    types.NoneType: "null",
}
SCALARS: dict[object, Shape] = {
    Any: Shape({}),
    object: Shape({}),
    str: Shape({"type": "string"}),
    bool: Shape({"type": "boolean"}),
    int: Shape({"type": "integer"}, int),
    float: Shape({"type": "number"}, float),
    types.NoneType: Shape({"type": "null"}),
    date: Shape({"type": "string", "format": "date"}, date.fromisoformat),
    datetime: Shape({"type": "string", "format": "date-time"}, datetime.fromisoformat),
    time: Shape({"type": "string"}, time.fromisoformat),
    UUID: Shape({"type": "string", "format": "uuid"}, UUID),
    Decimal: Shape({"type": "string", "pattern": r"^-?\d+(\.\d+)?([eE][+-]?\d+)?$"}, Decimal),
}


class Shaper:
    """Arguments and results differ in what is optional, so each has a shaper of its own."""

    def __init__(self, *, is_input: bool) -> None:
        self._is_input = is_input
        self._records: dict[type, Shape] = {}

    def of(self, hint: Any) -> Shape:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if isinstance(hint, typing.TypeAliasType):
            return self.of(hint.__value__)
        if origin in (Required, NotRequired):
            return self.of(arguments[0])
        if origin is Annotated:
            return _annotated(self.of(arguments[0]), arguments[1:])
        if origin is Literal:
            return _choice({value: value for value in arguments})
        if origin is types.UnionType:
            return _union([self.of(member) for member in arguments])
        if origin in (list, Sequence, set, frozenset) or (origin is tuple and arguments[1:] == (...,)):
            item, collect = self.of(arguments[0] if arguments else Any), list if origin is Sequence else origin
            return Shape({"type": "array", "items": item.schema}, lambda items: collect(map(item.load, items)))
        if origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
            entry = self.of(arguments[1] if arguments else Any)
            schema: Schema = {"type": "object"} | ({"additionalProperties": entry.schema} if entry.schema else {})
            return Shape(schema, lambda entries: {key: entry.load(value) for key, value in entries.items()})
        if isinstance(hint, type) and issubclass(hint, Enum):
            return _choice({member.value: member for member in hint})
        if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)):
            return self._record(hint)
        if origin in SCALARS:
            return SCALARS[origin]
        raise TypeError(f"{hint!r} has no JSON Schema. Use a JSON type, an Enum, a dataclass or a TypedDict")

    def object(self, members: Iterable[Member]) -> Shape:
        """An object that loads as a dict. Members that it does not name are dropped."""
        properties, required, loaders = {}, [], {}
        for member in members:
            shape = self.of(member.hint)
            properties[member.name] = _with_default(shape.schema, member.default) if self._is_input else shape.schema
            loaders[member.name] = shape.load
            if member.required:
                required.append(member.name)

        def load(value: dict[str, Any]) -> dict[str, Any]:
            if missing := [name for name in required if name not in value]:
                raise ValueError(f"`{missing[0]}` is missing")
            return {name: _load_member(name, loaders[name], it) for name, it in value.items() if name in loaders}

        return Shape({"type": "object", "properties": properties} | ({"required": required} if required else {}), load)

    def _record(self, record: type) -> Shape:
        if record not in self._records:
            # Clients reject `$ref`, so where a type holds itself the schema says only that it is an object.
            self._records[record] = Shape({"type": "object"}, lambda value: self._records[record].load(value))
            fields = self.object(self._members(record))
            self._records[record] = Shape(fields.schema, lambda value: record(**fields.load(value)))
        return self._records[record]

    def _members(self, record: Any) -> Iterable[Member]:
        hints = get_type_hints(record, include_extras=True)
        if typing.is_typeddict(record):
            yield from (Member(name, hint, name in record.__required_keys__) for name, hint in hints.items())
            return
        for field in dataclasses.fields(record):
            default = ABSENT if field.default is dataclasses.MISSING else field.default
            if not self._is_input:
                yield Member(field.name, hints[field.name], required=True)
            elif field.init:
                required = default is ABSENT and field.default_factory is dataclasses.MISSING
                yield Member(field.name, hints[field.name], required, default)


INPUT = Shaper(is_input=True)
OUTPUT = Shaper(is_input=False)


def _annotated(shape: Shape, notes: Iterable[object]) -> Shape:
    schema = dict(shape.schema)
    for note in notes:
        if isinstance(note, str):
            schema["description"] = note
        elif isinstance(note, dict):
            schema |= note
        else:
            raise TypeError(f"{note!r} can't annotate a type. Give a description, or a dict of JSON Schema keywords")
    return Shape(schema, shape.load)


def _choice(options: dict[Any, Any]) -> Shape:
    def load(value: Any) -> Any:
        if value not in options:
            raise ValueError(f"{value!r} is not one of {list(options)}")
        return options[value]

    kinds = {JSON_TYPES[type(value)] for value in options}
    return Shape(({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": list(options)}, load)


def _union(members: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        kind = JSON_TYPES[type(value)]
        # JSON has one kind of number, so the other comes second.
        kinds = [kind, None, *{"integer": ["number"], "number": ["integer"]}.get(kind, [])]
        reasons = []
        for member in (member for wanted in kinds for member in members if member.schema.get("type") == wanted):
            try:
                return member.load(value)
            except ValueError as reason:
                reasons.append(str(reason))
        raise ValueError(f"it fits none of its types: {'; '.join(reasons)}")

    return Shape({"anyOf": [member.schema for member in members]}, load)


def _with_default(schema: Schema, default: object) -> Schema:
    """A default of None is spelled as an argument that may be left out, since some clients reject null."""
    if default is not None:
        return schema if default is ABSENT else schema | {"default": default}
    others = [member for member in schema.get("anyOf", []) if member != {"type": "null"}]
    rest = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
    return ({"anyOf": others} if len(others) > 1 else others[0] if others else {}) | rest


def _load_member(name: str, load: Callable[[Any], Any], value: object) -> Any:
    try:
        return load(value)
    except (TypeError, ValueError) as reason:
        raise ValueError(f"`{name}`: {reason}") from reason
