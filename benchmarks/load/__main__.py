"""A mixed load on PostgreSQL, replicas and workers. It fails on any error, lost job, slow probe or growth of memory.

Each replica and worker is killed, with its children, if together they pass the cap. It needs Linux and PostgreSQL.
"""

import argparse
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.load.callers import Callers
from harness.postgres import cluster
from harness.processes import MEANMAP, environment, meanmap, running
from harness.service import service
from harness.watching import capped, probed
from meanmap.core.limits import MIB

_SHARE = 0.75  # of the cap: what a replica or a job would take by default, were the cap its container's
_PROBE_CPU_SECONDS = 0.1
_MOST_GROWTH = 1.1


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.load", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--replicas", type=int, default=2)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cap", type=int, default=1024, help="in MiB, for each replica and each worker")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes and files are cleared away
    with ExitStack() as stack:
        replicas, workers = _deploy(stack, arguments)
        processes = [*(each.process for each in replicas), *workers]
        callers = Callers(replicas)
        memories = [stack.enter_context(capped(each.pid, arguments.cap * MIB)) for each in processes]
        probes = [stack.enter_context(probed(each)) for each in replicas]
        errors = _load(callers, 60 * arguments.minutes)
    _print_requests(callers)
    if not _print_findings(callers, errors, memories, probes):
        raise SystemExit(1)


def _deploy(stack, arguments):
    folder, memory = Path(stack.enter_context(TemporaryDirectory())), int(_SHARE * arguments.cap * MIB)
    settings = {"database_url": stack.enter_context(cluster()).new_database(), "api_key": "a-made-up-key"}
    settings |= {"api_memory_bytes": memory, "job_memory_bytes": memory}
    meanmap("migrate", **settings).check_returncode()

    def worker(name):
        variables = environment(data_dir=folder / name, **settings)
        return running([*MEANMAP, "worker"], folder / f"{name}.log", env=variables)

    workers = [stack.enter_context(worker(f"worker-{number}")) for number in range(arguments.workers)]
    replicas = [service(folder / f"replica-{number}", "api", **settings) for number in range(arguments.replicas)]
    return list(map(stack.enter_context, replicas)), workers


def _load(callers, seconds):
    """What went wrong, with how often."""
    end, rounds = time.monotonic() + seconds, callers.rounds()

    def keep_calling(work, pause):
        errors = Counter()
        while time.monotonic() < end:
            try:
                work()
            except (AssertionError, httpx.TransportError) as error:
                errors[f"{work.__name__}: {error!r}"[:300]] += 1
            time.sleep(pause)
        return errors

    with ThreadPoolExecutor(len(rounds)) as pool:
        try:
            return sum(pool.map(keep_calling, *zip(*rounds, strict=True)), Counter())
        finally:
            end = 0


def _print_requests(callers):
    print("| work | statuses | median, s | longest, s |\n|---|---|---|---|")
    for work, statuses in sorted(callers.statuses.items()):
        counts = ", ".join(f"{count:,} × {status}" for status, count in sorted(statuses.items()))
        print(f"| {work} | {counts} | {np.median(callers.seconds[work]):.3f} | {max(callers.seconds[work]):.2f} |")


def _print_findings(callers, errors, memories, probes):
    """Whether all are good."""
    statuses = sum(callers.statuses.values(), Counter())
    failed = sum(count for status, count in statuses.items() if status >= 500)
    lost = sum(status != "succeeded" for status in callers.jobs.values())
    cpu, seconds = (max(max(getattr(each, name)) for each in probes) for name in ("cpu_seconds", "seconds"))
    findings = [
        (f"5xx: {failed} of {statuses.total():,} answers", not failed),
        (f"rounds that went wrong: {errors.total()}", not errors),
        (f"lost or failed jobs: {lost} of {len(callers.jobs)}", not lost),
        (
            f"/healthz at worst: {1000 * cpu:.0f} ms of the replica's CPU, {1000 * seconds:.0f} ms in all",
            cpu <= _PROBE_CPU_SECONDS and not any(each.failures for each in probes),
        ),
    ]
    for number, memory in enumerate(memories):
        # The first third is for warming up. The low points show what is kept, and not what is in flight.
        thirds = [np.percentile(each, 10) / MIB for each in np.array_split(memory.own, 3)]
        name, trend = "replica" if number < len(probes) else "worker", " → ".join(f"{each:.0f}" for each in thirds)
        said = f"{name}: keeps {trend} MiB by thirds of the run, and peaks at {memory.peak / MIB:.0f} with its children"
        findings.append(
            (said + ", and was killed" * memory.killed, not memory.killed and thirds[2] <= _MOST_GROWTH * thirds[1])
        )
    print()
    for said, is_good in findings:
        print("ok  " if is_good else "BAD ", said)
    for error, count in errors.most_common(20):
        print(f"     {count} × {error}")
    return all(is_good for _, is_good in findings)


if __name__ == "__main__":
    main()
