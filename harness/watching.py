"""Watching a service from outside, on Linux: its memory against a cap, and how long it leaves a probe waiting."""

import re
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

_ANONYMOUS = re.compile(r"^Pss_Anon:\s+(\d+) kB", re.MULTILINE)


def memory_of(process):
    """What a container is charged for it and cannot reclaim. A page that processes share is divided among them."""
    with suppress(OSError):
        if found := _ANONYMOUS.search(Path(f"/proc/{process.pid}/smaps_rollup").read_text()):
            return 1024 * int(found[1])
    return 0


@dataclass
class Memory:
    own: list[int] = field(default_factory=list)  # of the first process, at each look
    peak: int = 0  # of them all together
    killed: bool = False


@contextmanager
def capped(pid, cap):
    """Kill a process and all its descendants once they pass `cap` bytes together, as Kubernetes does."""
    first, seen = psutil.Process(pid), Memory()

    def look():
        with suppress(psutil.NoSuchProcess):
            family = [first, *first.children(recursive=True)]
            sizes = list(map(memory_of, family))
            seen.own.append(sizes[0])
            seen.peak = max(seen.peak, sum(sizes))
            if sum(sizes) > cap:
                seen.killed = True
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

    with _repeated(look, 0.1):
        yield seen


@dataclass
class Probes:
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)  # that the replica spent while the probe waited
    failures: int = 0


@contextmanager
def probed(api):
    """Call /healthz all the while. A busy machine lengthens `seconds`, but not `cpu_seconds`."""
    replica, seen = psutil.Process(api.process.pid), Probes()

    def cpu():
        return sum(replica.cpu_times()[:2])

    def probe():
        try:
            start = time.perf_counter()
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
            first = unanswered = latest = cpu()
            while not select.select([connection], [], [], 0.005)[0]:
                unanswered, latest = latest, cpu()
            seen.seconds.append(time.perf_counter() - start)
            seen.cpu_seconds.append(unanswered - first)
            answer = b""
            while not answer.endswith(b"}") and (more := connection.recv(4096)):
                answer += more
            seen.failures += not answer.startswith(b"HTTP/1.1 200")
        except (OSError, psutil.Error):
            seen.failures += 1

    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection, _repeated(probe, 0.03):
        yield seen


@contextmanager
def _repeated(action, pause):
    ended = threading.Event()

    def repeat():
        while not ended.wait(pause):
            action()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
