"""An analyst, with a keyboard and a browser, takes an empty service to a downloaded result."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from harness.processes import eventually
from harness.service import ok, service
from tests.support import pages
from tests.support.browser import complaints, download, fill, fits, look, press, texts
from tests.support.callers import KEY
from tests.support.people import customers

pytestmark = pytest.mark.faults

EXAMPLES = Path(__file__).parents[3] / "examples"
_COLLECTIONS = ("batch-predictions", "label-audits", "group-estimates", "models", "statistics", "datasets")


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    with service(tmp_path_factory.mktemp("journeys"), api_key=KEY, root_path="/at") as api:
        yield api


@pytest.fixture
def analyst(own_service, browser):
    """Signed in to a service that holds nothing, on a phone."""
    for collection in _COLLECTIONS:
        for each in ok(own_service.get(f"/v1/{collection}"))["data"]:
            ok(own_service.delete(f"/v1/{collection}/{each['id']}"))
    look(browser, 390, dark=True)
    browser.get(f"{own_service.url}/at/")
    fill(browser, key=KEY)
    press(browser, "Sign in")
    complaints(browser)
    assert texts(browser, "#examples h2") == ["Or try an example"]
    yield browser
    press(browser, "Sign out")
    look(browser, 1200)
    assert complaints(browser) == []


def step(browser, button, **answers):
    fill(browser, **answers)
    press(browser, button)
    assert fits(browser), browser.current_url


def run(browser, button, **answers):
    """Start a job, and wait until its page has moved on by itself."""
    fill(browser, **answers)
    press(browser, button)
    is_there = "return !location.pathname.includes('/jobs/') && document.readyState === 'complete'"
    eventually(lambda: browser.execute_script(is_there), 120, "the job's result")
    assert not texts(browser, "#problem") and fits(browser)


def test_from_totals_to_estimates_by_group(analyst, tmp_path):
    step(analyst, "Upload", file=EXAMPLES / "voters.csv")
    assert texts(analyst, ".preview th")[:2] == ["precinct category", "age number"]
    step(analyst, "Fit a model")
    step(analyst, "Totals are in a second file")
    step(analyst, "Continue", file=EXAMPLES / "results.csv")
    run(analyst, "Fit the model", layout="counts", counts=["votes_for", "votes_against"], counts_name1="yes")
    step(analyst, "Groups")
    run(analyst, "Estimate the shares", by=["housing"])
    estimates = pd.read_csv(download(analyst, "Download the estimates", tmp_path / "saved"))
    assert set(estimates.housing) == {"owner", "renter"}


def test_from_several_annotators_to_the_suspect_labels(analyst, tmp_path):
    votes = "annotations.result.value.choices"
    step(analyst, "Upload", file=EXAMPLES / "tickets.json")
    step(analyst, "Correct how it was read")
    step(analyst, "Read the file again", explode=votes)
    step(analyst, "Fit a model")
    step(analyst, "A row for each vote")
    run(analyst, "Fit the model", key="id", annotator="annotations.completed_by", label=votes)
    step(analyst, "Suspect labels")
    run(analyst, "Find the suspects")
    suspects = pd.read_csv(download(analyst, "Download the list", tmp_path / "saved"))
    assert len(suspects) == 500 and suspects.probability_wrong.is_monotonic_decreasing


def test_many_columns_of_votes_are_ticked_by_a_part_of_their_name(analyst, tmp_path):
    rows, votes = customers(60), [f"worker {number}" for number in range(30)]
    rows.assign(**dict.fromkeys(votes, rows.churned)).to_csv(tmp_path / "votes.csv", index=False)
    step(analyst, "Upload", file=tmp_path / "votes.csv")
    step(analyst, "Fit a model")
    step(analyst, "A column for each annotator")
    analyst.find_element(By.ID, "columns-sieve").send_keys("WORK", Keys.ENTER, Keys.TAB, Keys.ENTER)
    assert texts(analyst, "#columns output") == [f"30 of {30 + rows.shape[1]} ticked"]
    step(analyst, "Show it as curl")
    assert texts(analyst, "#columns :has(> :checked)") == votes and "worker 29" in texts(analyst, "#as-curl")[0]


def test_from_noisy_labels_to_scores(analyst, tmp_path):
    step(analyst, "Upload", file=EXAMPLES / "customers_audited.csv")
    step(analyst, "Fit a model")
    step(analyst, "Some labels are wrong")
    step(analyst, "Continue", column="churned")
    run(analyst, "Fit the model", audit_column="checked")
    step(analyst, "Score a file")
    run(analyst, "Score the rows", file=EXAMPLES / "customers.csv")
    scores = pd.read_csv(download(analyst, "Download the scores", tmp_path / "saved"))
    checked = pd.read_csv(EXAMPLES / "customers_audited.csv").checked.dropna()
    assert len(scores) == 1500 and (scores.label[checked.index] == checked).mean() > 0.7


def test_the_curl_and_the_python_give_the_same_dataset_and_model_whatever_the_names(own_service, tmp_path):
    api, other, file = own_service, "'''; \"\"\"", tmp_path / 'a "b", c\'s;type=x.csv'
    customers(80).rename(columns={"churned": 'it\'s "$(false)"\n`é` \\ !', "age": other}).to_csv(file, index=False)
    uploaded = pages.visit(api, "/at/console/upload")
    uploaded = uploaded.submit("Upload", file=(file.name, file.read_bytes()), missing="it's\nNA")
    columns = ok(api.get(uploaded.url.path.replace("/console", "/v1")))["columns"]
    label = next(column["name"] for column in columns if "$" in column["name"])
    form = uploaded.follow("Fit a model").follow("The labels are right")
    fitting = form.submit("Fit the model", column=label, exclude=[other], name=other)

    def copies(page):
        """The ids that its two programs print."""
        shell, python = (page.all(block)[0].raw_text for block in ("#as-curl", "#as-python"))
        how = {"cwd": tmp_path, "env": os.environ | {"MEANMAP_API_KEY": KEY, "no_proxy": "*"}, "text": True}
        by_curl = json.loads(subprocess.check_output(["sh", "-c", shell], **how))["id"]
        return by_curl, subprocess.check_output([sys.executable, "-c", python], **how).strip()

    assert all(ok(api.get(f"/v1/datasets/{copy}"))["columns"] == columns for copy in copies(uploaded))
    ids = [fitting.url.path.rpartition("/")[2], *copies(fitting)]
    names = {api.ended("models", ok(api.get(f"/v1/models/{each}")))["name"] for each in ids}
    thetas = [ok(api.get(f"/v1/models/{each}/theta"))["theta"] for each in ids]
    assert len(set(ids)) == 3 and thetas[0] == thetas[1] == thetas[2] and names == {other}
