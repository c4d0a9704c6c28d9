"""LangChain: `create_agent(model, tools, middleware=[Lodestar()])`."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest

from ._flow import Flow, arun, run
from ._guard import Guard, conversation
from ._langgraph_step import Step
from .langgraph import Result, governed, history

__all__ = ["Lodestar"]


class Lodestar(AgentMiddleware[Any, Any, Any]):
    """Judges each tool call. List it last, so that no other middleware changes a call after it is judged.

    With a checkpointer, a held call interrupts the agent. `unseen` names the provider's own tools that may
    run unjudged.
    """

    def __init__(self, *, guard: Guard | None = None, unseen: Collection[str] = ()) -> None:
        self._guard, self._unseen = guard, set(unseen)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        run(self._report(request))
        return handler(request)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        await arun(self._report(request))
        return await handler(request)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        return run(self._call(request, handler))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        return await arun(self._call(request, handler))

    def _call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Flow[Result]:
        # An agent gives each call a task of its own.
        step = Step(request.runtime.config)
        result = yield from governed(self._guard, request, handler, "messages", step)
        step.pause_if_held()
        return result

    def _report(self, request: ModelRequest[Any]) -> Flow[None]:
        talk = conversation(self._guard)
        hosted = [tool for tool in request.tools if isinstance(tool, dict)]
        names = [str(tool.get("name") or tool.get("type") or next(iter(tool), "")) for tool in hosted]
        yield from talk.allow_unseen(names, self._unseen)
        yield from talk.catch_up(history(request.state))
