"""CrewAI: `govern()`."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from crewai.hooks.contexts import StepContext
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, register, unregister
from crewai.hooks.tool_hooks import ToolCallHookContext
from crewai.tools.tool_failure import ToolFailure

from ._authors import Running, inside_tool
from ._conversation import WAIT_WITHOUT_PAUSE, explained
from ._flow import run
from ._guard import Guard, conversation
from ._session import Call, Permit

__all__ = ["govern"]


class _Open(NamedTuple):
    """A call between its two hooks. They run in one thread or task, and a delegation's calls nest."""

    arguments: dict[str, Any]
    verdict: Permit | str
    was_inside_tool: bool
    running: Running | None
    outer: "_Open | None"


_open: ContextVar[_Open | None] = ContextVar("lodestar_crewai_call", default=None)
_guard: Guard | None = None


def govern(*, guard: Guard | None = None) -> None:
    """Has every CrewAI tool call in this process judged from now on, and blocked where no guard is open.

    Call it after registering hooks of your own, so that none changes a call after it is judged.
    """
    global _guard
    _guard = guard
    hooks: dict[InterceptionPoint, Callable[[Any], Any]] = {
        InterceptionPoint.PRE_STEP: _before_step,
        InterceptionPoint.PRE_TOOL_CALL: _before_call,
        InterceptionPoint.POST_TOOL_CALL: _after_call,
    }
    for point, hook in hooks.items():
        unregister(point, hook)
        register(point, hook)


# CrewAI carries on after a hook that raises anything but `HookAborted`, so each of these catches everything.


def _before_step(step: StepContext) -> None:
    if step.kind != "task":
        return
    try:
        talk = conversation(_guard)
        # CrewAI adds a model's plan and a chat's history to the description, and keeps the caller's own here.
        own = step.task._input_description or step.task.description
        # A crew's own tasks may start while another's tool runs.
        run(talk.prompt(own, not talk.is_in_block() and talk.doubts_author()))
        if added := step.task.description.removeprefix(own):
            run(talk.read("description", added))
        # What earlier tasks gave, which this guard may not have seen them read.
        if step.payload:
            run(talk.read("context", step.payload))
    except Exception as error:
        raise HookAborted(str(error)) from error


def _before_call(call: ToolCallHookContext) -> None:
    verdict: Permit | str
    running = None
    try:
        talk = conversation(_guard)
        verdict = run(talk.admit(Call(call.tool_name, dict(call.tool_input)), WAIT_WITHOUT_PAUSE))
        call.tool_input.update(verdict.arguments)
        running = talk.session.running
        running.start(verdict)
    except Exception as error:
        verdict = explained(error)
    _open.set(_Open(call.tool_input, verdict, inside_tool.get(), running, _open.get()))
    inside_tool.set(True)
    if isinstance(verdict, str):
        raise HookAborted(verdict)


def _after_call(call: ToolCallHookContext) -> str | None:
    opened = _open.get()
    # An earlier hook may have blocked the call before it reached ours.
    if opened is None or opened.arguments is not call.tool_input:
        return None
    _open.set(opened.outer)
    inside_tool.set(opened.was_inside_tool)
    if opened.running:
        opened.running.end(opened.verdict)
    if isinstance(opened.verdict, str):
        return opened.verdict
    try:
        shown = str(run(opened.verdict.finish(call.tool_result, _has_failed(call), lenient=True)))
    except Exception as error:
        shown = explained(error)
    # CrewAI keeps a copy from before the hooks, which can become the task's answer.
    for kept in getattr(call.agent, "tools_results", ()):
        if kept.get("result") == call.tool_result:
            kept["result"] = shown
    return shown


def _has_failed(call: ToolCallHookContext) -> bool:
    return isinstance(call.raw_tool_result, ToolFailure) or str(call.tool_result).startswith(
        "Error executing tool: "
    )
