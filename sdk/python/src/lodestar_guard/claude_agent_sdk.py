"""The Claude Agent SDK: `query(prompt=..., options=govern(options))`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from claude_agent_sdk import ClaudeAgentOptions, HookContext, HookInput, HookJSONOutput, HookMatcher
from claude_agent_sdk.types import HookEvent

from ._conversation import EARLIER, WAIT_WITHOUT_PAUSE, Conversation, explained
from ._errors import Held
from ._flow import Flow, arun
from ._guard import Guard, conversation
from ._session import Call, Permit

__all__ = ["govern"]

_CLIENT = "claude-code"
# Longer than any hold, so that Claude Code never tires of waiting for one.
_HOOK_SECONDS = 25 * 60 * 60
# The keys whose values say what shape a result has.
_TAGS = ("type", "mode", "status")

Event = dict[str, Any]


def govern(
    options: ClaudeAgentOptions | None = None, *, guard: Guard | None = None, pause: bool = True
) -> ClaudeAgentOptions:
    """A copy of `options` with hooks that judge each tool call. Claude Code's own permissions still apply.

    If `pause`, a held call is deferred, and the run ends until it is resumed. Otherwise the call waits.
    """
    options = options or ClaudeAgentOptions()
    is_resumed = bool(options.resume or options.continue_conversation)
    # A deferred call comes back before the resumed run's prompt, and would be lost if it were deferred again.
    is_replaying = is_resumed

    def prompted(talk: Conversation, event: Event) -> Flow[Event]:
        nonlocal is_replaying
        is_replaying = False
        return _prompted(talk, event)

    def before(talk: Conversation, event: Event) -> Flow[Event]:
        if is_resumed:
            yield from talk.catch_up([EARLIER])
        id, pauses = event["tool_use_id"], pause and "agent_id" not in event
        call = Call(event["tool_name"], event["tool_input"], id=id, client=_CLIENT, cwd=event["cwd"])
        try:
            permit = yield from talk.admit(call, 0 if pauses else WAIT_WITHOUT_PAUSE)
        except Held as held:
            return _decided("defer" if pauses and not is_replaying else "deny", str(held))
        talk.permits[id] = permit
        # Only these can be the program's own code, which may start another agent.
        if call.tool.startswith("mcp__"):
            talk.session.running.start((event["session_id"], id))
        return {}

    hooks = {name: list(matchers) for name, matchers in (options.hooks or {}).items()}

    def add(
        name: HookEvent,
        flow: Callable[[Conversation, Event], Flow[Event]],
        stopped: Callable[[Event, str], Event],
    ) -> None:
        async def hook(event: HookInput, id: str | None, context: HookContext) -> HookJSONOutput:
            try:
                reply = await arun(flow(conversation(guard), dict(event)))
            except Exception as error:
                reply = stopped(dict(event), explained(error))
            return cast(HookJSONOutput, reply)

        hooks.setdefault(name, []).append(
            HookMatcher(hooks=[hook], timeout=_HOOK_SECONDS, on_failure="block")
        )

    add("UserPromptSubmit", prompted, lambda _, why: {"decision": "block", "reason": why})
    add("Stop", _stopped, lambda *_: {})
    add("PreToolUse", before, lambda _, why: _decided("deny", why))
    add("PostToolUse", _after, lambda event, why: _replaced(_emptied(event["tool_response"], why)))
    # Claude Code takes no replacement for an error's text, so the run ends before the model can read it.
    add("PostToolUseFailure", _failed, lambda _, why: {"continue_": False, "stopReason": why})
    return replace(options, hooks=hooks)


def _prompted(talk: Conversation, event: Event) -> Flow[Event]:
    yield from _stopped(talk, event)
    if "agent_id" in event or event.get("source", "user") not in ("user", "sdk"):
        yield from talk.read("message", event["prompt"])
    else:
        yield from talk.prompt(event["prompt"], talk.doubts_author(), _CLIENT)
    return {}


def _stopped(talk: Conversation, event: Event) -> Flow[Event]:
    """No hook follows a call that Claude Code's own permissions refuse, so it ends with its turn."""
    for call in list(talk.session.running.calls):
        if isinstance(call, tuple) and call[0] == event["session_id"]:
            talk.session.running.end(call)
    yield from ()
    return {}


def _ended(talk: Conversation, event: Event) -> Permit | None:
    talk.session.running.end((event["session_id"], event["tool_use_id"]))
    return talk.permits.pop(event["tool_use_id"], None)


def _after(talk: Conversation, event: Event) -> Flow[Event]:
    output = event["tool_response"]
    if permit := _ended(talk, event):
        shown = yield from permit.finish(output)
    else:
        shown = (yield from talk.session.observe(event["tool_name"], output, (), "external_document")).content
    return {} if shown is output else _replaced(shown)


def _failed(talk: Conversation, event: Event) -> Flow[Event]:
    if permit := _ended(talk, event):
        yield from permit.fail(event["error"])
    else:
        yield from talk.read(event["tool_name"], event["error"])
    return {}


def _decided(decision: str, reason: str) -> Event:
    verdict = {"permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}


def _replaced(output: Any) -> Event:
    return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}


def _emptied(output: Any, reason: str) -> Any:
    """With `reason` for each text. Claude Code ignores a replacement that has another shape."""
    if isinstance(output, dict):
        return {key: item if _is_tag(key, item) else _emptied(item, reason) for key, item in output.items()}
    if isinstance(output, list):
        return [_emptied(item, reason) for item in output[:1]]
    return reason if isinstance(output, str) and output else output


def _is_tag(key: str, value: Any) -> bool:
    return key in _TAGS and isinstance(value, str) and re.fullmatch("[a-z_]{1,20}", value) is not None
