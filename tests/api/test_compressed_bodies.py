import gzip
import json
import zlib

import pyarrow as pa
import pytest

from harness.service import WAIT, ok, refused
from tests.support.in_process import in_process

ROWS = [{"x": number, "y": "ab"[number % 2]} for number in range(40)]
SUPERVISION = {"kind": "labels", "column": "y"}
REQUEST = json.dumps({"rows": ROWS, "supervision": SUPERVISION}).encode()
GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (gzip.compress(REQUEST), GZIP | {"Content-Type": "application/json"}),
        (gzip.compress(REQUEST), {}),
        (gzip.compress(REQUEST[:50]) + gzip.compress(REQUEST[50:]), GZIP),
        (pa.compress(REQUEST, "zstd", asbytes=True), {"Content-Encoding": "zstd"}),
    ],
    ids=["declared", "undeclared", "two members", "zstd"],
)
def test_a_compressed_json_upload_keeps_its_supervision(sqlite_api, content, headers):
    made = ok(sqlite_api.post("/v1/datasets", content=content, headers=headers))
    assert made["rows"] == 40 and SUPERVISION.items() <= made["supervision"].items()


@pytest.mark.parametrize(
    "text", [json.dumps({"rows": ROWS}), json.dumps({"options": [1, 2] * 20}), "\n".join(map(json.dumps, ROWS))]
)
def test_a_compressed_json_file_is_still_a_file(sqlite_api, text):
    made = ok(sqlite_api.post("/v1/datasets", content=gzip.compress(text.encode()), headers=GZIP))
    assert (made["rows"], made["read_as"]["compression"]) == (40, "gzip")


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_any_json_request_may_be_compressed(sqlite_api, coding, compress):
    body = json.dumps({"dataset": ok(sqlite_api.post("/v1/datasets", content=REQUEST))["id"]}).encode()
    headers = WAIT | {"Content-Encoding": coding}
    assert ok(sqlite_api.post("/v1/statistics", content=compress(body), headers=headers))["status"] == "succeeded"
    cut = sqlite_api.post("/v1/statistics", content=compress(body)[:-6], headers=headers)
    assert refused(cut)["code"] == "invalid_encoding"


def test_a_compressed_request_that_is_damaged_or_expands_past_the_limit_is_refused(tmp_path):
    with in_process(tmp_path, max_body_bytes=5000) as api:
        refused(api.post("/v1/datasets", content=gzip.compress(REQUEST)[:-20], headers=GZIP))
        for path in ("/v1/datasets", "/v1/statistics"):
            reply = api.post(path, content=gzip.compress(REQUEST + b" " * 5000), headers=GZIP)
            assert refused(reply, 413)["code"] == "body_too_large"
