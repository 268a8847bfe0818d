"""A real S3 server behind a relay that refuses what some stores and bucket policies do."""

import os
import time

import httpx
import pytest

from meanmap.app.storage.deletion import discard_blobs
from meanmap.core.problems import Unavailable
from tests.support.relay import relay
from tests.support.seaweed import s3_bucket
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with s3_bucket(tmp_path_factory.mktemp("seaweed")) as url:
        yield url


@pytest.fixture
def opened(bucket, tmp_path):
    """Each workspace reads the AWS_ variables anew."""
    return lambda: migrated_workspace(data_dir=tmp_path, blob_url=f"{bucket}/{tmp_path.name}")


def put(workspace):
    (source := workspace.settings.data_dir / "part").write_bytes(b"rows")
    workspace.blobs.put(key := workspace.blobs.new_key(), source)
    return key


def discard_through(cue, opened, keys):
    with (
        httpx.Client(base_url=os.environ["AWS_ENDPOINT_URL"], trust_env=False) as store,
        relay(store, cue) as proxy,
        pytest.MonkeyPatch.context() as patch,
    ):
        store.headers["Host"] = proxy.url.removeprefix("http://")  # which is signed
        patch.setenv("AWS_ENDPOINT_URL", proxy.url)
        discard_blobs(opened(), keys)
    return opened().blobs.older_than(time.time() + 60)


def test_parts_are_removed_from_a_store_that_has_no_bulk_delete(opened):
    assert discard_through(lambda seen: (400, {}) if "?delete" in seen.path else None, opened, [put(opened())]) == []


def test_a_part_that_may_not_be_deleted_is_logged_and_keeps_no_other(opened, caplog):
    locked, other = put(opened()), put(opened())

    def refuse_one(seen):
        return (403, {}) if seen.path.endswith(locked.removeprefix("object")) else None

    assert discard_through(refuse_one, opened, [locked, other]) == [locked]
    (record,) = (record for record in caplog.records if record.name.startswith("meanmap"))
    assert record.facts["part"] == locked and "s3:DeleteObject" in record.facts["cause"]


def test_aws_allow_http_false_forbids_a_plain_endpoint(opened, monkeypatch):
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    with pytest.raises(Unavailable):
        put(opened())


@pytest.mark.parametrize("allow", ["true", ""])
def test_an_endpoint_for_s3_alone_may_be_plain(opened, monkeypatch, allow):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", os.environ["AWS_ENDPOINT_URL"])
    monkeypatch.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].replace("http:", "https:"))
    monkeypatch.setenv("AWS_ALLOW_HTTP", allow) if allow else monkeypatch.delenv("AWS_ALLOW_HTTP", raising=False)
    workspace = opened()
    assert workspace.blobs.get(put(workspace)).to_pybytes() == b"rows"
