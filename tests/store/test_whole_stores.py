"""A store of schema 0002 or later still gives every answer that it gave. Mend the code, never the fixture."""

from hashlib import sha256

import pytest

from harness.service import ok, refused, service
from meanmap.app.data.uploads import reading_of, reopened
from meanmap.app.learning.answers import read_answers
from meanmap.store.outlines import read_outline
from tests.conftest import QUICK_ON_SQLITE, new_database_url
from tests.store.archives import LATER_RELEASES, opened, unpack
from tests.support.rings import torch_installed  # noqa: F401


@pytest.fixture(scope="module", params=LATER_RELEASES, ids=lambda path: path.stem)
def archive(request):
    return request.param


@pytest.fixture(scope="module", params=QUICK_ON_SQLITE)
def store(request, archive, tmp_path_factory):
    with opened(archive, tmp_path_factory.mktemp("store"), new_database_url(request)) as api:
        yield api


def assert_within(old, new, path):
    """A later version may add fields."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert name in new, f"{path}/{name}"
            assert_within(value, new[name], f"{path}/{name}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for at, pair in enumerate(zip(old, new, strict=True)):
            assert_within(*pair, f"{path}/{at}")
    else:
        assert new == old or (isinstance(old, float) and new == pytest.approx(old, rel=1e-9, abs=1e-12)), path


def test_every_resource_summary_and_row_is_as_it_was(store):
    for path, answer in store.expected["answers"].items():
        assert_within(answer, ok(store.get(path)), path)
    for collection, summaries in store.expected["summaries"].items():
        listed = ok(store.get(f"/v1/{collection}", params={"limit": 1000, "view": "summary"}))["data"]
        assert_within(summaries, {each["id"]: each for each in listed}, collection)
    for path, digest in store.expected["contents"].items():
        assert sha256(store.get(path).content).hexdigest() == digest, path


def test_names_and_metadata_are_still_searched(store):
    found = ok(store.get("/v1/models", params={"q": "GRÖSSE 100% growth"}))["data"]
    assert [each["id"] for each in found] == [store.expected["models"]["threshold"]["prediction"]["model"]]


def test_a_key_that_only_writes_still_owns_its_dataset_and_no_other(store):
    request = {"json": {}, "headers": {"Authorization": f"Bearer {store.expected['keys']['write']}"}}
    assert ok(store.patch(f"/v1/datasets/{store.expected['owned']}", **request))["rows"] == 60
    refused(store.patch(f"/v1/datasets/{store.expected['console']['dataset']}", **request), 403)


def test_a_kept_file_a_form_s_answers_and_an_outline_open(store):
    console, in_pieces = store.expected["console"], store.expected["models"]["pieces"]["prediction"]["model"]
    with store.workspace.transaction() as session:
        (kept, _), answers = reading_of(session, console["dataset"]), read_answers(session, console["model"])
        outline = read_outline(session, in_pieces)
    with reopened(store.workspace, kept) as file:
        assert (file.name, file.path.read_text()) == ("kept.csv", console["file"])
    assert answers.request["name"] == "typed" and answers.fields["column"] == ["churned"]
    assert outline["request"]["supervision"]["bag_column"] == "bag"


@pytest.mark.faults
@pytest.mark.usefixtures("torch_installed")
def test_a_real_worker_runs_the_jobs_that_were_left_in_every_queue(archive, tmp_path):
    expected = unpack(archive, tmp_path)
    with service(tmp_path, api_key="root") as api:
        again = ok(api.post("/v1/models", **expected["queued"]["request"]))
        assert again["id"] == expected["queued"]["id"]
        for job in (again["job"], *expected["queued_jobs"], expected["queued_network"]):
            ended = api.ended("jobs", {"id": job, "status": "queued"})
            assert (ended["status"], ended["error"], ended["attempts"]) == ("succeeded", None, 1)
