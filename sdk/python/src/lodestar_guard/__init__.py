"""Puts an agent's tools behind Lodestar, which grades, judges and records each call before it runs."""

from ._errors import GateError, Held, LodestarError, NotJson, Refused, ToolError
from ._guard import Guard, current, tool
from ._types import Answer, Claim, Grade, Observed, Recalled

__all__ = [
    "Answer",
    "Claim",
    "GateError",
    "Grade",
    "Guard",
    "Held",
    "LodestarError",
    "NotJson",
    "Observed",
    "Recalled",
    "Refused",
    "ToolError",
    "current",
    "tool",
]
