"""Pydantic AI: `Agent(model, capabilities=[Lodestar()])`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolFailed, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    RetryPromptPart,
    TextContent,
    ToolReturnPart,
    UserPromptPart,
    is_multi_modal_content,
    tool_return_ta,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from ._conversation import Read
from ._errors import Held, Refused
from ._flow import Flow, arun
from ._guard import Guard, conversation
from ._session import Call

__all__ = ["Lodestar"]


@dataclass(kw_only=True)
class Lodestar(AbstractCapability[Any]):
    """Judges each tool call, with the arguments that the tool is about to get."""

    guard: Guard | None = None
    unseen: Collection[str] = ()
    """The provider's own tools, by kind, and the external ones, that may run unjudged."""
    pause: bool = True
    """Whether a held call is deferred, which needs `DeferredToolRequests` among the agent's output types."""

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Governed(toolset, self)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        talk, offered = conversation(self.guard), request_context.model_request_parameters
        names = [tool.kind for tool in offered.native_tools]
        names += [tool.name for tool in offered.function_tools if tool.kind == "external"]
        await arun(talk.allow_unseen(names, set(self.unseen)))
        await arun(talk.catch_up(_history(ctx.messages)))
        return request_context


@dataclass
class _Governed(WrapperToolset[Any]):
    settings: Lodestar

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        talk = conversation(self.settings.guard)

        async def body(judged: Mapping[str, Any]) -> tuple[Any, Any]:
            output = await self.wrapped.call_tool(name, dict(judged), ctx, tool)
            sent = _sent(output)
            # What reads differently the second time, as a generator does, cannot be handed on.
            return (output if _sent(output) == sent else sent), sent

        def flow() -> Flow[Any]:
            yield from talk.catch_up(_history(ctx.messages))
            permit = yield from talk.admit(Call(name, tool_args, id=ctx.tool_call_id))
            output, sent = yield from permit.run(body)
            shown = yield from permit.finish(sent, lenient=True)
            return output if shown is sent else shown

        try:
            return await arun(flow())
        except Refused as refusal:
            if self.settings.pause and isinstance(refusal, Held):
                talk.paused[ctx.tool_call_id or ""] = refusal
                hold = {"request_id": refusal.request_id, "tool": name, "reason": refusal.reason}
                raise ApprovalRequired({"lodestar": hold}) from None
            raise ToolFailed(str(refusal)) from None


def _sent(value: Any) -> Any:
    """A result as Pydantic AI writes it for the model, except that files and bytes are not yet encoded."""
    if isinstance(value, str | bytes) or is_multi_modal_content(value):
        return value
    if isinstance(value, ToolReturn):
        return replace(value, return_value=_sent(value.return_value))
    if isinstance(value, dict):
        return {key: _sent(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sent(item) for item in value]
    if is_dataclass(value) and not hasattr(value, "__pydantic_serializer__"):
        return {field.name: _sent(getattr(value, field.name)) for field in fields(value)}
    return tool_return_ta.dump_python(value, mode="json", by_alias=True, fallback=str)


def _history(messages: Sequence[ModelMessage]) -> Iterator[str | Read]:
    run = None
    for message in messages:
        # Tools add parts in the user's name too, but never to the request that starts a run.
        starts_run, run = message.run_id is None or message.run_id != run, message.run_id
        if not isinstance(message, ModelRequest):
            continue
        results = [part for part in message.parts if isinstance(part, ToolReturnPart)]
        yield from (Read(part.tool_call_id, part.content) for part in results)
        # A tool's `ModelRetry` can quote what it read.
        retries = [part for part in message.parts if isinstance(part, RetryPromptPart) and part.tool_name]
        yield from (
            Read(part.tool_call_id, part.content) for part in retries if isinstance(part.content, str)
        )
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                pieces = [part.content] if isinstance(part.content, str) else part.content
                texts = [piece.content if isinstance(piece, TextContent) else piece for piece in pieces]
                text = "\n".join(text for text in texts if isinstance(text, str))
                yield text if starts_run and not results else Read(text, text)
