"""A tool's error as text for the gate, and the error again once that text is masked."""

from collections.abc import Iterator

from ._errors import ToolError

_MORE = "\nWith it: "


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


def _details(first: BaseException) -> Iterator[str]:
    errors, seen = [first], {id(first)}
    for error in errors:
        if error is not first:
            yield f"{type(error).__name__}: {error}"
        yield from _unsaid(error)
        yield from map(str, getattr(error, "__notes__", ()))
        for linked in error.__cause__, error.__context__, *_members(error):
            if linked is not None and id(linked) not in seen:
                seen.add(id(linked))
                errors.append(linked)
