"""Running a function in a child process, within the replica's budget.

A thread could not be held to a memory limit, would keep the interpreter's lock through a long parse, and would leave
the heap fragmented. A child that needs too much is stopped alone, and all its memory goes back when it ends.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

import psutil

from meanmap.app.serving.budget import Budget, Reservation
from meanmap.core.limits import MIB
from meanmap.core.problems import Busy, Problem
from meanmap.processes import become_expendable, private_memory

Result = TypeVar("Result")

DRAINING = signal.SIGURG  # one that a process ignores until it is ready to handle it

_MEASURE_SECONDS = 0.01  # in which a process can take some 30 MB
_COPIED_BYTES = 32 * MIB  # of the fork server's pages, which a child copies by touching them


class Children:
    def __init__(self, budget: Budget, preload: str, draining: threading.Event) -> None:
        """The fork server imports the module `preload`. Children get DRAINING once `draining` is set."""
        self._budget, self._preload, self._draining = budget, preload, draining

    def run(self, work: Callable[[], Result], estimate: int, deadline: float) -> Result:
        """Blocks. `work` may raise only a Problem. If others crowd it out, it is run again when it can be alone."""
        with self._budget.reserve("child", estimate + _COPIED_BYTES, deadline) as reservation, suppress(Busy):
            return self._watched(work, reservation)
        with self._budget.reserve("child", self._budget.total) as reservation:
            return self._watched(work, reservation)

    def _watched(self, work: Callable[[], Result], reservation: Reservation) -> Result:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([self._preload])
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(work, theirs))
        with ours:
            with theirs:
                child.start()
            try:
                assert child.pid is not None
                self._watch(child.pid, ours, reservation)
                outcome: Result | Problem = ours.recv()
            except EOFError:  # the system killed it first
                outcome = self._budget.out_of_memory()
            finally:
                child.kill()
                child.join()
                child.close()
        if isinstance(outcome, Problem):
            raise outcome
        return outcome

    def _watch(self, child: int, answer: Connection, reservation: Reservation) -> None:
        """Until it answers or dies."""
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            inherited = self._budget.fork_server_bytes = private_memory(psutil.Process(child).ppid())
            while not answer.poll(_MEASURE_SECONDS):
                if problem := self._budget.check(reservation, private_memory(child) - inherited + _COPIED_BYTES):
                    raise problem
                if self._draining.is_set():
                    os.kill(child, DRAINING)


def _work(work: Callable[[], object], parent: Connection) -> None:
    become_expendable()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # an init system sends it to the whole group, and the replica drains
    os.nice(5)  # small predictions come first
    try:
        parent.send(work())
    except Problem as problem:
        parent.send(problem)
    os._exit(0)
