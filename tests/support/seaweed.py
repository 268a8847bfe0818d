"""A real S3 server: SeaweedFS, on loopback alone, with no telemetry and made-up keys."""

import json
import os
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from obstore.exceptions import BaseError
from obstore.store import from_url

from harness.processes import eventually, free_port, running
from tests.support.postgres import require

_TOOLS = Path(__file__).parents[2] / ".venvs/tools/bin"


@contextmanager
def s3_bucket(folder):
    """Gives a bucket's URL, and sets the AWS_ variables that lead to it, so that nothing looks for others."""
    weed = require(shutil.which("weed", path=f"{os.environ['PATH']}:{_TOOLS}"), "SeaweedFS (weed)")
    identity = {"name": "test", "credentials": [{"accessKey": "made", "secretKey": "up"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {f"{part}.port{api}": free_port() for part in ("master", "volume", "filer", "s3") for api in ("", ".grpc")}
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": "10MiB",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "made",
        "AWS_SECRET_ACCESS_KEY": "up",
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }

    def takes_objects():
        with suppress(httpx.TransportError, BaseError, OSError):
            httpx.post(f"http://127.0.0.1:{ports['filer.port']}/buckets/rows/", trust_env=False)
            options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
            return from_url("s3://rows", **options).put("probe", b"up")

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        with running(command, folder / "weed.log", cwd=folder) as server:
            for name, value in variables.items():
                patch.setenv(name, value)
            try:
                eventually(takes_objects, 120, "SeaweedFS's start")
                yield "s3://rows"
            finally:
                server.kill()  # it would take ten seconds to say goodbye
