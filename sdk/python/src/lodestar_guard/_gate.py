"""The `lodestar runtime gate` process, and the pipes to it.

No thread reads replies on others' behalf, since each hand-over costs as much as the gate's own work.
Whoever waits, a thread or an event loop, reads what has come and passes on what is not its own.
"""

from __future__ import annotations

import fcntl
import json
import os
import select
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from ._errors import GateError

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Reply = dict[str, Any]

READY = 0
"""The id under which the gate's first line is delivered."""

_ENDED: Reply = {}


def find_binary() -> str:
    """The `lodestar` of this package's wheel. `PATH` is not searched, as an agent may write there."""
    if named := os.environ.get("LODESTAR_BINARY"):
        return named
    import sysconfig

    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folders = [
        sysconfig.get_path("scripts"),
        # For `pip install --user` or `--prefix`, and then for `--target`.
        os.path.normpath(os.path.join(package, "../../../bin")),
        os.path.join(package, "bin"),
    ]
    for folder in folders:
        if os.access(path := os.path.join(folder, "lodestar"), os.X_OK):
            return path
    raise GateError(
        f"there is no `lodestar` in {folders[0]}; install the lodestar-guard wheel, "
        "or name the binary with `binary=` or LODESTAR_BINARY"
    )


class _Descriptor:
    """Closed only once nothing refers to it, so that no thread can be left waiting on a reused number."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self.number)


def _pipe() -> tuple[_Descriptor, _Descriptor]:
    reading, writing = os.pipe()
    return _Descriptor(reading), _Descriptor(writing)


class _Waiter:
    """A thread that waits for a reply. Another that reads the reply first rings its bell."""

    def __init__(self, replies: _Descriptor) -> None:
        self.reply: Reply | None = None
        self._thread = 0
        self._bell, self._rope = _pipe()
        self._poll = select.poll()
        self._poll.register(replies.number, select.POLLIN)
        self._poll.register(self._bell.number, select.POLLIN)

    def claim(self) -> None:
        self.reply, self._thread = None, threading.get_ident()

    def deliver(self, reply: Reply) -> None:
        self.reply = reply
        if threading.get_ident() != self._thread:
            os.write(self._rope.number, b".")

    def wait(self, read: Callable[[], None]) -> Reply:
        while self.reply is None:
            for number, _ in self._poll.poll():
                if number == self._bell.number:
                    os.read(number, 64)
                else:
                    read()
        return self.reply


class Gate:
    """A running gate. Any thread or event loop may use it."""

    def __init__(self, command: Sequence[str], folder: str | os.PathLike[str] | None) -> None:
        (its_input, self._requests), (self._replies, its_output) = _pipe(), _pipe()
        try:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=its_input.number,
                stdout=its_output.number,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise GateError(f"{command[0]} could not be started: {error}") from error
        os.set_blocking(self._requests.number, False)
        os.set_blocking(self._replies.number, False)
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.fcntl(self._requests.number, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._owner = os.getpid()
        self._reading, self._writing = threading.Lock(), threading.RLock()
        self._unread = bytearray()
        self._waiting: dict[int, Callable[[Reply], None]] = {}
        self._idle: list[_Waiter] = []
        self._loops: WeakSet[AbstractEventLoop] = WeakSet()
        self._last_words: deque[str] = deque(maxlen=20)
        self._relay = threading.Thread(target=_relay, args=(self._process, self._last_words), daemon=True)
        self._relay.start()
        self.ending: str | None = None
        """Why it takes no more requests."""

    def ask(self, id: int, line: bytes) -> Reply:
        """Writes a line, and waits for the next one with `id`."""
        self._check_owner()
        try:
            waiter = self._idle.pop()
        except IndexError:
            waiter = _Waiter(self._replies)
        waiter.claim()
        self._waiting[id] = waiter.deliver
        try:
            self._write(line)
            reply = waiter.wait(self._read)
        finally:
            self._waiting.pop(id, None)
        self._idle.append(waiter)
        return self._checked(reply)

    async def aask(self, id: int, line: bytes) -> Reply:
        """As `ask`, for a task."""
        import asyncio

        self._check_owner()
        loop, thread = asyncio.get_running_loop(), threading.get_ident()
        if loop not in self._loops:
            self._watch(loop)
        future: asyncio.Future[Reply] = loop.create_future()

        def settle(reply: Reply) -> None:
            if not future.done():
                future.set_result(reply)

        def deliver(reply: Reply) -> None:
            # Its loop may have been closed.
            with suppress(RuntimeError):
                if threading.get_ident() == thread:
                    settle(reply)
                else:
                    loop.call_soon_threadsafe(settle, reply)

        self._waiting[id] = deliver
        try:
            self._write(line)
            return self._checked(await future)
        finally:
            self._waiting.pop(id, None)

    def post(self, line: bytes) -> None:
        """Writes a line whose reply nobody waits for, if the gate is still there."""
        with suppress(GateError):
            self._check_owner()
            self._write(line)

    def reap(self) -> bool:
        """Waits for the process to end, and says whether it ended well."""
        return self._process.wait() == 0

    def _check_owner(self) -> None:
        if os.getpid() != self._owner:
            raise GateError("a Guard cannot be used after a fork; open one in each process")

    def _checked(self, reply: Reply) -> Reply:
        if reply is _ENDED:
            raise GateError(self.ending)
        if reply["type"] == "error":
            raise GateError(reply["message"])
        return reply

    def _watch(self, loop: AbstractEventLoop) -> None:
        # The loop has a descriptor of its own, which it gives up by itself when the gate ends.
        own = _Descriptor(os.dup(self._replies.number))

        def read() -> None:
            self._read()
            if self.ending:
                loop.remove_reader(own.number)

        loop.add_reader(own.number, read)
        self._loops.add(loop)

    def _write(self, line: bytes) -> None:
        with self._writing:
            if self.ending:
                raise GateError(self.ending)
            rest = memoryview(line)
            try:
                while rest:
                    try:
                        rest = rest[os.write(self._requests.number, rest) :]
                    except BlockingIOError:
                        # The gate reads on whether or not its replies are read, so this is brief.
                        poll = select.poll()
                        poll.register(self._requests.number, select.POLLOUT)
                        poll.poll()
            except BrokenPipeError:
                self._end(None)
                raise GateError(self.ending) from None
            except BaseException:
                self._end("the program was interrupted in the middle of a request")
                raise

    def _read(self) -> None:
        with self._reading:
            try:
                data = os.read(self._replies.number, 1 << 16)
                self._unread += data
                if not data:
                    self._end(None)
                elif b"\n" in data:
                    *lines, self._unread = self._unread.split(b"\n")
                    for line in lines:
                        self._route(json.loads(line.decode()))
            except BlockingIOError:
                pass
            except (ValueError, LookupError, TypeError):
                self._end(f"what it wrote is not Lodestar's protocol; is {self._process.args!r} right?")
            except BaseException:
                self._end("the program was interrupted in the middle of a reply")
                raise

    def _route(self, reply: Reply) -> None:
        id = READY if reply["type"] == "ready" else reply.get("id")
        if id is None:
            # Somebody would wait for ever.
            self._end(reply["message"])
        elif deliver := self._waiting.pop(id, None):
            deliver(reply)

    def _end(self, fault: str | None) -> None:
        if not self.ending:
            if fault:
                self._process.terminate()
            else:
                self._relay.join(1)
                fault = "".join(self._last_words).strip() or f"exit status {self._process.poll()}"
            self.ending = f"Lodestar's gate has ended, so no tool runs: {fault}"
        for id in list(self._waiting):
            if deliver := self._waiting.pop(id, None):
                deliver(_ENDED)


def _relay(process: subprocess.Popen[bytes], last_words: deque[str]) -> None:
    """Passes on the gate's warnings, and keeps the last to say why it ended."""
    assert process.stderr
    with process.stderr:
        for line in process.stderr:
            last_words.append(line.decode(errors="replace"))
            with suppress(OSError):
                os.write(2, line)
    process.wait()
