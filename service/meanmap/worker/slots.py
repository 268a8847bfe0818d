"""Whether a worker has room for a job.

It has `worker_jobs` slots for jobs of any size, and one spare, in which small jobs go past long ones. Queues that find
no room take turns, or the one that is polled most often would win nearly every slot.
"""

import math
import threading
import time
from dataclasses import dataclass

from meanmap.store.queue import SMALL

LONG_SECONDS = 2  # until a job has run this long, to wait for it costs less than to share its cores
_LOOK_SECONDS = 0.2  # the spare opens, and a turn lapses, as time passes


@dataclass(frozen=True, eq=False)
class Slot:
    is_spare: bool
    taken_at: float


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self._taken: list[Slot] = []
        self._turns: dict[str, float] = {}  # the queues in line, and when the turn of each lapses
        self._changed = threading.Condition()

    @property
    def are_overfull(self) -> bool:
        """If not, a job in the spare slot is in nobody's way."""
        return len(self._taken) > self._count

    def take(self, queue: str) -> Slot | None:
        with self._changed:
            if (slot := self._free(queue)) is not None:
                self._taken.append(slot)
                self._turns.pop(queue, None)
            return slot

    def release(self, slot: Slot) -> None:
        with self._changed:
            self._taken.remove(slot)
            self._changed.notify_all()

    def wait_for_turn(self, queue: str, seconds: float) -> None:
        """Then a slot is kept for the queue's next job, for so many seconds."""
        with self._changed:
            while self._free(queue) is None:
                self._turns[queue] = math.inf
                self._changed.wait(_LOOK_SECONDS)
            self._turns[queue] = time.monotonic() + seconds

    def pass_turn(self, queue: str) -> None:
        with self._changed:
            self._turns.pop(queue, None)
            self._changed.notify_all()

    def _free(self, queue: str) -> Slot | None:
        now = time.monotonic()
        self._turns = {name: lapses for name, lapses in self._turns.items() if lapses > now}
        ahead = [*self._turns, queue].index(queue)
        if sum(not slot.is_spare for slot in self._taken) + ahead < self._count:
            return Slot(is_spare=False, taken_at=now)
        all_are_long = all(not slot.is_spare and now - slot.taken_at >= LONG_SECONDS for slot in self._taken)
        if queue == SMALL and len(self._taken) == self._count and all_are_long:
            return Slot(is_spare=True, taken_at=now)
        return None
