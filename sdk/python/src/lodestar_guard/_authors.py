"""Whether a prompt may be a model's. An agent that a tool starts gets its prompt from one."""

import threading
from contextvars import ContextVar
from weakref import WeakSet

inside_tool = ContextVar("lodestar_inside_tool", default=False)
"""True in a tool, and in the tasks that it starts. A new thread does not inherit it."""


class Running:
    """One guard's running tools, and the threads that they may have left behind."""

    def __init__(self) -> None:
        self.calls: dict[object, list[threading.Thread]] = {}
        """Each with the threads that there were when it started."""
        self.threads: WeakSet[threading.Thread] = WeakSet()

    def start(self, call: object) -> None:
        self.calls[call] = threading.enumerate()

    def end(self, call: object) -> None:
        before, now = self.calls.get(call), threading.enumerate()
        if before is not None and before != now:
            self.threads.update(set(now).difference(before))
        self.calls.pop(call, None)
