"""The process that runs one attempt."""

import os
import signal
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection

from meanmap.app.queueing.jobs import Claim
from meanmap.app.workspace import Workspace
from meanmap.logs import configure_logging
from meanmap.processes import become_expendable
from meanmap.settings import Settings
from meanmap.worker.allowance import Allowance
from meanmap.worker.endings import Ended, run_to_end


@dataclass(frozen=True)
class Report:
    share: float
    stage: str


def run_attempt(settings: Settings, claim: Claim, allowance: Allowance, parent: Connection) -> None:
    from meanmap.app.execution import execute

    become_expendable()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # an init system sends it to the whole group, and the worker drains
    configure_logging(settings.log_level)
    allowance.limit_threads()
    sending = threading.Lock()

    def send(message: Report | Ended) -> None:
        with sending:
            parent.send(message)

    def work() -> None:
        execute(Workspace(settings), claim, allowance.memory_bytes, lambda share, stage: send(Report(share, stage)))

    send(run_to_end(work, claim, allowance))
    os._exit(0)  # nothing is left to tidy, and the next job is waiting
