"""From Python's values to JSON, and from what the gate changed back to Python's values."""

import json
import math
from collections.abc import Mapping, Set
from enum import Enum
from typing import Any

from ._errors import NotJson

# Whatever these modules define is said in full by its `str`.
_TEXT_MODULES = {
    "datetime",
    "decimal",
    "fractions",
    "ipaddress",
    "pathlib",
    "pydantic",
    "pydantic_core",
    "uuid",
}


def _parts(value: Any, lenient: bool) -> Any:
    """One level of a value, as a dict, a list or a JSON scalar."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int | dict | list):
        return value
    if isinstance(value, Enum):
        return _parts(value.value, lenient)
    if isinstance(value, bytes | bytearray):
        return value.decode(_encoding(value))
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple | Set):
        return list(value)
    kind = type(value)
    if hasattr(kind, "__pydantic_fields__") and hasattr(kind, "model_copy"):
        return dict(iter(value))
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: getattr(value, field.name, None) for field in fields(value)}
    if lenient or any(base.__module__.partition(".")[0] in _TEXT_MODULES for base in kind.__mro__):
        return str(value)
    raise NotJson(
        f"Lodestar cannot read a {kind.__qualname__}; use JSON values, a dataclass or a Pydantic model"
    )


def _encoding(data: bytes | bytearray) -> str:
    try:
        data.decode()
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def _key(key: Any) -> str:
    text = _parts(key, lenient=True)
    return text if isinstance(text, str) else json.dumps(text, default=str)


def _plain(value: Any, lenient: bool) -> Any:
    parts = _parts(value, lenient)
    if isinstance(parts, dict):
        plain = {_key(key): _plain(item, lenient) for key, item in parts.items()}
        if len(plain) < len(parts):
            raise NotJson("two keys of a dict are the same as text; use strings for keys")
        return plain
    return [_plain(item, lenient) for item in parts] if isinstance(parts, list) else parts


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def line(message: Mapping[str, Any], lenient: bool = False) -> bytes:
    """One line of the protocol. If `lenient`, an object of an unknown type is read as its `str`."""
    try:
        try:
            text = _encode(message)
        except (TypeError, ValueError):
            text = _encode(_plain(message, lenient))
    except RecursionError:
        raise NotJson("a value contains itself, or is nested too deeply") from None
    return (text + "\n").encode()


def restore(value: Any, changed: Any) -> Any:
    """`value` with the gate's changes to its JSON form. It keeps its type, and parts that are unchanged."""
    parts = _parts(value, lenient=True)
    if isinstance(parts, dict):
        if not isinstance(changed, dict) or changed.keys() != set(map(_key, parts)):
            return changed
        fields = {key: restore(item, changed[_key(key)]) for key, item in parts.items()}
        edits = {key: item for key, item in fields.items() if item is not parts[key]}
        if not edits:
            return value
        return fields if isinstance(value, Mapping) else _edited(value, edits)
    if isinstance(parts, list):
        if not isinstance(changed, list) or len(changed) != len(parts):
            return changed
        items = list(map(restore, parts, changed))
        if all(new is old for new, old in zip(items, parts, strict=True)):
            return value
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(items)
        return type(value)(items) if type(value) in (set, frozenset) else items
    if parts == changed:
        return value
    if isinstance(value, bytes | bytearray) and isinstance(changed, str):
        return type(value)(changed.encode(_encoding(value), "replace"))
    return changed


def _edited(record: Any, edits: dict[str, Any]) -> Any:
    if hasattr(record, "model_copy"):
        return record.model_copy(update=edits)
    from copy import copy

    record = copy(record)
    for name, item in edits.items():
        # A frozen dataclass refuses `setattr`.
        object.__setattr__(record, name, item)
    return record
