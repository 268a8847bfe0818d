"""Uploading, correcting, listing, renaming and deleting, through the forms."""

import time

import pandas as pd
import pytest

from harness.service import ok
from meanmap.app.storage.deletion import collect_uploads
from tests.support.in_process import in_process
from tests.support.pages import BROWSING, Page, upload, visit
from tests.support.people import LABELS, customers

MARKUP = '</option></title><img src=x>"&'


@pytest.fixture
def api(sqlite_api):
    return sqlite_api


def dataset_of(page):
    return ok(page.api.get(page.url.path.replace("/console", "/v1")))


def test_a_wrong_type_is_corrected_without_the_file_and_replaces_the_dataset(api):
    page = upload(api, b"zip;when\n27601;31/01/2024\n27513;01/02/2024\n", "places.csv")
    assert page.texts(".preview th") == ["zip number", "when date"] and "Semicolon" in page.texts("#read-as")[0]
    first = dataset_of(page)
    page = page.follow("Rename").submit("Rename", name="mine").follow("Correct")
    refused = page.submit("Read the file again", type=["date", ""])
    assert refused.status == 422 and list(refused.errors) == ["types"]
    assert refused.values("Read the file again")["type"] == ["date", ""]

    page = refused.submit("Read the file again", type=["category", ""])
    assert page.texts("h1") == ["mine"] and page.texts(".preview th")[0] == "zip category"
    assert api.get(f"/v1/datasets/{first['id']}").status_code == 404
    assert page.follow("Correct").values("Read the file again")["type"] == ["category", ""]


def test_a_file_that_is_refused_as_unclear_is_kept_until_it_is_explained(api):
    page = upload(api, b"when,n\n01/02/2024,1\n03/04/2024,2\n")
    assert page.status == 422 and "Set “Order of dates” to" in page.errors["date_order"]
    assert page.texts(".lines li")[1] == "01/02/2024,1"
    page = page.submit("Read the file again", date_order="day_first", header_row="first")
    assert list(page.errors) == ["header_row"]
    page = page.submit("Read the file again", header_row="")
    assert page.texts(".preview td")[0].startswith("2024-02-01")


def test_the_types_of_a_wide_table_are_kept_from_page_to_page(api):
    page = upload(api, pd.DataFrame([range(60), range(1, 61)]).add_prefix("x")).follow("Correct")
    page = page.submit("More columns", type=["category"] + [""] * 49)
    page = page.submit("Read the file again", type=[""] * 9 + ["text", "category"])
    changed = {each["name"]: each["type"] for each in dataset_of(page)["columns"] if each["type"] != "number"}
    assert changed == {"x0": "category", "x59": "text"}
    assert page.submit("Search", q="X59").texts(".preview th") == ["x59 text"]


def test_the_copy_of_a_file_goes_with_its_dataset_or_after_a_day(tmp_path):
    with in_process(tmp_path) as api:

        def copies():
            return sum(path.read_bytes().startswith(b"secret,") for path in tmp_path.rglob("*.meanmap-part"))

        one, other = (upload(api, b"secret,b\n1,2\n") for _ in range(2))
        confirmation = one.follow("Delete")
        assert copies() == 2 and "the copy of the file that you uploaded" in confirmation.texts("#doomed li")
        assert len(confirmation.submit("Delete the dataset").all("tbody tr")) == 1 == copies()

        correcting = other.follow("Correct")
        collect_uploads(api.workspace, time.time())
        late = correcting.submit("Read the file again", separator=",")
        assert copies() == 0 and "no longer kept" in late.errors["file"]
        assert dataset_of(late.submit("Read the file again", file=("again.csv", b"a,b\n1,2\n")))["rows"] == 1
        assert dataset_of(other)["rows"] == 1


def test_a_dataset_that_a_model_uses_says_so_and_survives_a_correction(api):
    page = upload(api, customers(60))
    api.create("models", dataset=dataset_of(page)["id"], supervision=LABELS, l2=1, name="needs it")
    assert page.follow("Delete").texts("#users li") == ["The model needs it"]
    assert api.post(f"{page.url}/delete").status_code == 409
    assert dataset_of(page.follow("Correct").submit("Read the file again"))["id"] != dataset_of(page)["id"]


def test_a_list_is_searched_and_paged(api):
    ids = [ok(api.post(f"/v1/datasets?name=paged {at}", content="a\n1\n"))["id"] for at in range(27)]
    first = visit(api, "/console/datasets").submit("Search", q="PAGED")
    assert first.texts("tbody a") == [f"paged {at}" for at in range(26, 1, -1)]
    assert first.follow("Older").texts("tbody a") == ["paged 1", "paged 0"]
    ok(api.delete(f"/v1/datasets/{ids[2]}"))
    assert first.follow("Older").texts("tbody a")[0] == "paged 26"
    assert first.submit("Search", q="paged nowhere").texts(".empty") == ["Nothing matches."]


def test_users_text_stays_text(api):
    page = upload(api, customers(60).rename(columns={"age": MARKUP}).replace({"pro": MARKUP}), "<img>.csv")
    fitting = page.follow("Fit a model").follow("The labels are right")
    pages = [page, page.follow("Correct"), page.follow("Delete"), page.follow("Rename"), fitting, visit(api, "/")]
    pages.append(fitting.submit("Show it", column=MARKUP, name=MARKUP))
    assert all(each.status == 200 and not each.all("img") and "<img>.csv" in each.text for each in pages)
    assert MARKUP in page.texts(".preview td") and f"{MARKUP} number" in page.texts(".preview th")


@pytest.mark.parametrize(
    ("method", "path", "content", "status"),
    [
        ("GET", "/nothing", None, 404),
        ("GET", "/console/datasets/ds_%00", None, 404),
        ("GET", "/console/jobs/job_0", None, 404),
        ("GET", "/console/models?verdict=<b>", None, 422),
        ("GET", "/console/examples", None, 405),
        ("POST", "/console/upload", b"\xff", 422),
    ],
)
def test_a_person_gets_a_page_for_any_error(api, method, path, content, status):
    page = Page(api, api.request(method, path, content=content, headers=BROWSING))
    assert page.status == status and page.texts("#problem") and page.reply.headers["content-security-policy"]
    assert status != 405 or page.reply.headers["allow"] == "POST"


def test_a_program_still_gets_json(api):
    for accept in ("*/*", "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"):  # the second is Java's
        assert api.get("/v1/models/absent", headers={"Accept": accept}).json()["code"] == "not_found"


def test_a_limit_is_a_page_and_a_full_queue_keeps_the_form(tmp_path):
    with in_process(tmp_path, max_upload_bytes=20_000, max_queued_jobs=1) as api:
        assert upload(api, b"a\n" * 20_000).texts("h1") == ["That is too large"]
        form = upload(api, customers(60)).follow("Fit a model").follow("The labels are right")
        form.submit("Fit", column="churned")
        busy = form.submit("Fit", column="churned", name="second")
        assert busy.status == 429 and busy.values("Fit")["name"] == ["second"]


def test_a_warning_names_the_field_that_corrects_it(api):
    page = upload(api, b"Campaign report\n\nname,n\na,1\nb,2\n")
    assert page.texts("#warnings li")[0].endswith("set “Line with the names”.")
    assert "Line with the names" in page.follow("Correct").texts("label")


def test_a_spelling_can_mean_missing_in_one_column_alone(api):
    page = upload(api, b"change,label\n-1,-1\n2,1\n-1,0\n").follow("Correct")
    page = page.submit("Read the file again", missing="-1", missing_column="label")
    assert page.texts(".preview th") == ["change number", "label number, 1 missing"]
    again = page.follow("Correct").values("Read the file again")
    assert (again["missing"], again["missing_column"]) == (["-1"], ["label"])


def test_a_file_that_is_no_table_asks_for_another(api):
    page = upload(api, b"%PDF-1.7\n\0\0", "a.pdf")
    assert "This is a PDF" in page.errors["file"] and "open" in page.all("details")[0].attributes
    assert page.submit("Upload", file=("b.csv", b"a,b\n1,2\n")).texts("h1") == ["b.csv"]
