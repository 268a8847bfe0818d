"""A running service, and a thin way to call it."""

import json
import ssl
from contextlib import contextmanager, suppress

import httpx

from harness.processes import MEANMAP, environment, eventually, free_port, running

WAIT = {"Prefer": "wait=50"}

_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # they are slow to load, and nothing here is HTTPS


def ok(reply):
    assert reply.is_success, f"{reply.request.method} {reply.url.path}: {reply.status_code} {reply.text[:1000]}"
    return reply.json() if reply.content else None


def refused(reply, status=422):
    """The problem in a reply, having checked its shape."""
    assert reply.status_code == status, reply.text[:1000]
    assert reply.headers["content-type"] == "application/problem+json"
    problem = reply.json()
    assert problem["status"] == status and problem["code"] and problem["detail"]
    return problem


def code_and_places(reply, status=422):
    """A refusal's code, and where it points, without the wording."""
    problem = refused(reply, status)
    return problem["code"], [{key: place[key] for key in place if key != "detail"} for place in problem["errors"]]


class Api(httpx.Client):
    def __init__(self, url, key=None, transport=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(
            base_url=url, headers=headers, timeout=120, trust_env=False, verify=_NO_CERTIFICATES, transport=transport
        )
        self.url = url

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get("/readyz").is_success
        return False

    def upload(self, frame, supervision=None):
        """The id of a new dataset, from a DataFrame."""
        fields = {"supervision": json.dumps(supervision)} if supervision else {}
        return ok(self.post("/v1/datasets", data=fields, files={"file": frame.to_csv(index=False).encode()}))["id"]

    def ended(self, collection, resource):
        while resource["status"] in ("queued", "running"):
            resource = ok(self.get(f"/v1/{collection}/{resource['id']}", headers=WAIT))
        return resource

    def create(self, collection, **body):
        """A new resource, once its job has succeeded."""
        made = self.ended(collection, ok(self.post(f"/v1/{collection}", json=body, headers=WAIT)))
        assert made["status"] == "succeeded", made["error"]
        return made

    def fit(self, frame, supervision, **options):
        return self.create("models", dataset=self.upload(frame, supervision), **options)

    def predict(self, reference, frame):
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        return ok(self.post(f"/v1/models/{reference}/predict", json={"rows": rows}))


@contextmanager
def service(folder, command="serve", port=None, program=MEANMAP, **settings):
    """Run `meanmap serve` (or `api`) with its data and log in `folder`. Settings go by their lower-case names."""
    folder.mkdir(parents=True, exist_ok=True)
    port = port or free_port()
    log, settings = folder / f"{command}-{port}.log", {"data_dir": folder / "data"} | settings
    with (
        running([*program, command, "--port", str(port)], log, env=environment(**settings), cwd=folder) as process,
        Api(f"http://127.0.0.1:{port}", settings.get("api_key")) as api,
    ):
        api.process, api.log, api.settings = process, log, settings
        eventually(lambda: api.is_ready() or process.poll() is not None, 120, "the service's readiness")
        assert process.poll() is None, log.read_text()
        yield api
