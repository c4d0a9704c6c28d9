"""Logic that is written once for both sync and async callers.

A flow is a generator. It yields a request for the gate, or a function of the program's to call, and is sent
what came of it. `run` and `arun` carry it out, and throw into it whatever is raised, cancellation too.
"""

from collections.abc import Awaitable, Callable, Generator
from types import CoroutineType
from typing import Any, TypeVar, cast

from ._gate import Gate

T = TypeVar("T")

Flow = Generator[tuple[Gate, int, bytes] | Callable[[], Any], Any, T]


def run(flow: Flow[T]) -> T:
    """Carries out a flow in this thread."""
    advance: Callable[[Any], Any] = flow.send
    outcome: Any = None
    while True:
        try:
            step = advance(outcome)
        except StopIteration as end:
            return cast(T, end.value)
        try:
            outcome = step[0].ask(step[1], step[2]) if type(step) is tuple else step()
            if isinstance(outcome, CoroutineType):
                outcome.close()
                raise TypeError(f"{outcome.__qualname__} is async, so the call must be too; use `acall`")
            advance = flow.send
        except BaseException as error:
            advance, outcome = flow.throw, error


async def arun(flow: Flow[T]) -> T:
    """Carries out a flow in this task."""
    advance: Callable[[Any], Any] = flow.send
    outcome: Any = None
    while True:
        try:
            step = advance(outcome)
        except StopIteration as end:
            return cast(T, end.value)
        try:
            outcome = step[0].aask(step[1], step[2]) if type(step) is tuple else step()
            if isinstance(outcome, Awaitable):
                outcome = await outcome
            advance = flow.send
        except BaseException as error:
            advance, outcome = flow.throw, error
