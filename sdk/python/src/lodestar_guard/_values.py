"""From Python's values to JSON, and from what the gate changed back to Python's values."""

import json
import math
from collections.abc import Mapping, Set
from copy import copy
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
_SCALARS = {str, int, float, bool, type(None)}
_TOO_DEEP = "a value contains itself, or is nested too deeply"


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


def plain(value: Any, lenient: bool) -> Any:
    """The JSON form of a value."""
    parts = _parts(value, lenient)
    if isinstance(parts, dict):
        fields = {_key(key): plain(item, lenient) for key, item in parts.items()}
        if len(fields) < len(parts):
            raise NotJson("two keys of a dict are the same as text; use strings for keys")
        return fields
    return [plain(item, lenient) for item in parts] if isinstance(parts, list) else parts


def is_json(value: Any) -> bool:
    """Whether a value is its own JSON form, so that no way of writing it can show more."""
    if type(value) is dict:
        return all(type(key) is str and is_json(item) for key, item in value.items())
    return all(map(is_json, value)) if type(value) is list else type(value) in _SCALARS


def snapshot(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that later changes to `arguments` do not reach. Strings and bytes are shared."""
    try:
        return {name: _copied(value) for name, value in arguments.items()}
    except RecursionError:
        raise NotJson(_TOO_DEEP) from None


def _copied(value: Any) -> Any:
    if type(value) in _SCALARS or isinstance(value, bytes | Enum):
        return value
    if isinstance(value, bytearray):
        return copy(value)
    parts = _parts(value, lenient=False)
    if isinstance(parts, dict):
        return _with_fields(value, {key: _copied(item) for key, item in parts.items()})
    return _with_items(value, list(map(_copied, parts))) if isinstance(parts, list) else value


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def line(message: Mapping[str, Any], lenient: bool = False) -> bytes:
    """One line of the protocol. If `lenient`, an object of an unknown type is read as its `str`."""
    try:
        try:
            text = _encode(message)
        except (TypeError, ValueError):
            text = _encode(plain(message, lenient))
    except RecursionError:
        raise NotJson(_TOO_DEEP) from None
    return (text + "\n").encode()


def restore(value: Any, changed: Any) -> Any:
    """`value` with the gate's changes to its JSON form. It keeps its type, and parts that are unchanged."""
    parts = _parts(value, lenient=True)
    if isinstance(parts, dict):
        if not isinstance(changed, dict) or changed.keys() != set(map(_key, parts)):
            return changed
        fields = {key: restore(item, changed[_key(key)]) for key, item in parts.items()}
        return (
            value if all(item is parts[key] for key, item in fields.items()) else _with_fields(value, fields)
        )
    if isinstance(parts, list):
        if not isinstance(changed, list) or len(changed) != len(parts):
            return changed
        items = list(map(restore, parts, changed))
        if all(new is old for new, old in zip(items, parts, strict=True)):
            return value
        return _with_items(value, items)
    if parts == changed:
        return value
    if isinstance(value, bytes | bytearray) and isinstance(changed, str):
        return type(value)(changed.encode(_encoding(value), "replace"))
    return changed


def _with_items(value: Any, items: list[Any]) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(items)
    if isinstance(value, list) and type(value) is not list:
        value = copy(value)
        value[:] = items
        return value
    if isinstance(value, Set):
        return frozenset(items) if isinstance(value, frozenset) else set(items)
    return items


def _with_fields(value: Any, fields: dict[Any, Any]) -> Any:
    if isinstance(value, Mapping):
        # The copy of any other mapping may share its store with the original.
        if type(value) is dict or not isinstance(value, dict):
            return fields
        value = copy(value)
        for key, item in fields.items():
            value[key] = item
        return value
    if hasattr(value, "model_copy"):
        model = value.model_copy(update=fields)
        model.model_fields_set.intersection_update(value.model_fields_set)
        return model
    value = copy(value)
    for name, item in fields.items():
        # A frozen dataclass refuses `setattr`.
        object.__setattr__(value, name, item)
    return value
