"""Whether a worker has room for a job.

It has `worker_jobs` slots for jobs of any size, and one spare, in which small jobs go past long ones.
"""

import threading
import time
from dataclasses import dataclass

LONG_SECONDS = 2  # until a job has run this long, to wait for it costs less than to share its cores


@dataclass(frozen=True, eq=False)
class Slot:
    is_spare: bool
    taken_at: float


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self._taken: list[Slot] = []
        self._changed = threading.Condition()

    def take(self, is_small: bool) -> Slot | None:
        with self._changed:
            if (slot := self._free(is_small)) is not None:
                self._taken.append(slot)
            return slot

    def release(self, slot: Slot) -> None:
        with self._changed:
            self._taken.remove(slot)
            self._changed.notify_all()

    def wait_for_room(self, is_small: bool) -> None:
        with self._changed:
            while self._free(is_small) is None:
                self._changed.wait(LONG_SECONDS / 10 if is_small else None)  # the spare opens as time passes

    def _free(self, is_small: bool) -> Slot | None:
        now = time.monotonic()
        if sum(not slot.is_spare for slot in self._taken) < self._count:
            return Slot(is_spare=False, taken_at=now)
        if is_small and all(not slot.is_spare and now - slot.taken_at >= LONG_SECONDS for slot in self._taken):
            return Slot(is_spare=True, taken_at=now)
        return None
