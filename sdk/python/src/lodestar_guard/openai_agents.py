"""OpenAI Agents: `govern(agent)`."""

import json
from collections.abc import Collection, Iterator
from copy import copy
from typing import Any, TypeVar

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ItemHelpers,
    RunContextWrapper,
    Tool,
    default_tool_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from pydantic_core import to_jsonable_python

from ._conversation import EARLIER, Conversation, Read
from ._errors import LodestarError, NotJson, Refused
from ._flow import Flow, arun
from ._guard import Guard, conversation
from ._session import Call, Permit
from ._values import is_json, plain

__all__ = ["govern"]

A = TypeVar("A", bound=Agent[Any])


def govern(agent: A, *, guard: Guard | None = None, unseen: Collection[str] = ()) -> A:
    """Governs `agent` in place, with every agent that it hands off to or uses as a tool, and returns it.

    A held call is an interruption of the run. `unseen` names the tools other than function tools and MCP
    servers' that may run unjudged.
    """
    settings = guard, frozenset(unseen)
    if not isinstance(agent, _Governed):
        # Only a subclass sees the tools that are found at each turn, such as an MCP server's.
        agent.__class__ = type(type(agent).__name__, (_Governed, type(agent)), {"_lodestar": settings})
        # At once, and not only at each turn, since a saved run resumes in whichever agent it had reached.
        _govern_others(agent, guard, unseen)
    elif agent._lodestar != settings:
        raise LodestarError(
            f"the agent {agent.name!r} is already governed with another `guard` or `unseen`; "
            "to share it among conversations, pass no `guard` and run each inside `with Guard():`"
        )
    return agent


def _govern_others(agent: Agent[Any], guard: Guard | None, unseen: Collection[str]) -> None:
    others = [getattr(tool, "_agent_instance", None) for tool in agent.tools]
    for index, target in enumerate(agent.handoffs):
        if isinstance(target, Agent):
            others.append(target)
        elif not isinstance(target.on_invoke_handoff, _HandOver):
            agent.handoffs[index] = handoff = copy(target)
            handoff.on_invoke_handoff = _HandOver(target, guard, unseen)
            others.append(target._agent_ref and target._agent_ref())
    for other in others:
        if isinstance(other, Agent):
            govern(other, guard=guard, unseen=unseen)


class _Governed(Agent[Any]):
    _lodestar: tuple[Guard | None, frozenset[str]]

    async def get_system_prompt(self, run_context: RunContextWrapper[Any]) -> str | None:
        talk = conversation(self._lodestar[0])
        talk.saw_start |= run_context.usage.requests == 0
        await arun(_catch_up(talk, run_context))
        return await super().get_system_prompt(run_context)

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        guard, unseen = self._lodestar
        _govern_others(self, guard, unseen)
        tools = await super().get_all_tools(run_context)
        if others := [tool.name for tool in tools if not isinstance(tool, FunctionTool)]:
            await arun(conversation(guard).allow_unseen(others, unseen))
        return [_tool(tool, guard) if isinstance(tool, FunctionTool) else tool for tool in tools]


class _HandOver:
    def __init__(self, handoff: Handoff[Any, Any], guard: Guard | None, unseen: Collection[str]) -> None:
        self._invoke, self._guard, self._unseen = handoff.on_invoke_handoff, guard, unseen

    async def __call__(self, context: RunContextWrapper[Any], arguments: str) -> Agent[Any]:
        agent: Agent[Any] = await self._invoke(context, arguments)
        return govern(agent, guard=self._guard, unseen=self._unseen)


def _catch_up(talk: Conversation, context: RunContextWrapper[Any]) -> Flow[None]:
    for id, held in list(talk.paused.items()):
        if context.is_tool_approved(held.tool, id) is False:
            talk.give_up(id)
    yield from talk.catch_up(_history(context.turn_input))
    # The input of a resumed run lacks the results that it had before it paused.
    if not talk.saw_start:
        yield from talk.catch_up([EARLIER])


def _history(items: list[Any]) -> Iterator[str | Read]:
    for item in items:
        if item.get("role") == "user":
            content = item["content"]
            yield content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
        elif str(item.get("type")).endswith("_output"):
            yield Read(str(item.get("call_id")), item.get("output"))


def _is_from_program(context: ToolContext[Any]) -> bool:
    return getattr(getattr(context.tool_call, "caller", None), "type", None) == "program"


def _finish_object(permit: Permit, output: Any, is_sent_as_json: bool) -> Flow[Any]:
    """The SDK sends an object's `str` or its Pydantic form, and either can show more than its fields."""
    try:
        fields = plain(output, lenient=True)
        sent = to_jsonable_python(output, fallback=str) if is_sent_as_json else str(output)
    except Exception as error:
        permit.cancel()
        raise NotJson(f"the tool ran, but its result is withheld: {type(error).__name__}") from None
    shown = yield from permit.finish({"fields": fields, "sent": sent})
    # A secret is surest to be found in the fields, where nothing is escaped.
    if shown["fields"] is not fields:
        return shown["fields"]
    return output if shown["sent"] is sent else shown["sent"]


def _tool(tool: FunctionTool, guard: Guard | None) -> FunctionTool:
    name = tool.qualified_name

    async def needs_approval(context: RunContextWrapper[Any], arguments: dict[str, Any], id: str) -> bool:
        own = await evaluate_function_tool_approval(tool, context, json.dumps(arguments), id)
        if own.outcome != "invoke":
            return True
        talk = conversation(guard)
        await arun(_catch_up(talk, context))
        return await arun(talk.is_held(Call(name, arguments, id=id)))

    def invoked(context: ToolContext[Any], text: str) -> Flow[Any]:
        talk, id = conversation(guard), context.tool_call_id
        try:
            arguments = json.loads(text.strip() or "{}")
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return f"{name} did not run: its arguments must be a JSON object."
        yield from _catch_up(talk, context)
        try:
            permit = yield from talk.take(Call(name, arguments, id=id))
            # What runs is what was judged, however else the text could be read.
            output = yield from permit.run(lambda judged: tool.on_invoke_tool(context, json.dumps(judged)))
            # By default the SDK has already turned an error into this text.
            failed = isinstance(output, str) and output == default_tool_error_function(context, Exception())
            if is_json(output) or ItemHelpers._convert_tool_output_as_structured(output) is not None:
                return (yield from permit.finish(output, failed, lenient=True))
            is_sent_as_json = tool.output_json_schema is not None or _is_from_program(context)
            return (yield from _finish_object(permit, output, is_sent_as_json))
        except Refused as refusal:
            return str(refusal)

    async def invoke(context: ToolContext[Any], text: str) -> Any:
        return await arun(invoked(context, text))

    governed = copy(tool)
    governed.needs_approval, governed.on_invoke_tool = needs_approval, invoke
    return governed
