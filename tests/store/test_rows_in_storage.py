"""Rows on every shelf: stored, really removed, and collected when nothing holds them."""

import os
import time

import pytest
from obstore.store import from_url
from sqlalchemy import select

from harness.processes import eventually, free_port
from harness.service import ok, service
from meanmap.app.data.datasets import DatasetRequest, create_from_json
from meanmap.app.data.frames import open_frame
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.housekeeping import collect_orphans
from meanmap.app.storage.kinds import Kind
from meanmap.core.problems import Conflict, Unavailable
from meanmap.store.records import Resource
from meanmap.tables import export_csv
from tests.support.people import LABELS, customers
from tests.support.seaweed import s3_bucket
from tests.support.stores import migrated_workspace

ROWS = [{"name": "Ottoline Quibble", "age": 31}, {"name": "Barnaby Quibble", "age": 58}] * 20


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with s3_bucket(tmp_path_factory.mktemp("seaweed")) as url:
        yield url


@pytest.fixture(params=["folder", "postgresql", pytest.param("s3", marks=pytest.mark.faults)])
def workspace(request, tmp_path):
    if request.param == "postgresql":
        return migrated_workspace(data_dir=tmp_path, database_url=request.getfixturevalue("postgres").new_database())
    if request.param == "s3":
        return migrated_workspace(data_dir=tmp_path, blob_url=f"{request.getfixturevalue('bucket')}/{tmp_path.name}")
    return migrated_workspace(data_dir=tmp_path)


def create(workspace, **request):
    return create_from_json(workspace, DatasetRequest(**request), None)


def content(workspace, dataset):
    return b"".join(export_csv(open_frame(workspace, dataset)))


def stored(workspace):
    return set(workspace.blobs.older_than(time.time() + 60))


def test_deleting_a_dataset_removes_its_rows_and_no_others(workspace, tmp_path):
    kept = create(workspace, rows=[{"name": "Someone Else", "age": 40}])
    theirs = stored(workspace)
    source = create(workspace, rows=ROWS)
    joined = create(workspace, concat=[source, kept])
    assert b"Quibble" in content(workspace, joined)
    delete_resource(workspace, Kind.DATASET, joined)
    assert b"Quibble" in content(workspace, source) and stored(workspace) > theirs

    delete_resource(workspace, Kind.DATASET, source)
    assert stored(workspace) == theirs and b"Someone Else" in content(workspace, kept)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"Quibble" in path.read_bytes()] == []


def test_only_old_blobs_that_no_dataset_holds_are_collected(workspace, tmp_path):
    create(workspace, rows=ROWS)
    held = stored(workspace)
    (tmp_path / "part").write_bytes(b"left by a killed upload")
    workspace.blobs.put(orphan := workspace.blobs.new_key(), tmp_path / "part")
    collect_orphans(workspace)
    assert stored(workspace) == held | {orphan}

    workspace.settings.orphan_seconds = 0.1
    eventually(lambda: collect_orphans(workspace) or stored(workspace) == held, 10)


def test_scratch_folders_are_swept_unless_in_use(tmp_path):
    scratch = migrated_workspace(data_dir=tmp_path).scratch
    with scratch.folder() as in_use:
        (abandoned := scratch.root / "tmp-of-a-killed-job").mkdir()
        for folder in (in_use, abandoned):
            os.utime(folder, (0, 0))
        scratch.sweep()
        assert list(scratch.root.iterdir()) == [in_use]


@pytest.mark.faults
def test_a_service_fits_from_s3_and_its_worker_collects_orphans_there(tmp_path, bucket):
    store = from_url(f"{bucket}/service", client_options={"allow_http": True})

    def names():
        return {item["path"] for item in store.list().collect()}

    store.put("notes.txt", b"not ours")
    store.put("lost.meanmap-part", b"left by a killed upload")
    with service(tmp_path, blob_url=f"{bucket}/service", orphan_seconds=5) as api:
        dataset = api.upload(customers(), LABELS)
        model = api.create("models", dataset=dataset)["id"]
        output = api.create("batch-predictions", model=model, dataset=dataset)["output"]
        eventually(lambda: "lost.meanmap-part" not in names())
        assert len(names()) == 3 and list(tmp_path.rglob("*.meanmap-part")) == []
        assert len(api.get(f"/v1/datasets/{output}/content").text.splitlines()) == 401
        ok(api.delete(f"/v1/models/{model}"))
        ok(api.delete(f"/v1/datasets/{dataset}"))
        assert len(names()) == 2 and "notes.txt" in names()


@pytest.mark.faults
def test_rows_stay_readable_after_a_move_to_s3_and_a_lost_part_says_so(tmp_path, bucket):
    before = migrated_workspace(data_dir=tmp_path)
    after = migrated_workspace(data_dir=tmp_path, blob_url=f"{bucket}/moved")
    old, new = create(before, rows=ROWS), create(after, rows=ROWS)
    assert content(after, old) == content(after, new)
    with pytest.raises(Conflict, match="Set MEANMAP_BLOB_URL"):
        content(before, new)
    for key in stored(after):
        after.blobs.remove(key)
    for dataset in (old, new):
        with pytest.raises(Conflict, match="no longer in storage"):
            content(after, dataset)


@pytest.mark.faults
@pytest.mark.parametrize("fault", ["wrong key", "no server"])
def test_an_object_store_that_fails_stores_no_dataset(tmp_path, bucket, monkeypatch, fault):
    if fault == "wrong key":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    else:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    workspace = migrated_workspace(data_dir=tmp_path, blob_url=f"{bucket}/failing")
    with pytest.raises(Unavailable, match="MEANMAP_BLOB_URL"):
        create(workspace, rows=ROWS)
    with workspace.transaction() as session:
        assert session.scalars(select(Resource.id)).all() == []
