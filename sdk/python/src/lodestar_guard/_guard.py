"""The context manager and the decorator."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from ._conversation import Conversation
from ._errors import GateError, Held
from ._flow import Flow, T, arun, run
from ._gate import Gate, find_binary
from ._session import Call, Holding, Precondition, Resolver, Session
from ._types import Claim, Grade, Observed, Quality, Recalled

F = TypeVar("F", bound=Callable[..., Any])
Path = str | os.PathLike[str]

_current: ContextVar[Guard | None] = ContextVar("lodestar_guard", default=None)


def current() -> Guard:
    """The guard of the innermost `with` block that this thread or task is in."""
    guard = _current.get()
    if guard is None:
        raise GateError(
            "no Guard is open here, so no tool runs; make the call inside `with Guard():`, "
            "or pass `guard=` if it runs in another thread"
        )
    return guard


class Guard:
    """One session, for one conversation. Open it with `with` or `async with`.

    Threads and tasks may share it. Each method has an async twin whose name starts with `a`.
    """

    session_id: str
    """For `lodestar report`, once the guard is open."""

    def __init__(
        self,
        *,
        prompt: str | None = None,
        grades: Mapping[str, int | Grade] | None = None,
        wait: float | None = None,
        on_hold: Callable[[Held], object] | None = None,
        resolver: Resolver | None = None,
        approver: str = "program",
        approver_key: Path | None = None,
        trust_user_messages: bool = True,
        config: Path | None = None,
        session: str | None = None,
        project: str | None = None,
        actor: str | None = None,
        scope: str | None = None,
        sensitivity: str | None = None,
        auto_approve_up_to: int | None = None,
        root: Path | None = None,
        log_root: Path | None = None,
        binary: Path | None = None,
    ) -> None:
        """
        Args:
            prompt: The user's own words, which vouch for the targets in them.
            grades: A level or a grade for each tool, by name. The config's grades beat these.
            wait: Seconds for which a held call waits for a signature.
            on_hold: Is told of each held call.
            resolver: Asks a person about a held call. Its answer is signed as `approver`, with
                `approver_key` or a key made for this session.
            trust_user_messages: Whether adapters report a framework's user messages as the user's own words.
            config: A config file to use instead of the user's and the project's.
            session: The session to start or continue.
            root: The project's folder, if not the working folder.
            binary: The `lodestar` to start, if not this package's own.
        """
        if wait is not None and not wait >= 0:
            raise ValueError(f"`wait` is a number of seconds, 0 or more, and not {wait!r}")
        flags = {
            "config": config and os.path.abspath(config),
            "session": session,
            "project": project,
            "actor": actor,
            "scope": scope,
            "sensitivity": sensitivity,
            "auto-approve-up-to": auto_approve_up_to,
            "log-root": log_root and os.path.abspath(log_root),
            "resolver": approver if resolver else None,
            "resolver-key": approver_key and os.path.abspath(approver_key),
        }
        self._flags = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        self._binary, self._root, self._prompt = binary, root, prompt
        self._grades, self._holding = dict(grades or {}), Holding(wait, resolver, on_hold)
        self._trusts_user_messages = trust_user_messages
        self._opened: Conversation | None = None
        self._outer: Guard | None = None

    def __enter__(self) -> Guard:
        return run(self._open())

    def __exit__(self, *error: object) -> None:
        run(self._close())

    async def __aenter__(self) -> Guard:
        return await arun(self._open())

    async def __aexit__(self, *error: object) -> None:
        await arun(self._close())

    def _open(self) -> Flow[Guard]:
        if self._opened:
            raise GateError("a Guard opens once; make another, with `session=` to continue this one's log")
        binary = os.fspath(self._binary or find_binary())
        binary = os.path.abspath(binary) if os.sep in binary else binary
        gate = Gate([binary, "runtime", "gate", *self._flags], self._root)
        session = Session(gate, self._grades, self._holding)
        try:
            self.session_id = (yield from session.ready())["session_id"]
            if self._prompt:
                yield from session.prompt(self._prompt)
        except BaseException:
            gate.post(b'{"type":"shutdown"}\n')
            raise
        self._opened = Conversation(session, self._trusts_user_messages, lambda: _current.get() is self)
        self._outer = _current.get()
        _current.set(self)
        return self

    def _close(self) -> Flow[None]:
        if _current.get() is self:
            _current.set(self._outer)
        return self._session.close()

    @property
    def _conversation(self) -> Conversation:
        if self._opened is None:
            raise GateError("this Guard is not open, so no tool runs; use it in `with` or `async with`")
        return self._opened

    @property
    def _session(self) -> Session:
        return self._conversation.session

    def call(
        self,
        name: str,
        function: Callable[..., T],
        arguments: Mapping[str, Any],
        *,
        grade: int | Grade | None = None,
        decision: str | None = None,
        precondition: Precondition | None = None,
    ) -> T:
        """Judges a call, runs `function(**arguments)` if it may, and returns the result with secrets masked.

        `decision` is what `decide` returned. `precondition` is given the arguments before the call is
        judged, and again after a hold.
        """
        call = Call(name, arguments, grade, decision, precondition)
        return cast(T, run(self._session.call(call, lambda judged: function(**judged))))

    async def acall(
        self,
        name: str,
        function: Callable[..., Awaitable[T] | T],
        arguments: Mapping[str, Any],
        *,
        grade: int | Grade | None = None,
        decision: str | None = None,
        precondition: Precondition | None = None,
    ) -> T:
        """As `call`. If the task is cancelled while the call is held, its request is withdrawn."""
        call = Call(name, arguments, grade, decision, precondition)
        return cast(T, await arun(self._session.call(call, lambda judged: function(**judged))))

    def prompt(self, text: str) -> None:
        """Records the user's own words. Never pass it text that was only read."""
        run(self._session.prompt(text))

    async def aprompt(self, text: str) -> None:
        await arun(self._session.prompt(text))

    def observe(
        self,
        source: str,
        content: Any = None,
        *,
        claims: Sequence[Claim] = (),
        quality: Quality = "external_document",
    ) -> Observed:
        """Records what reached the program other than through a tool. `content` is an untrusted read."""
        return run(self._session.observe(source, content, claims, quality))

    async def aobserve(
        self,
        source: str,
        content: Any = None,
        *,
        claims: Sequence[Claim] = (),
        quality: Quality = "external_document",
    ) -> Observed:
        return await arun(self._session.observe(source, content, claims, quality))

    def decide(self, question: str, choice: str, beliefs: Sequence[str] = ()) -> str:
        """Records a choice and the beliefs behind it. A call that names it is judged on how they stand."""
        return run(self._session.decide(question, choice, beliefs))

    async def adecide(self, question: str, choice: str, beliefs: Sequence[str] = ()) -> str:
        return await arun(self._session.decide(question, choice, beliefs))

    def emit(self, kind: str, payload: Any = None) -> None:
        """Records a note. Nothing is concluded from it."""
        run(self._session.request("emit", kind=kind, payload=payload))

    async def aemit(self, kind: str, payload: Any = None) -> None:
        await arun(self._session.request("emit", kind=kind, payload=payload))

    def recall(
        self,
        query: str = "",
        *,
        unverified: bool = False,
        ceiling: str | None = None,
        limit: int | None = None,
    ) -> Recalled:
        """Searches the project's supported beliefs and, with `unverified`, what was only read."""
        return run(self._session.recall(query, unverified, ceiling, limit))

    async def arecall(
        self,
        query: str = "",
        *,
        unverified: bool = False,
        ceiling: str | None = None,
        limit: int | None = None,
    ) -> Recalled:
        return await arun(self._session.recall(query, unverified, ceiling, limit))

    def belief(self, id: str) -> dict[str, Any]:
        """Where one belief stands now. This is for the program; give the model what `recall` returns."""
        return run(self._session.belief(id))

    async def abelief(self, id: str) -> dict[str, Any]:
        return await arun(self._session.belief(id))


def conversation(guard: Guard | None) -> Conversation:
    """For an adapter that was given `guard`, or none."""
    return (guard or current())._conversation


def tool(
    grade: int | Grade | None = None,
    *,
    name: str | None = None,
    precondition: Precondition | None = None,
    ignore: Collection[str] = (),
    guard: Guard | None = None,
) -> Callable[[F], F]:
    """Puts a function, sync or async, behind `guard`, or else behind the one that is open where it is called.

    The arguments that the caller gives are judged by name, except a method's `self` or `cls`, and those
    in `ignore`, which is for what the program supplies, such as a connection.
    """
    if callable(grade):
        raise TypeError("write `@tool()`, or give a level, as in `@tool(0)`")

    def decorate(function: F) -> F:
        import inspect

        parameters = inspect.signature(function).parameters.values()
        names = [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
        rest = next((it.name for it in parameters if it.kind == it.VAR_POSITIONAL), "args")
        unjudged = {*ignore, *({"self", "cls"} & set(names[:1]))}
        known_as = name or function.__name__

        def flow(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Flow[Any]:
            given = dict(zip(names, args, strict=False))
            has_rest = len(args) > len(names)
            if has_rest:
                given[rest] = args[len(names) :]
            # `**kwargs` can take a name that a positional argument has too. Both are judged.
            labels = {}
            for key, value in kwargs.items():
                label = key
                while label in given or (label != key and label in kwargs):
                    label = f"**{label}"
                labels[key], given[label] = label, value

            def body(judged: Mapping[str, Any]) -> Any:
                values = {**given, **judged}
                positional = [values[key] for key in names[: len(args)]]
                named = {key: values[label] for key, label in labels.items()}
                return function(*positional, *(values[rest] if has_rest else ()), **named)

            arguments = {key: value for key, value in given.items() if key not in unjudged}
            return conversation(guard).session.call(
                Call(known_as, arguments, grade, None, precondition), body
            )

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await arun(flow(args, kwargs))

        def blocking(*args: Any, **kwargs: Any) -> Any:
            return run(flow(args, kwargs))

        return cast(F, wraps(function)(awaited if inspect.iscoroutinefunction(function) else blocking))

    return decorate
