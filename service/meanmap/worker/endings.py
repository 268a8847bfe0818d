"""How an attempt ends, and what that means for its job."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from meanmap.app.queueing.jobs import Claim
from meanmap.core.problems import Problem, StorageFull, Unavailable
from meanmap.logs import facts
from meanmap.store.database import Database
from meanmap.worker.allowance import Allowance

log = logging.getLogger(__name__)

_MOST_INTERRUPTIONS = 5

_CRASHED = Problem(
    "crashed",
    f"The job's process was lost {_MOST_INTERRUPTIONS} times. The usual cause is a container with less memory than "
    "MEANMAP_JOB_MEMORY_BYTES promises; the worker's log has the exit codes.",
)


@dataclass(frozen=True)
class Ended:
    problem: Problem | None = None


def run_to_end(work: Callable[[], None], claim: Claim, allowance: Allowance) -> Ended:
    """Whatever `work` raises becomes a problem that the job's caller may see."""
    try:
        work()
    except Problem as problem:
        return Ended(problem)
    except MemoryError:
        return Ended(allowance.out_of_memory())
    except Exception:
        log.exception("job raised", extra=facts(job=claim.job_id))
        detail = f"The job met a fault in meanmap. Please report it, with the worker's log for {claim.job_id}."
        return Ended(Problem("internal_error", detail))
    return Ended()


def settle(database: Database, claim: Claim, attempt: Callable[[Claim], Ended | None]) -> None:
    """Make an attempt and record its failure. One that is cut off (None) leaves the job running, for another."""
    about = partial(facts, job=claim.job_id, attempt=claim.attempt)
    log.info("attempt started", extra=about())
    ended = Ended(_CRASHED) if claim.interruptions >= _MOST_INTERRUPTIONS else attempt(claim)
    problem = ended.problem if ended else None
    passing = isinstance(problem, Unavailable) and not isinstance(problem, StorageFull)
    if ended is None or (passing and claim.interruptions + 1 < _MOST_INTERRUPTIONS):
        time.sleep(2**claim.interruptions if passing else 0)
        return
    if problem:
        database.patiently(partial(claim.fail, problem=problem))
    log.info("attempt ended", extra=about(code=problem and problem.code))
