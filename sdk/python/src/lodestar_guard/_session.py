"""The gate's protocol, as flows."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from itertools import count
from typing import Any, NamedTuple

from ._errors import GateError, Held, NotJson, Refused, ToolError
from ._flow import Flow
from ._gate import READY, Gate, Reply
from ._types import Answer, Claim, Grade, Observed, Quality, Recalled
from ._values import line, restore

Resolver = Callable[[Held], Answer | Awaitable[Answer | None] | None]
Precondition = Callable[[Mapping[str, Any]], bool | Awaitable[bool]]

inside_tool = ContextVar("lodestar_inside_tool", default=False)
"""An agent that a tool starts gets its prompt from a model, so that prompt must not vouch for anything."""

_UNMET = "its precondition does not hold"


class Call(NamedTuple):
    tool: str
    arguments: Mapping[str, Any]
    grade: int | Grade | None = None
    decision: str | None = None
    precondition: Precondition | None = None
    id: str | None = None
    """The framework's own."""
    client: str | None = None
    """The coding agent whose names `tool` and `arguments` have."""
    cwd: str | None = None


class Holding(NamedTuple):
    """What happens to a held call."""

    wait: float | None
    resolver: Resolver | None
    on_hold: Callable[[Held], object] | None


class Session:
    def __init__(self, gate: Gate, grades: Mapping[str, int | Grade], holding: Holding) -> None:
        self.gate = gate
        self.holding = holding
        self._grades = grades
        self._ids = count(READY + 1)
        self._registered: dict[str, int | Grade | None] = {}

    def ready(self) -> Flow[Reply]:
        ready: Reply = yield self.gate, READY, b""
        if ready.get("protocol") != 1:
            raise GateError("this `lodestar` speaks another protocol; use the one of this package's version")
        return ready

    def close(self) -> Flow[None]:
        had_ended = self.gate.ending
        try:
            # There is no reply: the wait ends when the gate does.
            yield self.gate, next(self._ids), line({"type": "shutdown"})
        except GateError:
            if not self.gate.ending or not (self.gate.reap() or had_ended):
                raise
        self.gate.ending = "this Guard is closed, so no tool runs"

    def request(self, type: str, lenient: bool = False, /, **fields: Any) -> Flow[Reply]:
        id = next(self._ids)
        reply: Reply = yield self.gate, id, line({"type": type, "id": id, **fields}, lenient)
        return reply

    def prompt(self, text: str) -> Flow[None]:
        author = "machine" if inside_tool.get() else "user"
        yield from self.request("prompt", text=text, author=author)

    def observe(self, source: str, content: Any, claims: Sequence[Claim], quality: Quality) -> Flow[Observed]:
        reply = yield from self.request(
            "observe", source=source, content=content, claims=claims, quality=quality, echo=False
        )
        content = restore(content, reply["content"]) if "content" in reply else content
        return Observed(content, reply.get("said"), reply.get("claims", []))

    def decide(self, question: str, choice: str, beliefs: Sequence[str]) -> Flow[str]:
        reply = yield from self.request("decide", question=question, choice=choice, beliefs=beliefs)
        return str(reply["decision"])

    def belief(self, id: str) -> Flow[dict[str, Any]]:
        return dict((yield from self.request("belief", belief=id))["belief"])

    def recall(self, query: str, unverified: bool, ceiling: str | None, limit: int | None) -> Flow[Recalled]:
        reply = yield from self.request(
            "recall", query=query, unverified=unverified, ceiling=ceiling, limit=limit
        )
        return Recalled(reply["beliefs"], reply["contradictions"], reply["unverified_withheld"])

    def call(self, call: Call, body: Callable[[Mapping[str, Any]], Any]) -> Flow[Any]:
        permit = yield from self.admit(call)
        return (yield from permit.finish((yield from permit.run(body))))

    def admit(self, call: Call, usual_wait: float = 0) -> Flow["Permit"]:
        """Raises `Refused` unless the call may run. `usual_wait` applies if the program set no `wait`."""
        yield from self._register(call)
        if not (yield from _holds(call)):
            raise _refused_here(call, "precondition_failed", _UNMET)
        request = {"type": "govern", "id": None, "tool": call.tool, "args": call.arguments}
        if call.decision or call.id:
            request.update(decision=call.decision, correlation_id=call.id, client=call.client, cwd=call.cwd)
        reply = yield from self._ask_to_run(request)
        was_held = reply.get("phase") == "pending_approval"
        if was_held:
            reply = yield from self._settle(call, reply, usual_wait)
        if reply["type"] != "run_tool":
            raise _refusal(reply, call)
        permit = Permit(self.gate, call, reply)
        if was_held and call.precondition:
            yield from permit.recheck()
        return permit

    def _register(self, call: Call) -> Flow[None]:
        grade = self._grades.get(call.tool) if call.grade is None else call.grade
        if call.tool in self._registered:
            if grade is None or grade == self._registered[call.tool]:
                return
        elif call.client and grade is None:
            return
        given = {"level" if isinstance(grade, int) else "grade": grade}
        yield from self.request("register_tool", name=call.tool, client=call.client, **given)
        self._registered[call.tool] = grade

    def _ask_to_run(self, request: dict[str, Any]) -> Flow[Reply]:
        id = next(self._ids)
        request.update(id=id, echo=False, timeout_ms=0)
        step = self.gate, id, line(request)
        try:
            reply: Reply = yield step
        except BaseException:
            self.gate.post(line({"type": "cancel", "id": id}))
            raise
        return reply

    def _settle(self, call: Call, reply: Reply, usual_wait: float) -> Flow[Reply]:
        held, (wait, resolver, on_hold) = Held(reply, call.tool, call.arguments), self.holding
        request: dict[str, Any] = {"type": "resume", "id": None, "request_id": held.request_id}
        request["action_id"] = held.action_id
        try:
            if on_hold:
                yield lambda: on_hold(held)
            if resolver and (answer := (yield lambda: resolver(held))) is not None:
                if not isinstance(answer, Answer):
                    raise TypeError(f"a resolver returns an Answer or None, and this one returned {answer!r}")
                request["answer"] = {key: value for key, value in answer._asdict().items() if value}
        except BaseException:
            self.gate.post(line({"type": "withdraw", "id": next(self._ids), "request_id": held.request_id}))
            raise
        request["wait_ms"] = int(1000 * min(usual_wait if wait is None else wait, 24 * 60 * 60))
        return (yield from self._ask_to_run(request))


class Permit:
    """Leave to run one call. The gate waits to be told how it ended."""

    def __init__(self, gate: Gate, call: Call, reply: Reply) -> None:
        self._gate, self._call, self._id = gate, call, reply["id"]
        self.arguments = restore(call.arguments, reply["args"]) if "args" in reply else call.arguments
        """Exactly those that were judged, with any mask turned back into its secret."""

    def recheck(self) -> Flow[None]:
        try:
            holds = yield from _holds(self._call._replace(arguments=self.arguments))
        except BaseException:
            self.skip("its precondition could not be checked")
            raise
        if not holds:
            raise _refusal((yield from self._report("tool_skipped", reason=_UNMET)), self._call)

    def run(self, body: Callable[[Mapping[str, Any]], Any]) -> Flow[Any]:
        """Runs the tool. An error is recorded and masked; a result must go on to `finish`."""
        if self._gate.ending:
            raise GateError(self._gate.ending)
        was_inside = inside_tool.get()
        inside_tool.set(True)
        try:
            return (yield lambda: body(self.arguments))
        except Exception as error:
            failure = error
        except BaseException:
            self.cancel()
            raise
        finally:
            inside_tool.set(was_inside)
        # Raised out here, so that it does not carry the unmasked error as its context.
        raise (yield from self._masked(failure))

    def finish(self, output: Any, failed: bool = False, lenient: bool = False) -> Flow[Any]:
        """Records the result, and gives it back as the model may see it."""
        try:
            request = line(
                {"type": "tool_result", "id": self._id, "output": output, "failed": failed}, lenient
            )
        except Exception as error:
            self.cancel()
            raise NotJson(f"{self._call.tool} ran, but its result is withheld: {error}") from None
        reply: Reply = yield self._gate, self._id, request
        if reply["phase"] != "completed":
            raise _refusal(reply, self._call)
        return restore(output, reply["output"]) if "output" in reply else output

    def fail(self, message: str) -> Flow[str]:
        """Records that the tool raised an error, and gives back its text as the model may see it."""
        reply = yield from self._report("tool_error", message=message)
        if reply["kind"] != "execution_failed":
            raise _refusal(reply, self._call)
        return str(reply["reason"])

    def skip(self, reason: str) -> None:
        """Records that the tool was not started."""
        self._gate.post(line({"type": "tool_skipped", "id": self._id, "reason": reason}))

    def cancel(self) -> None:
        """Records that the outcome is unknown."""
        self._gate.post(line({"type": "cancel", "id": self._id}))

    def _report(self, type: str, **fields: str) -> Flow[Reply]:
        reply: Reply = yield self._gate, self._id, line({"type": type, "id": self._id, **fields})
        return reply

    def _masked(self, error: Exception) -> Flow[Exception]:
        """Frameworks steer by an error's type, so it is kept wherever that can be done."""
        text = str(error) or type(error).__name__
        masked = yield from self.fail(text)
        if masked == text:
            return error
        error.args = (masked,)
        if "message" in vars(error):
            vars(error)["message"] = masked
        if str(error) != masked:
            return ToolError(f"{type(error).__name__}: {masked}")
        error.__cause__, error.__context__ = None, None
        return error


def _holds(call: Call) -> Flow[bool]:
    precondition = call.precondition
    return precondition is None or bool((yield lambda: precondition(call.arguments)))


def _refusal(reply: Reply, call: Call) -> Refused:
    if reply["phase"] == "completed":
        reason = "an identical call has used the grant, and this one did not run"
        return _refused_here(call, "approval_required", reason)
    return (Held if reply["phase"] == "pending_approval" else Refused)(reply, call.tool, call.arguments)


def _refused_here(call: Call, kind: str, reason: str) -> Refused:
    reply = {"kind": kind, "reason": reason, "message": f"Lodestar stopped {call.tool} ({kind}): {reason}"}
    return Refused(reply, call.tool, call.arguments)
