"""Real processes on loopback, each stopped by its own id."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

_reservations = []


def free_port():
    """One that stays free: below the range of outgoing connections, and reserved among tests by holding it for UDP."""
    while True:
        address = ("127.0.0.1", 20_000 + secrets.randbelow(12_000))
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            socket.create_server(address).close()
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return address[1]


def eventually(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(0.05)
    return value


COMMON_SETTINGS = {}  # for every process; the tests fill it in, and benchmarks keep the defaults


def environment(**settings):
    """This process's, with `settings` as the only MEANMAP_ variables."""
    settings = COMMON_SETTINGS | settings
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MEANMAP_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of many processes would compile meanmap anew
    return inherited | {f"MEANMAP_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


@contextmanager
def running(command, log, **options):
    """Run `command` in a process group of its own, and end the whole group afterwards."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


MEANMAP = [sys.executable, "-m", "meanmap"]


def meanmap(*arguments, **settings):
    """Run a command to its end."""
    command = [*MEANMAP, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=120)
