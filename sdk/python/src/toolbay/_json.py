"""Writes Python's values as JSON."""

import dataclasses
import json
from datetime import date, time
from decimal import Decimal
from enum import Enum
from uuid import UUID


def plain(value: object) -> object:
    """One step towards JSON, for a value that `json` does not know."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case Enum():
            return value.value
        case date() | time():
            return value.isoformat()
        case UUID() | Decimal():
            return str(value)
        case set() | frozenset():
            return list(value)
    raise TypeError(f"a {type(value).__name__} can't be written as JSON. Use a dataclass, a dict or a list")


dump = json.JSONEncoder(default=plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
