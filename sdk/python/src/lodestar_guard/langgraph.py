"""LangGraph: `tool_node(tools)` in place of `ToolNode(tools)`."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command

from ._conversation import Read
from ._errors import Held, Refused
from ._flow import Flow, arun, run
from ._guard import Guard, conversation
from ._langgraph_step import Step
from ._session import Call

__all__ = ["tool_node"]

Result = ToolMessage | Command[Any]

# In a result's metadata, this says that the run ends with it, so that the user speaks next.
_DIRECT = "lodestar_return_direct"

_step: ContextVar[Step] = ContextVar("lodestar_langgraph_step")


class _Node(ToolNode):
    """Pauses only once the calls beside a held one have finished."""

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        token = _step.set(step := Step(config))
        try:
            output = super()._func(input, config, runtime)
        finally:
            _step.reset(token)
        step.pause_if_held()
        return output

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        token = _step.set(step := Step(config))
        try:
            output = await super()._afunc(input, config, runtime)
        finally:
            _step.reset(token)
        step.pause_if_held()
        return output


def tool_node(
    tools: Sequence[BaseTool | Callable[..., Any]], *, guard: Guard | None = None, **options: Any
) -> ToolNode:
    """A `ToolNode` whose calls are judged. With a checkpointer, a held call interrupts the graph."""
    key = options.get("messages_key", "messages")

    def wrap(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        return run(governed(guard, request, handler, key, _step.get()))

    async def awrap(
        request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await arun(governed(guard, request, handler, key, _step.get()))

    return _Node(tools, wrap_tool_call=wrap, awrap_tool_call=awrap, **options)


def history(state: Any, key: str = "messages") -> Iterator[str | Read]:
    if not isinstance(state, list):
        state = state.get(key, []) if isinstance(state, Mapping) else getattr(state, key, [])
    follows_tool = False
    for message in state:
        if isinstance(message, dict) and "role" in message:
            [message] = convert_to_messages([message])
        if isinstance(message, ToolMessage):
            follows_tool |= _DIRECT not in message.response_metadata
            yield Read(message.tool_call_id, message.content)
        elif isinstance(message, AIMessage):
            follows_tool = False
        elif isinstance(message, HumanMessage):
            # A tool can add a message in the user's name, and so does the middleware that summarises.
            is_users = not follows_tool and "lc_source" not in message.additional_kwargs
            yield str(message.text) if is_users else Read(message.id or str(message.text), message.content)


def governed(
    guard: Guard | None,
    request: ToolCallRequest,
    handler: Callable[[ToolCallRequest], Any],
    key: str,
    step: Step,
) -> Flow[Result]:
    talk, call = conversation(guard), request.tool_call
    name, id = call["name"], call["id"] or ""
    if id in step.results:
        return cast(Result, step.results[id])
    yield from talk.catch_up(history(request.state, key))
    try:
        permit = yield from talk.admit(Call(name, call["args"], id=id or None))
        result = yield from permit.run(
            lambda args: handler(request.override(tool_call={**call, "args": dict(args)}))
        )
        if isinstance(result, ToolMessage):
            content = yield from permit.finish(result.content, result.status == "error", lenient=True)
            result = result if content is result.content else result.model_copy(update={"content": content})
        else:
            shown = _shown(result)
            masked = yield from permit.finish(shown, lenient=True)
            result = result if masked is shown else _masked(result, masked)
    except Refused as refusal:
        result = ToolMessage(str(refusal), name=name, tool_call_id=id, status="error")
        if step.can_pause and isinstance(refusal, Held):
            step.holds.append(refusal)
            return result
    if isinstance(result, ToolMessage) and request.tool and request.tool.return_direct:
        result.response_metadata[_DIRECT] = True
    if id:
        step.results[id] = result
    return cast(Result, result)


def _shown(result: Any) -> Any:
    """What a `Command`, or a list of them and of messages, puts in the graph's state."""
    if isinstance(result, list):
        return [_shown(part) for part in result]
    return result.content if isinstance(result, BaseMessage) else result.update


def _masked(result: Any, masked: Any) -> Any:
    if isinstance(result, list):
        return list(map(_masked, result, masked))
    if isinstance(result, BaseMessage):
        return result.model_copy(update={"content": masked})
    return replace(result, update=masked)
