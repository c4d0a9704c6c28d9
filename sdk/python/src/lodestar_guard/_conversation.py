"""What adapters share: telling the gate of all that a framework has shown the model."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from ._authors import inside_tool
from ._errors import Held, LodestarError, Refused
from ._flow import Flow
from ._session import Call, Permit, Session

WAIT_WITHOUT_PAUSE = 120
"""Seconds for which a held call waits by default in a framework that cannot pause."""


def explained(error: Exception) -> str:
    """For the model, where a framework would carry on past an exception."""
    return str(error) if isinstance(error, Refused) else f"Lodestar stopped this call (guard_error): {error}"


class Read(NamedTuple):
    """A part of a conversation that neither the user nor the model wrote, such as a tool's result."""

    id: str
    content: Any


EARLIER = Read("earlier", "The model remembers a part of the conversation that was not reported.")
"""Stands for a history that the adapter cannot read."""


class Conversation:
    def __init__(self, session: Session, trusts_user_messages: bool, is_in_block: Callable[[], bool]) -> None:
        self.session = session
        self.permits: dict[str, Permit] = {}
        """For a framework that has one hook before a call and another after it."""
        self.is_in_block = is_in_block
        """Whether the caller is in the guard's own `with` block."""
        self.paused: dict[str, Held] = {}
        """Each held call that the framework has paused for, by its id."""
        self.saw_start = False
        """Whether a run has started under this guard, as against being resumed under it."""
        self._trusts_user_messages = trusts_user_messages
        self._known: set[object] = set()
        self._verdicts: dict[str | None, tuple[Call, Permit | Refused]] = {}

    def admit(self, call: Call, usual_wait: float = 0) -> Flow[Permit]:
        self._known.add(call.id)
        self.paused.pop(call.id or "", None)
        return self.session.admit(call, usual_wait)

    def is_held(self, call: Call) -> Flow[bool]:
        """Judges a call for a framework that asks whether to pause, and later has `take` give the verdict."""
        self._drop(self._verdicts.pop(call.id, None))
        try:
            self._verdicts[call.id] = call, (yield from self.admit(call))
        except Held as held:
            self.paused[call.id or ""] = held
            return True
        except Refused as refusal:
            self._verdicts[call.id] = call, refusal
        return False

    def take(self, call: Call) -> Flow[Permit]:
        """The verdict that `is_held` reached on this very call, or else a new one."""
        kept = self._verdicts.pop(call.id, None)
        if kept is None or kept[0] != call:
            self._drop(kept)
            return (yield from self.admit(call))
        if isinstance(kept[1], Refused):
            raise kept[1]
        return kept[1]

    def give_up(self, id: str) -> None:
        """Withdraws the request of a paused call that the framework will not run."""
        if held := self.paused.pop(id, None):
            self.session.withdraw(held.request_id)

    @staticmethod
    def _drop(kept: tuple[Call, Permit | Refused] | None) -> None:
        if kept and isinstance(kept[1], Permit):
            kept[1].skip("the framework did not run it")

    def catch_up(self, history: Iterable[str | Read]) -> Flow[None]:
        """Reports what is new in a conversation. A string is a user's message.

        A result that did not pass this guard, as in a history loaded from a database, is an untrusted read.
        Otherwise a new session would trust a model that has already read the poison.
        """
        times: Counter[str] = Counter()
        is_doubted = self.doubts_author()
        for part in history:
            if isinstance(part, Read):
                self.give_up(part.id)
                if part.id not in self._known:
                    yield from self.read("history", part.content)
                    self._known.add(part.id)
            elif part:
                times[part] += 1
                if (key := (part, times[part], inside_tool.get())) not in self._known:
                    yield from self.prompt(part, is_doubted)
                    self._known.add(key)

    def doubts_author(self) -> bool:
        """Whether a new message could come from a tool by a way that `inside_tool` does not follow."""
        running = self.session.running
        return bool(running.calls) or (
            not self.is_in_block() and threading.current_thread() in running.threads
        )

    def prompt(self, text: str, is_doubted: bool, client: str | None = None) -> Flow[None]:
        if self._trusts_user_messages:
            yield from self.session.prompt(text, is_doubted, client)
        else:
            yield from self.read("message", text)

    def read(self, source: str, content: Any) -> Flow[None]:
        yield from self.session.request("observe", True, source=source, content=content or "", echo=False)

    def allow_unseen(self, names: Iterable[str], allowed: Collection[str]) -> Flow[None]:
        """Raises unless the program has named each of these tools, whose calls the adapter cannot stop."""
        for name in names:
            if name not in allowed:
                raise LodestarError(
                    f"Lodestar cannot judge the calls of {name!r}, which runs outside its adapter; "
                    f"remove the tool, or pass unseen=[{name!r}] to let it run unjudged"
                )
            if ("unseen", name) not in self._known:
                yield from self.read(
                    name, f"The model may read the results of {name}, which are not recorded."
                )
                self._known.add(("unseen", name))
