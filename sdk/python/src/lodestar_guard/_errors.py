"""Why a call gave no result."""

from collections.abc import Mapping
from typing import Any


class LodestarError(Exception):
    """The base of this package's errors."""


class GateError(LodestarError):
    """The gate is missing, has ended, or could not take a request. Nothing runs without it."""


class NotJson(LodestarError, TypeError):
    """A value has no JSON form, so the gate cannot read it."""


class ToolError(LodestarError):
    """Stands in for a tool's own error whose text had a secret that could not be masked in place."""


class Refused(LodestarError):
    """The call was stopped, or its result was kept back. The text is fit to give to the model."""

    def __init__(self, reply: Mapping[str, Any], tool: str, arguments: Mapping[str, Any]) -> None:
        super().__init__(reply, tool, arguments)
        self.tool = tool
        self.arguments = arguments
        """The agent's own text: escape it for display."""
        self.kind: str = reply["kind"]
        self.reason: str = reply["reason"]
        self.action_id: str | None = reply.get("action_id")
        self._message: str = reply["message"]

    def __str__(self) -> str:
        return self._message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._message!r})"


class Held(Refused):
    """The call needs a person's signature, and has not run. A grant serves the same call, made again."""

    def __init__(self, reply: Mapping[str, Any], tool: str, arguments: Mapping[str, Any]) -> None:
        super().__init__(reply, tool, arguments)
        self.request_id: str = reply["request_id"]
        """What `lodestar approve grant` takes."""
