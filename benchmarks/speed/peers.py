"""Other tools, each in a virtual environment of its own under .venvs/, built on first use."""

import json
import signal
import subprocess
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed.figures import note
from benchmarks.speed.problems import Problem
from meanmap.core.cpus import available_cpus

ROOT = Path(__file__).parents[2]
SAME_OBJECTIVE = 1e-6

_PATIENCE = 15.0  # seconds a fit
_ONE_THREAD = ("liblinear", "liblinear-dual", "saga")
_FITTERS = ("scikit-learn", "glum", "cleanlab", "threadpoolctl")


def environment(name: str, requirements: Sequence[str]) -> Path:
    """The Python of an environment that has `requirements`."""
    folder, wanted = ROOT / ".venvs" / name, "\n".join(requirements)
    python, installed = folder / "bin" / "python", folder / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted:
        note(f"installing {', '.join(requirements)} in {folder.relative_to(ROOT)}")
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(wanted)
    return python


@dataclass(frozen=True)
class Peer:
    name: str
    seconds: float
    finished: bool = True  # otherwise `seconds` is when it was stopped

    def __str__(self) -> str:
        return f"{self.name}, {self.seconds:.2f} s" if self.finished else f"{self.name}: over {self.seconds:g} s"


def fastest_solver(problem: Problem, solvers: Sequence[str], objective: float) -> Peer:
    """The first to come within 1e-6 of `objective`, on every core or on one. List the likely winner first."""
    best = Peer(", ".join(solvers), _PATIENCE, finished=False)
    with TemporaryDirectory() as folder:
        problem.save(Path(folder))
        for solver in solvers:
            for threads in sorted({1, 1 if solver in _ONE_THREAD else available_cpus()}, reverse=True):
                goal = f"--objective={objective + SAME_OBJECTIVE!r}"
                results = _run(folder, solver, f"--threads={threads}", goal, f"--limit={best.seconds}")
                if not results:
                    note(f"{solver}, threads {threads}: not there after {best.seconds:.2f} s")
                    continue
                result = min(results, key=lambda each: each["seconds"])
                best, excess = Peer(result["name"], result["seconds"]), result["objective"] - objective
                note(f"{best}, threads {threads}: objective {excess:+.0e} on ours")
                if excess < -SAME_OBJECTIVE:
                    raise RuntimeError(f"{best.name} found a lower objective, so the times do not compare.")
    return best


def clean_learning(problem: Problem) -> dict[str, Any]:
    """The name, seconds and weights of cleanlab's fit to noisy labels, at its quickest setting."""
    with TemporaryDirectory() as folder:
        problem.save(Path(folder))
        results = _run(folder, "cleanlab", "--threads=1")
        limit = min(each["seconds"] for each in results)
        results += _run(folder, "cleanlab", f"--threads={available_cpus()}", f"--limit={limit}")
    return min(results, key=lambda each: each["seconds"])


def _run(*arguments: str) -> list[dict[str, Any]]:
    command = [environment("fit", _FITTERS), "-m", "benchmarks.speed.peer_fit"]
    process = subprocess.run([*command, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode != -signal.SIGALRM:
        process.check_returncode()
    return [json.loads(line) for line in process.stdout.splitlines()]
