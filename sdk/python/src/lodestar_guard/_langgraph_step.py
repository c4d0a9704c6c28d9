"""Pausing a LangGraph task for a hold, without disturbing the interrupts of its tools.

LangGraph runs a paused task again from its start. It keeps the task's resume values in a list in the
checkpoint, and the nth `interrupt()` gets the nth value. A hold puts a record in that list, which says how
many values to pass over and what the finished calls gave. So it serves a new guard or process too.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

from langgraph.types import interrupt

from ._errors import Held

_RESULTS = "lodestar.results"


class Step:
    """One run of a task that calls tools."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._settings = config.get("configurable", {})
        self.can_pause = self._settings.get("__pregel_checkpointer") is not None
        self.holds: list[Held] = []
        self.results: dict[str, Any] = {}
        """What each finished call gave, by its id."""
        self._has_record = False
        if self.can_pause:
            self._pad = self._settings["__pregel_scratchpad"]
            self._start = self._pad.interrupt_counter()
            self._go_to(self._start + self._take_up())

    def pause_if_held(self) -> None:
        """Call it once every call has ended or been held."""
        if not self.holds:
            return
        values, held = self._pad.resume, self.holds[0]
        # The answers that were read so far were for calls that will not run again.
        spent = self._pad.interrupt_counter() - self._start
        # A value that is still unread is no signature, and must not keep this from pausing.
        unread = self._pad.get_null_resume(True)
        if self._has_record and unread is not None:
            # It answers a tool that asked a question after its grant, and whose new start is held.
            values.append(unread)
        if not self._has_record:
            values.insert(self._start, None)
            spent += 1
        values[self._start] = {_RESULTS: self.results, "spent": spent, "paused_at": len(values)}
        self._save()
        self._go_to(len(values))
        interrupt({"lodestar": {"request_id": held.request_id, "tool": held.tool, "reason": held.reason}})

    def _take_up(self) -> int:
        """Reads the record of an earlier hold, and gives the number of values that are not for the tools."""
        values = self._pad.resume
        record = values[self._start] if self._start < len(values) else None
        if not isinstance(record, dict) or _RESULTS not in record:
            return 0
        self._has_record, self.results = True, dict(record[_RESULTS])
        if (end := record["paused_at"]) is not None:
            # The newest value answers the hold. It is in the list if it was given by id.
            self._pad.get_null_resume(True)
            del values[end:]
            record = {**record, "spent": record["spent"] + 1, "paused_at": None}
            values[self._start : self._start + 1] = [record, None]
        self._save()
        return int(record["spent"])

    def _go_to(self, index: int) -> None:
        # The scratchpad is a frozen dataclass.
        object.__setattr__(self._pad, "interrupt_counter", count(index).__next__)

    def _save(self) -> None:
        self._settings["__pregel_send"]([("__resume__", list(self._pad.resume))])
