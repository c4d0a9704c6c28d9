"""The gate's protocol, as flows."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from ._authors import Running, inside_tool
from ._errors import GateError, Held, NotJson, Refused
from ._failures import attributes_of, mask_attributes, masked_error, text_of
from ._flow import Flow
from ._gate import READY, Gate, Reply
from ._types import Answer, Claim, Grade, Observed, Quality, Recalled
from ._values import line, plain, restore, snapshot

Resolver = Callable[[Held], Answer | Awaitable[Answer | None] | None]
Precondition = Callable[[Mapping[str, Any]], bool | Awaitable[bool]]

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
        self.running = Running()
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
        message = {"type": type, "id": id, **fields}
        return _ask(self.gate, message, line(message, lenient))

    def prompt(self, text: str, is_doubted: bool = False, client: str | None = None) -> Flow[None]:
        author = "machine" if is_doubted or inside_tool.get() else "user"
        yield from self.request("prompt", text=text, author=author, client=client)

    def withdraw(self, request_id: str) -> None:
        self.gate.post(line({"type": "withdraw", "id": next(self._ids), "request_id": request_id}))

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
        call = Call(call.tool, snapshot(call.arguments), *call[2:])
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
        permit = Permit(self, call, reply)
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
        text = line(request)
        try:
            reply = yield from _ask(self.gate, request, text)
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
            self.withdraw(held.request_id)
            raise
        request["wait_ms"] = int(1000 * min(usual_wait if wait is None else wait, 24 * 60 * 60))
        return (yield from self._ask_to_run(request))


class Permit:
    """Leave to run one call. The gate waits to be told how it ended."""

    def __init__(self, session: Session, call: Call, reply: Reply) -> None:
        self._gate, self._running, self._call, self._id = session.gate, session.running, call, reply["id"]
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
        self._running.start(self)
        try:
            return (yield lambda: body(self.arguments))
        except Exception as error:
            failure = error
        except BaseException:
            self.cancel()
            raise
        finally:
            self._running.end(self)
            inside_tool.set(was_inside)
        text, attributes = text_of(failure), attributes_of(failure)
        reply = yield from self.fail(text, attributes)
        mask_attributes(failure, attributes, reply.get("attributes", []))
        # Raised out here, so that it does not carry the unmasked error as its context.
        raise failure if reply["reason"] == text else masked_error(failure, reply["reason"])

    def finish(self, output: Any, failed: bool = False, lenient: bool = False) -> Flow[Any]:
        """Records the result, and gives it back as the model may see it."""
        message = {"type": "tool_result", "id": self._id, "output": output, "failed": failed}
        try:
            reply = yield from _ask(self._gate, message, line(message, lenient))
        except GateError:
            raise
        except Exception as error:
            self.cancel()
            raise NotJson(f"{self._call.tool} ran, but its result is withheld: {error}") from None
        if reply["phase"] != "completed":
            raise _refusal(reply, self._call)
        return restore(output, reply["output"]) if "output" in reply else output

    def fail(self, message: str, attributes: Any = None) -> Flow[Reply]:
        """Records that the tool raised an error. The reply has both as the model may see them."""
        reply = yield from self._report("tool_error", message=message, attributes=attributes)
        if reply["kind"] != "execution_failed":
            raise _refusal(reply, self._call)
        return reply

    def skip(self, reason: str) -> None:
        """Records that the tool was not started."""
        self._gate.post(line({"type": "tool_skipped", "id": self._id, "reason": reason}))

    def cancel(self) -> None:
        """Records that the outcome is unknown."""
        self._gate.post(line({"type": "cancel", "id": self._id}))

    def _report(self, type: str, **fields: Any) -> Flow[Reply]:
        reply: Reply = yield self._gate, self._id, line({"type": type, "id": self._id, **fields})
        return reply


def _ask(gate: Gate, message: Mapping[str, Any], text: bytes) -> Flow[Reply]:
    try:
        reply: Reply = yield gate, message["id"], text
    except GateError:
        # Raises `NotJson` if two keys were the same as text. Looking first would slow every call.
        plain(message, lenient=True)
        raise
    return reply


def _holds(call: Call) -> Flow[bool]:
    precondition = call.precondition
    return precondition is None or (yield lambda: precondition(call.arguments)) is True


def _refusal(reply: Reply, call: Call) -> Refused:
    if reply["phase"] == "completed":
        reason = "an identical call has used the grant, and this one did not run"
        return _refused_here(call, "approval_required", reason)
    return (Held if reply["phase"] == "pending_approval" else Refused)(reply, call.tool, call.arguments)


def _refused_here(call: Call, kind: str, reason: str) -> Refused:
    reply = {"kind": kind, "reason": reason, "message": f"Lodestar stopped {call.tool} ({kind}): {reason}"}
    return Refused(reply, call.tool, call.arguments)
