"""The whole of `meanmap serve`, SQLite and all, on a small file system that fills up."""

import subprocess
from contextlib import suppress

import pytest

from harness.service import ok, refused, service
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_refuses_uploads_keeps_predicting_and_recovers(tmp_path, disk):
    with service(tmp_path, data_dir=disk) as api:
        model = api.fit(customers(), LABELS)
        too_large = customers(1000).to_csv(index=False).encode() * 500
        assert refused(api.post("/v1/datasets", content=too_large), 507)["code"] == "storage_full"
        assert list(disk.glob("scratch/*")) == []

        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 * 2**20))
        for request in ({"content": "a\n1\n2\n"}, {"json": {"rows": [{"a": 1}, {"a": 2}]}}):
            assert refused(api.post("/v1/datasets", **request), 507)["code"] == "storage_full"
        assert len(api.predict(model["id"], customers(2))["labels"]) == 2
        assert len(ok(api.get("/v1/datasets"))["data"]) == 1

        (disk / "filler").unlink()
        api.fit(customers(seed=1), LABELS)
