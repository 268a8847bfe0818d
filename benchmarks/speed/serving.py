"""Predictions over HTTP beside MLServer and MLflow: one process each, the same weights, loaded by wrk.

meanmap checks a key, counts and logs every request. The peers do none of that, and MLServer's worker pool and gzip
are off too, which is its quickest.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, note
from benchmarks.speed.peers import ROOT, environment
from harness.processes import eventually, free_port, running
from harness.service import ok

_FEATURES, _CONNECTIONS, _SECONDS, _ROUNDS = 20, 16, 3, 3
KEY = "a-made-up-key"
_JSON_LENGTH = "Inference-Header-Content-Length"
_PEERS = {
    "mlserver": ("mlserver==1.7.1", "mlserver-sklearn==1.7.1", "fastapi<0.116", "httptools"),
    "mlflow": ("mlflow-skinny", "scikit-learn", "pandas", "uvicorn[standard]", "skops"),
}
_QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "OTEL_SDK_DISABLED": "true"}

_WRK_SCRIPT = """
wrk.method, wrk.body = "POST", io.open("body", "rb"):read("*a")
function done(summary, latency)
  local e = summary.errors
  local failed = e.connect + e.read + e.write + e.status + e.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, failed)
end
"""


@dataclass(frozen=True)
class Speed:
    per_second: float
    p99_ms: float

    def __str__(self) -> str:
        return f"{self.per_second:,.0f} requests/s, p99 {self.p99_ms:.1f} ms"


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    probabilities: Callable[[httpx.Response], object]
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def answer(self) -> np.ndarray:
        reply = httpx.post(self.url, content=self.body, headers=self.headers, timeout=60, trust_env=False)
        return np.ravel(self.probabilities(reply.raise_for_status()))

    def speed(self, folder: Path) -> Speed:
        (folder / "body").write_bytes(self.body)
        (folder / "post.lua").write_text(_WRK_SCRIPT)
        headers = [f"--header={name}: {value}" for name, value in self.headers.items()]
        load = ["--threads=1", f"--connections={_CONNECTIONS}", f"--duration={_SECONDS}s", "--timeout=30s"]
        output = subprocess.check_output(["wrk", *load, "--script=post.lua", *headers, self.url], cwd=folder, text=True)
        per_second, p99_ms, failed = map(float, output.splitlines()[-1].split())
        if failed:
            raise RuntimeError(f"{failed:.0f} requests to {self.url} failed.")
        return Speed(per_second, p99_ms)


def predictions() -> Iterator[Figure]:
    if not shutil.which("wrk"):
        raise SystemExit("This section needs wrk, the HTTP load generator.")
    random = np.random.default_rng(0)
    x = random.normal(size=(1000, _FEATURES)).round(6)
    frame = pd.DataFrame(x).add_prefix("x")
    labels = (x @ random.normal(size=_FEATURES) + random.logistic(size=len(x)) > 0).astype(int)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        api = stack.enter_context(temporary_service(api_key=KEY))
        model = api.fit(frame.assign(y=labels), {"kind": "labels", "column": "y"})["id"]
        ok(api.put("/v1/aliases/live", json={"model": model}))
        (folder / "theta.json").write_text(api.get("/v1/models/live/theta").text)
        mlserver, mlflow = (stack.enter_context(_peer(name, folder)) for name in _PEERS)

        one = _race(
            folder, [rows_call(api.url, frame[:1]), _mlserver_call(mlserver, x[:1]), _mlflow_call(mlflow, x[:1])]
        )
        many = _race(folder, [_binary_call(api.url, x), _mlserver_call(mlserver, x)])

    for work, ours, name, theirs, target in (
        ("predict one row, authentication on", one[0], "MLServer", one[1], 5),
        ("predict one row, authentication on", one[0], "MLflow", one[2], 8),
        ("predict 1,000 rows as binary tensors", many[0], "MLServer's JSON", many[1], 10),
    ):
        ratio = ours.per_second / theirs.per_second
        yield Figure(work, str(ours), f"{name}, {theirs}", ratio, "times the requests", at_least=target)


def _race(folder: Path, calls: list[Call]) -> list[Speed]:
    """Of calls that must all give the same answer."""
    expected = calls[0].answer()
    for call in calls[1:]:
        np.testing.assert_allclose(call.answer(), expected, atol=1e-9)
    return best_speeds(folder, calls)


def best_speeds(folder: Path, calls: list[Call]) -> list[Speed]:
    """Each call's best round. They take turns, so that a busy spell of the machine is shared."""
    rounds = [[call.speed(folder) for call in calls] for _ in range(_ROUNDS)]
    for speeds in rounds:
        note("; ".join(map(str, speeds)))
    return [max(speeds, key=lambda speed: speed.per_second) for speeds in zip(*rounds, strict=True)]


def rows_call(url: str, frame: pd.DataFrame, model: str = "live") -> Call:
    body = json.dumps({"rows": frame.to_dict("records")}).encode()
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    return Call(f"{url}/v1/models/{model}/predict", body, lambda reply: reply.json()["probabilities"], headers)


def _binary_call(url: str, x: np.ndarray) -> Call:
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "parameters": {"binary_data_size": x.nbytes}}
    wanted = {"name": "probability", "parameters": {"binary_data": True}}
    head = json.dumps({"inputs": [tensor], "outputs": [wanted]}).encode()
    return Call(
        f"{url}/v2/models/live/infer",
        head + x.tobytes(),
        lambda reply: np.frombuffer(reply.content[int(reply.headers[_JSON_LENGTH]) :]),
        {"Authorization": f"Bearer {KEY}", _JSON_LENGTH: str(len(head))},
    )


def _mlserver_call(url: str, x: np.ndarray) -> Call:
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "data": x.ravel().tolist()}
    body = json.dumps({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}).encode()
    return Call(f"{url}/v2/models/live/infer", body, lambda reply: reply.json()["outputs"][0]["data"])


def _mlflow_call(url: str, x: np.ndarray) -> Call:
    body = json.dumps({"inputs": x.tolist()}).encode()
    return Call(f"{url}/invocations", body, lambda reply: reply.json()["predictions"])


@contextmanager
def _peer(name: str, folder: Path) -> Iterator[str]:
    ports, log = [str(free_port()), str(free_port())], folder / f"{name}.log"
    command = [environment(name, _PEERS[name]), "-m", "benchmarks.speed.peer_serve", name, *ports]
    variables = os.environ | _QUIET | {"PYTHONPATH": str(ROOT)}
    url = f"http://127.0.0.1:{ports[0]}"

    def is_ready() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(
                url + ("/ping" if name == "mlflow" else "/v2/models/live/ready"), trust_env=False
            ).is_success
        return False

    with running(command, log, cwd=folder, env=variables) as process:
        eventually(lambda: process.poll() is not None or is_ready(), 180, f"the start of {name}")
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        yield url
