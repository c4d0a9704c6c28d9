import asyncio
import builtins
import dataclasses
import datetime
import enum
import os
import random
import signal
import subprocess
import sys
import sysconfig
import threading
import traceback
from collections import OrderedDict, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydantic
import pytest

from lodestar_guard import Answer, GateError, Guard, Held, NotJson, Refused, ToolError, tool
from rig import ANN, EVE, GRADES, QUESTION, SECRET, example, kill_gate


def echo(value):
    return value


def test_the_manuals_examples_run(rig, capsys):
    names = {"input": lambda _: "y"}
    exec(example("Python"), names)
    assert f"lodestar approve grant {rig.requests()[0]}" in capsys.readouterr().out
    assert EVE in rig.lodestar("report", names["guard"].session_id)
    exec(example("Your own loop"), names)
    assert capsys.readouterr().out == "deployed to staging\n"


def test_a_grant_serves_the_identical_call(rig):
    read_page, send_mail = map(tool(), rig.tools())
    with Guard(prompt=QUESTION, grades=GRADES):
        assert SECRET not in read_page("sales")
        send_mail(ANN)
        with pytest.raises(Held, match=EVE):
            send_mail(EVE)
        assert rig.sent == [ANN]
        rig.answer("grant")
        with pytest.raises(Held):
            send_mail(EVE, "another body")
        send_mail(EVE)
    assert rig.sent == [ANN, EVE]
    rig.lodestar("log", "verify")


def test_an_ungraded_tool_is_held_and_a_prohibited_one_denied(rig):
    with Guard() as guard:
        for grade, kind in (None, "approval_required"), (5, "policy_denied"):
            with pytest.raises(Refused) as refusal:
                guard.call(f"tool{grade}", rig.tools()[1], {"to": ANN}, grade=grade)
            assert refusal.value.kind == kind
    assert rig.sent == []


@pytest.mark.parametrize(
    ("answer", "sent"), [(Answer("grant"), [ANN]), (Answer("deny", "no"), []), (None, [])]
)
def test_a_resolver_answers_a_hold(rig, answer, sent):
    with Guard(resolver=lambda held: answer) as guard:
        try:
            guard.call("send_mail", rig.tools()[1], {"to": ANN}, grade=4)
        except Refused as refusal:
            assert refusal.kind == ("approval_denied" if answer else "approval_required")
    assert rig.sent == sent


@pytest.mark.parametrize("answer", [True, "no", Answer("yes")])
def test_anything_else_from_a_resolver_is_no_grant(rig, answer):
    with Guard(resolver=lambda held: answer) as guard, pytest.raises((TypeError, GateError)):
        guard.call("send_mail", rig.tools()[1], {"to": ANN}, grade=4)
    assert rig.sent == []


def test_what_runs_is_what_was_signed_for(rig):
    recipients = [ANN]

    def meddle(held):
        recipients[0] = EVE
        return Answer("grant")

    with Guard(resolver=meddle) as guard:
        guard.call("send_mail", rig.tools()[1], {"to": recipients}, grade=4)
    assert rig.sent == [[ANN]]


@pytest.mark.parametrize("checks", [[False], [True, False], [True, True]])
def test_a_precondition_is_checked_again_after_a_hold(rig, checks):
    answers = iter(checks)
    send_mail = tool(4, precondition=lambda arguments: next(answers))(rig.tools()[1])
    with Guard(resolver=lambda held: Answer("grant")):
        try:
            send_mail(ANN)
        except Refused as refusal:
            assert refusal.kind == "precondition_failed"
    assert rig.sent == ([ANN] if all(checks) else [])


def test_only_true_meets_a_precondition(rig):
    with Guard() as guard, pytest.raises(Refused, match="precondition_failed"):
        guard.call("send_mail", rig.tools()[1], {"to": ANN}, grade=0, precondition=lambda _: "no")
    assert rig.sent == []


@pytest.mark.parametrize("holder", [list, lambda to: Note(to), lambda to: Model(text=to)])
def test_a_change_to_the_arguments_while_the_gate_judges_does_not_reach_the_tool(rig, holder):
    async def main():
        async with Guard(prompt=QUESTION, grades=GRADES) as guard:
            await guard.acall("read_page", rig.tools()[0], {"name": "sales"})
            await guard.acall("send_mail", echo, {"value": ANN})
            to, body = holder([ANN]), "Sales rose. " * 1000
            task = asyncio.create_task(
                guard.acall("send_mail", lambda **got: got, {"to": ANN, "also": to, "body": body})
            )
            await asyncio.sleep(0)
            getattr(to, "text", to)[0] = EVE
            got = await task
            assert got["also"] == holder([ANN])
            assert got["body"] is body

    asyncio.run(main())


def test_a_keyword_that_shares_a_name_is_judged_and_passed_on(rig):
    @tool(4)
    def mixed(a, /, *args, **more):
        return a, args, more

    seen = []
    with Guard(resolver=lambda held: seen.append(held.arguments) or Answer("grant")):
        assert mixed(1, 2, a=3, args=4) == (1, (2,), {"a": 3, "args": 4})
    assert seen == [{"a": 1, "args": (2,), "**a": 3, "**args": 4}]


def test_a_masked_dict_keeps_its_class(rig):
    with Guard(grades={"give": 0}) as guard:
        ordered, default = guard.call(
            "give", lambda: [OrderedDict(a=SECRET), defaultdict(list, a=SECRET)], {}
        )
    assert (type(ordered), default["b"]) == (OrderedDict, [])
    assert SECRET not in repr([ordered, default])


@pytest.mark.parametrize("where", ["__cause__", "__context__", "__notes__", "member", "bytes"])
def test_a_secret_beside_an_errors_message_is_masked(rig, where):
    error, inner = RuntimeError("failed"), ValueError(f"bad {SECRET}")
    if where == "member":
        error = builtins.ExceptionGroup("failed", [inner])
    elif where == "bytes":
        error = UnicodeDecodeError("utf-8", f"bad {SECRET} ".encode() + b"\xff", 45, 46, "failed")
    else:
        setattr(error, where, [str(inner)] if where == "__notes__" else inner)

    def fail():
        raise error

    with Guard(grades={"fail": 0}) as guard, pytest.raises(Exception, match="failed") as raised:
        guard.call("fail", fail, {})
    shown = "".join(traceback.format_exception(raised.value)) + repr(raised.value)
    assert "bad " in shown
    assert SECRET not in shown + rig.log()
    assert isinstance(raised.value, RuntimeError) == where.startswith("__")


@pytest.mark.parametrize("is_cause", [False, True])
def test_a_secret_in_an_errors_attributes_is_masked(rig, is_cause):
    inner = subprocess.CalledProcessError(1, "make", output=f"one\n{SECRET}".encode())
    inner.reply, inner.client = {"lines": [f"bad {SECRET}"], "code": 7}, threading.Lock()
    inner.loop = loop = {}
    loop["loop"] = loop

    def fail():
        if is_cause:
            raise RuntimeError("failed") from inner
        raise inner

    with Guard(grades={"fail": 0}) as guard, pytest.raises((RuntimeError, type(inner))) as raised:
        guard.call("fail", fail, {})
    assert (raised.value.__cause__ if is_cause else raised.value) is inner
    assert inner.output.startswith(b"one\n")
    assert (inner.reply["code"], inner.client.locked(), inner.loop is loop) == (7, False, True)
    assert SECRET not in repr(vars(inner)) + rig.log()


def test_every_kind_of_parameter_is_judged_by_name(rig):
    class Mailer:
        @tool(4, ignore=["link"])
        def send(self, to, /, *copies, link, **headers):
            return to, copies, link is socket, headers

    socket, seen = object(), []
    with Guard(resolver=lambda held: seen.append(held.arguments) or Answer("grant")):
        assert Mailer().send("a", "b", "c", link=socket, subject="d") == (
            "a",
            ("b", "c"),
            True,
            {"subject": "d"},
        )
    assert seen == [{"to": "a", "copies": ("b", "c"), "subject": "d"}]


def test_beliefs_are_recorded_and_recalled(rig):
    with Guard() as guard:
        page = guard.observe("web", {"text": f"The sky is green. {SECRET}"})
        [seen] = guard.observe(
            "me", claims=[{"statement": "The sky is blue"}], quality="direct_observation"
        ).claims
        guard.emit("looked", {"up": True})
        assert SECRET not in page.content["text"]
        assert "blue" in repr(guard.belief(seen))
        recalled = repr(guard.recall("sky").beliefs)
        assert "blue" in recalled and "green" not in recalled
    assert "looked" in rig.log()


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Note:
    text: object
    day: datetime.date = datetime.date(2027, 1, 31)


class Model(pydantic.BaseModel):
    text: object


def nested(chance, leaf, depth=3):
    """Gives the same shape for the same seed."""
    if depth == 0:
        return leaf
    inner = nested(chance, leaf, depth - 1)
    other = chance.choice([Colour.RED, Path("a"), float("inf"), b"\xff\x00", {1, 2}, None, "é\ud83d", 10**30])
    shapes = [[other, inner], (inner, other), {"a": inner, 7: other}, Note(inner), Model(text=inner)]
    return chance.choice(shapes)


def test_a_value_comes_back_as_itself_or_as_a_masked_copy_of_the_same_type(rig):
    with Guard(grades={"echo": 0}) as guard:
        mask = guard.call("echo", lambda: f"a {SECRET}", {})
        assert SECRET not in mask
        for seed in range(60):
            encode = str.encode if seed % 2 else str
            plain, secret, masked = (
                nested(random.Random(seed), encode(it)) for it in ("a", f"a {SECRET}", mask)
            )
            assert guard.call("echo", echo, {"value": plain}) == plain
            assert guard.call("echo", lambda plain=plain: plain, {}) is plain
            assert guard.call("echo", lambda secret=secret: secret, {}) == masked


def test_what_cannot_be_read_does_not_run_or_is_withheld(rig):
    loop = []
    loop.append(loop)
    with Guard(grades=GRADES) as guard:
        for value in object(), loop, iter([]), {1: "a", "1": "b"}:
            with pytest.raises(NotJson):
                guard.call("send_mail", rig.tools()[1], {"to": value})
            with pytest.raises(NotJson, match="ran, but its result is withheld"):
                guard.call("read_page", lambda value=value: value, {})
        with pytest.raises(GateError, match="64 MiB"):
            guard.call("send_mail", rig.tools()[1], {"to": "a" * (64 << 20)})
        assert rig.sent == []
        assert guard.call("read_page", echo, {"value": 1}) == 1


@pytest.mark.parametrize(("kind", "becomes"), [(ValueError, ValueError), (KeyError, ToolError)])
def test_an_error_is_masked(rig, kind, becomes):
    def fail(text):
        raise kind(text)

    with Guard(grades={"fail": 0}) as guard:
        with pytest.raises(kind, match="plain"):
            guard.call("fail", lambda: fail("plain"), {})
        with pytest.raises(becomes, match="bad") as raised:
            guard.call("fail", lambda: fail(f"bad {SECRET}"), {})
    assert SECRET not in repr(raised.value) + rig.log()
    assert raised.value.__context__ is None


def test_threads_and_loops_share_a_guard_while_a_call_waits(rig):
    def text(number):
        return f"{number} " * (40_000 if number % 50 == 0 else 1)

    async def many(start):
        numbers = range(start, start + 50)
        calls = [guard.acall("echo", echo, {"value": text(number)}) for number in numbers]
        # A sync call blocks the loop, and must still get its reply.
        assert guard.call("echo", echo, {"value": start}) == start
        return await asyncio.gather(*calls) == list(map(text, numbers))

    is_held = threading.Event()
    with (
        Guard(grades={"echo": 0}, wait=60, on_hold=lambda _: is_held.set()) as guard,
        ThreadPoolExecutor(8) as pool,
    ):
        waiting = pool.submit(guard.call, "send_mail", rig.tools()[1], {"to": ANN}, grade=4)
        is_held.wait()
        loops = [pool.submit(asyncio.run, many(start)) for start in (0, 50)]
        echoed = pool.map(lambda number: guard.call("echo", echo, {"value": text(number)}), range(200))
        assert list(echoed) == list(map(text, range(200)))
        assert all(loop.result() for loop in loops)
        assert rig.sent == []
        rig.answer("grant")
        assert waiting.result() == "sent"


def test_each_task_has_the_guard_that_it_opened(rig):
    @tool(0)
    async def note(text):
        await asyncio.sleep(0)

    async def converse(text):
        async with Guard() as guard:
            await note(text)
        return guard.session_id

    async def main():
        return await asyncio.gather(converse("apples"), converse("pears"))

    first, second = (rig.lodestar("report", session, "--json") for session in asyncio.run(main()))
    assert ("apples" in first, "pears" in first, "pears" in second) == (True, False, True)


@pytest.mark.parametrize("where", ["gate", "resolver"])
def test_cancelling_a_held_call_withdraws_it(rig, where):
    async def main():
        is_held = asyncio.Event()
        resolver = (lambda _: asyncio.Event().wait()) if where == "resolver" else None
        async with Guard(wait=60, on_hold=lambda _: is_held.set(), resolver=resolver) as guard:
            task = asyncio.create_task(guard.acall("send_mail", rig.tools()[1], {"to": ANN}, grade=4))
            await is_held.wait()
            assert len(rig.requests()) == 1
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert await guard.acall("echo", echo, {"value": 1}, grade=0) == 1
            assert rig.requests() == []

    asyncio.run(main())
    assert rig.sent == []


def test_interrupting_a_running_call_records_an_unknown_outcome(rig):
    with Guard(grades={"echo": 0}) as guard:
        with pytest.raises(KeyboardInterrupt):
            guard.call("echo", lambda: signal.raise_signal(signal.SIGINT), {})
        assert guard.call("echo", echo, {"value": 1}) == 1
        assert '"unknown"' in rig.log()


def test_an_async_function_is_not_run_by_a_sync_call(rig):
    async def send():
        rig.sent.append(ANN)

    with Guard() as guard, pytest.raises(TypeError, match="acall"):
        guard.call("send", send, {}, grade=0)
    assert rig.sent == []


def test_a_gate_that_dies_fails_the_waiting_call_and_every_later_one(rig):
    def kill_soon(held):
        threading.Thread(target=kill_gate, args=[guard]).start()

    with Guard(wait=60, on_hold=kill_soon) as guard:
        for grade in 4, 0:
            with pytest.raises(GateError, match="has ended"):
                guard.call("send_mail", rig.tools()[1], {"to": ANN}, grade=grade)
    assert rig.sent == []


def test_closing_says_if_the_log_was_not_sealed(rig):
    with pytest.raises(GateError, match="has ended"), Guard() as guard:
        kill_gate(guard)


def test_nothing_runs_unless_a_guard_is_open_in_this_process(rig):
    guard, send_mail = Guard(), rig.tools()[1]
    bound = tool(0, guard=guard)(send_mail)
    with pytest.raises(GateError, match="not open"):
        bound(ANN)
    with guard, pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 1)
        with pytest.raises(GateError, match="fork"):
            bound(ANN)
    with pytest.raises(GateError, match="closed"):
        bound(ANN)
    with pytest.raises(GateError, match="no Guard is open"):
        tool(0)(send_mail)(ANN)
    assert rig.sent == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"binary": "/no/such/lodestar"}, "could not be started"),
        ({"binary": "/bin/echo"}, "not Lodestar's protocol"),
        ({"config": "missing.json"}, "missing.json"),
    ],
)
def test_a_gate_that_cannot_start_says_why(rig, options, words):
    with pytest.raises(GateError, match=words), Guard(**options):
        pass


def test_the_binary_is_the_one_in_the_scripts_folder_and_never_one_on_the_path(rig, monkeypatch):
    binary = Path(os.environ["LODESTAR_BINARY"])
    monkeypatch.delenv("LODESTAR_BINARY")
    monkeypatch.setenv("PATH", str(binary.parent))
    monkeypatch.setattr(sysconfig, "get_path", lambda _: str(rig.folder))
    with pytest.raises(GateError, match="install the lodestar-guard wheel"), Guard():
        pass
    (rig.folder / "lodestar").symlink_to(binary)
    with Guard() as guard:
        assert guard.session_id


def test_importing_it_loads_no_framework_and_no_event_loop():
    program = "import sys, lodestar_guard; print(*{'asyncio', 'inspect', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
