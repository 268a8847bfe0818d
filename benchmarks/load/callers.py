"""The kinds of caller. Each does one round of its work, on replicas picked at random. All the data is made up."""

import gzip
import json
import random
import threading
import time
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from harness.exports import linear_export
from harness.service import WAIT, ok

LABELS = {"kind": "labels", "column": "y"}
_JSON = {"Content-Type": "application/json"}
_COLUMNS = 20


def _table(rows, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, _COLUMNS)).round(6)
    return pd.DataFrame(x).add_prefix("x").assign(y=(x[:, 0] + x[:, 1] > 0).astype(int))


def _rows(frame):
    return b'{"rows":%s}' % frame.to_json(orient="records").encode()


def _tensor(frame):
    x = frame.drop(columns="y").to_numpy()
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "parameters": {"binary_data_size": x.nbytes}}
    head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
    return {"content": head + x.tobytes(), "headers": {"Inference-Header-Content-Length": str(len(head))}}


class InChunks:
    """A body with no Content-Length, which can be sent again."""

    def __init__(self, content):
        self._content = content

    def __iter__(self):
        return (self._content[start : start + 2**16] for start in range(0, len(self._content), 2**16))


class Callers:
    def __init__(self, replicas):
        self._replicas, self._counting = replicas, threading.Lock()
        self.statuses, self.seconds, self.jobs = defaultdict(Counter), defaultdict(list), {}
        api, large = replicas[0], _table(100_000)
        self._training, self._scored = api.upload(_table(5000), LABELS), api.upload(large)
        self._first = api.create("models", dataset=self._training)["id"]
        self._classes = ok(api.post("/v1/models/import", json=linear_export(_COLUMNS, 100)))["id"]
        ok(api.put("/v1/aliases/live", json={"model": self._first}))
        self._retired = []

        rows, csv, parquet = _rows(large), large.to_csv(index=False).encode(), large.to_parquet()
        live, infer = "/v1/models/live/predict", "/v2/models/live/infer"
        self._small = [(live, {"content": _rows(large[:1]), "headers": _JSON}), (infer, _tensor(large[:1000]))]
        self._medium = [
            (live, {"content": _rows(large[:4000]), "headers": _JSON}),
            (live, {"content": csv[: csv.index(b"\n", 10**6)]}),
        ]
        self._large = [
            (live, {"content": rows, "headers": _JSON}),
            (live, {"content": InChunks(rows), "headers": _JSON}),
            (live, {"content": gzip.compress(csv, 1), "headers": {"Content-Encoding": "gzip"}}),
            (live, {"content": parquet}),
            (infer, _tensor(large)),
            (f"/v1/models/{self._classes}/predict", {"content": _rows(large[:20_000]), "headers": _JSON}),
        ]
        self._uploads = [csv, parquet, _rows(large[:20_000]), csv[: csv.index(b"\n", 10**5)]]
        self._export = json.dumps(linear_export(0, 100, vector=20_000)).encode()

    def call(self, work, method, path, keep=True, **request):
        """The answer's JSON, if it is to be kept. A 429 is retried, and any other failure raises."""
        while True:
            start = time.perf_counter()
            with random.choice(self._replicas).stream(method, path, **request) as reply:
                if keep or not reply.is_success:
                    reply.read()
                else:
                    for _ in reply.iter_raw():
                        pass
            with self._counting:
                self.statuses[work][reply.status_code] += 1
                self.seconds[work].append(time.perf_counter() - start)
            if reply.status_code != 429:
                return ok(reply) if keep or not reply.is_success else None
            time.sleep(int(reply.headers["Retry-After"]))

    def _job(self, work, collection, **body):
        made = self.call(work, "POST", f"/v1/{collection}", json=body)
        deadline = time.monotonic() + 300
        self.jobs[made["job"]] = made["status"]
        while made["status"] in ("queued", "running") and time.monotonic() < deadline:
            made = self.call("wait for a job", "GET", f"/v1/{collection}/{made['id']}", headers=WAIT)
            self.jobs[made["job"]] = made["status"]
        assert made["status"] == "succeeded", made["error"] or "the job did not end"
        return made

    def _predict(self, work, requests):
        path, request = random.choice(requests)
        self.call(work, "POST", path, keep=False, **request)

    def predict_small(self):
        self._predict("small prediction", self._small)

    def predict_medium(self):
        self._predict("medium prediction", self._medium)

    def predict_large(self):
        self._predict("large prediction", self._large)

    def upload(self):
        path = "/v1/datasets/" + self.call("upload", "POST", "/v1/datasets", content=random.choice(self._uploads))["id"]
        self.call("download", "GET", f"{path}/content", keep=False)
        self.call("delete", "DELETE", path)

    def import_and_export(self):
        path = "/v1/models/" + self.call("import", "POST", "/v1/models/import", content=self._export)["id"]
        self.call("small prediction, cold model", "POST", f"{path}/predict", json={"rows": [{"v": [0.5] * 20_000}]})
        for tail in ("theta", "export", "report"):
            self.call(tail, "GET", f"{path}/{tail}", keep=False)
        self.call("delete", "DELETE", path)

    def fit_and_promote(self):
        model = self._job("fit", "models", dataset=self._training, seed=random.randrange(1000))["id"]
        for target in (model, self._first):
            self.call("move an alias", "PUT", "/v1/aliases/live", json={"model": target})
        self._retired.append(model)
        if len(self._retired) > 3:  # by now, no replica still has it under the alias
            self.call("delete", "DELETE", f"/v1/models/{self._retired.pop(0)}")

    def predict_batch(self):
        made = self._job("batch prediction", "batch-predictions", model=self._classes, dataset=self._scored)
        self.call("download", "GET", f"/v1/datasets/{made['output']}/content?format=parquet", keep=False)
        self.call("delete", "DELETE", f"/v1/batch-predictions/{made['id']}")

    def browse(self):
        path = random.choice(["/", "/v1/models", "/v1/datasets?view=summary", "/v1/jobs", "/v1/aliases", "/metrics"])
        self.call("list", "GET", path, keep=False)

    def rounds(self):
        """Each caller's work, and its pause in seconds between rounds."""
        return [
            *[(self.predict_small, 0.02)] * 2,
            (self.predict_medium, 0.5),
            *[(self.predict_large, 0.5)] * 3,
            *[(self.upload, 1)] * 2,
            (self.import_and_export, 2),
            (self.fit_and_promote, 2),
            (self.predict_batch, 5),
            (self.browse, 0.3),
        ]
