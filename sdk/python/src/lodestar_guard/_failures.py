"""A tool's error as text for the gate, and the error again once that text is masked."""

from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import ToolError
from ._values import restore

_MORE = "\nWith it: "
_DEEPEST = 6


def text_of(error: Exception) -> str:
    """Its message, and then all else that a traceback or a `repr` would show."""
    return _MORE.join([_message(error), *_details(error)])


def masked_error(error: Exception, masked: str) -> Exception:
    """Frameworks steer by an error's type, so it is kept wherever that can be done."""
    message, _, details = masked.partition(_MORE)
    if message != _message(error) or not all(text in details for text in _unsaid(error)):
        error.args = (message,)
        if "message" in vars(error):
            vars(error)["message"] = message
    if _message(error) != message or _members(error):
        error = ToolError(f"{type(error).__name__}: {message}")
    error.__cause__, error.__context__ = None, None
    vars(error)["__notes__"] = details.split(_MORE) if details else []
    return error


def attributes_of(error: Exception) -> list[Any]:
    """The data in the attributes of an error and of each that is linked to it, such as a process's output."""
    return [_data(vars(each)) for each in _linked(error)]


def mask_attributes(error: Exception, sent: list[Any], masked: list[Any]) -> None:
    """Replaces each attribute that had a secret with its data, masked."""
    for each, before, after in zip(_linked(error), sent, masked, strict=False):
        for name in before.keys() & after.keys():
            if (value := restore(before[name], after[name])) is not before[name]:
                vars(each)[name] = value


def _data(value: Any, depth: int = 0) -> Any:
    """Leaves out any other object, such as a client or a run's context, which is the program's own."""
    if isinstance(value, Mapping) and depth < _DEEPEST:
        return {str(key): _data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return [_data(item, depth + 1) for item in value]
    return value if isinstance(value, str | bytes | int | float) else None


def _message(error: BaseException) -> str:
    return str(error) or type(error).__name__


def _unsaid(error: BaseException) -> list[str]:
    """The arguments that its message leaves out, such as the bytes that could not be decoded."""
    texts = [it.decode("latin-1") if isinstance(it, bytes) else str(it) for it in error.args]
    return [text for text in texts if text not in str(error)]


def _members(error: BaseException) -> list[BaseException]:
    # Before Python 3.11, a group's class comes from a package.
    members = getattr(error, "exceptions", ())
    return [it for it in members if isinstance(it, BaseException)] if isinstance(members, tuple) else []


def _linked(first: BaseException) -> list[BaseException]:
    errors, seen = [first], {id(first)}
    for error in errors:
        for linked in error.__cause__, error.__context__, *_members(error):
            if linked is not None and id(linked) not in seen:
                seen.add(id(linked))
                errors.append(linked)
    return errors


def _details(first: BaseException) -> Iterator[str]:
    for error in _linked(first):
        if error is not first:
            yield f"{type(error).__name__}: {error}"
        yield from _unsaid(error)
        yield from map(str, getattr(error, "__notes__", ()))
