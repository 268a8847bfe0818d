import numpy as np
import pandas as pd
import pytest
from selenium.webdriver.common.by import By

from harness.processes import MEANMAP, environment, eventually, running
from harness.service import Api, ok, service
from tests.support.browser import complaints, fetched, look, texts
from tests.support.people import LABELS, customers, in_bags
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults

MARKUP = '</svg></title><img src=x>"&'


def visit(browser, address):
    """The ids of the page's sections, having checked that it needs nothing else, is styled, and fits the window."""
    complaints(browser)
    browser.get(address)
    assert complaints(browser) == [] and fetched(browser) == []
    assert browser.execute_script("return getComputedStyle(document.body).margin") == "0px"
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert texts(browser, "img, script") == []
    return browser.execute_script("return [...document.querySelectorAll('section')].map(each => each.id)")


def report(browser, api, model):
    return [name for name in visit(browser, f"{api.mounted}/v1/models/{model['id']}/report") if name != "warnings"]


def test_a_report_on_bags_shows_what_the_json_says(guarded, browser):
    rows, counts = in_bags(customers().sort_values("age"))
    model = guarded.fit(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts}, l2=0.01)
    assert report(browser, guarded, model) == ["verdict", "importance", "coefficients", "bags", "convergence", "facts"]
    assert texts(browser, "#verdict .summary") == [model["verdict"]["summary"].replace("`", "")]

    theta = ok(guarded.get(f"/v1/models/{model['id']}/theta"))
    names, cells = texts(browser, ".forest tbody th"), texts(browser, ".forest td.number")
    shown = [float(number) for cell in cells for number in cell.replace("−", "-").split(" to ")]
    bounds = theta["intervals"]["theta"]
    served = dict(zip(theta["features"], zip(theta["theta"], bounds["low"], bounds["high"], strict=True), strict=True))
    assert shown == pytest.approx([number for name in names for number in served[name]], rel=0.006)

    dots = {
        dot.get_attribute("textContent").split(":")[0]: dot.rect for dot in browser.find_elements(By.CLASS_NAME, "dot")
    }
    predicted = {
        bag: np.mean(guarded.predict(model["id"], its)["probabilities"], 0)[1] for bag, its in rows.groupby("bag")
    }
    assert np.corrcoef([(dot["x"], counts[bag]["yes"]) for bag, dot in dots.items()], rowvar=False)[0, 1] > 0.999
    assert np.corrcoef([(-dot["y"], predicted[bag]) for bag, dot in dots.items()], rowvar=False)[0, 1] > 0.999
    assert len(dots) == 40 and texts(browser, "#convergence polyline") == [""]


def test_users_text_stays_text(guarded, browser):
    frame = customers().rename(columns={"age": MARKUP}).replace({"yes": MARKUP, "pro": "w" * 300}).assign(**{"<b>": 1})
    model = guarded.fit(frame, {"kind": "noise_rates", "column": "churned", "rates": {MARKUP: 0.2, "no": 0.1}}, l2=0.01)
    assert report(browser, guarded, model) == [
        "verdict",
        "importance",
        "coefficients",
        "matrix",
        "convergence",
        "facts",
    ]
    assert MARKUP in texts(browser, ".forest tbody th") and "'<b>'" in texts(browser, "#warnings")[0]
    assert texts(browser, ".heat tbody th bdi, .heat tbody td")[:3] == [MARKUP, "80%", "20%"]

    rows, counts = in_bags(customers().sort_values("age"))
    counts = {MARKUP + bag: each for bag, each in counts.items()}
    bags = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    report(browser, guarded, guarded.fit(rows.assign(bag=MARKUP + rows.bag), bags, method="two_step", l2=0.01))
    assert all(title.startswith(MARKUP) for title in texts(browser, ".dot title")) and texts(browser, ".dot")


def test_many_classes_are_cut_to_what_can_be_read(guarded, browser):
    random = np.random.default_rng(0)
    truth = np.arange(1500) % 25
    frame = pd.DataFrame(random.normal(size=(25, 4))[truth] + random.normal(size=(1500, 4))).add_prefix("x")
    rates = {"kind": "noise_rates", "column": "y", "rates": dict.fromkeys(map(str, range(25)), 0.1)}
    report(browser, guarded, guarded.fit(frame.assign(y=truth), rates, method="two_step", l2=0.1))
    assert texts(browser, "#coefficients h2") == ["The 15 largest of 100 coefficients"]
    assert len(texts(browser, ".heat tbody td")) == 400 and "20 most confused of 25" in texts(browser, "#matrix p")[0]


def test_an_imported_model_and_an_imported_network(guarded, browser):
    exported = ok(guarded.get(f"/v1/models/{guarded.fit(customers(), LABELS, l2=0.01)['id']}/export"))
    linear = ok(guarded.post("/v1/models/import", json=exported))
    assert report(browser, guarded, linear) == ["verdict", "coefficients", "facts"]
    assert texts(browser, "#verdict h2") == ["No verdict"]
    exported["layers"].append({"weights": [[2.0]], "bias": [0.0]})
    assert report(browser, guarded, ok(guarded.post("/v1/models/import", json=exported))) == ["verdict", "facts"]
    assert "5 → 1 → 1" in texts(browser, "#facts")[0]


def test_the_docs_work_with_no_internet(guarded, browser):
    complaints(browser)
    browser.get(f"{guarded.mounted}/docs#/operations/get_health")

    def element(selector):
        return eventually(lambda: browser.find_elements(By.CSS_SELECTOR, selector), what=selector)[0]

    element(".try-out__btn").click()
    element(".execute").click()
    assert '"ok"' in element(".live-responses-table .microlight").text
    assert f"{guarded.mounted}/healthz" in fetched(browser)
    assert all(address.startswith(f"{guarded.mounted}/") for address in fetched(browser))
    assert complaints(browser) == []
    try:
        look(browser, 390, dark=True)
        eventually(lambda: texts(browser, "html.dark-mode"), what="dark mode")
    finally:
        look(browser, 1200)


def test_models_that_wait_are_cancelled_or_fail(browser, tmp_path):
    migrated_workspace(data_dir=tmp_path / "data")
    with service(tmp_path, "api") as api:
        api.mounted = api.url
        dataset = api.upload(customers(), LABELS)
        waiting, doomed = (ok(api.post("/v1/models", json={"dataset": dataset})) for _ in range(2))
        assert "No worker is running" in api.get("/").text
        assert "Waiting for a worker" in api.get(f"/v1/models/{waiting['id']}/report").text

        ok(api.post(f"/v1/jobs/{waiting['job']}/cancel"))
        assert report(browser, api, waiting) == ["verdict", "facts"] and texts(browser, "#verdict h2") == ["Cancelled"]

        browser.get(f"{api.url}/v1/models/{doomed['id']}/report")
        settings = environment(data_dir=tmp_path / "data", job_seconds=0.001)
        with running([*MEANMAP, "worker"], tmp_path / "worker.log", env=settings):
            error = api.ended("models", doomed)["error"]
        eventually(lambda: "The fit failed" in browser.page_source, what="the page's own reload")
        assert texts(browser, "#verdict .id") == [error["code"]]


@pytest.mark.parametrize("path", ["/", "/docs", "/docs/swagger-ui.css", "/v1/models/any/report"])
def test_every_page_needs_a_key_that_may_read(guarded, path):
    with Api(guarded.url) as stranger, Api(guarded.url, guarded.predict_key) as caller:
        assert "Basic" in stranger.get(path).headers["www-authenticate"]
        assert (stranger.get(path).status_code, caller.get(path).status_code) == (401, 403)


def test_the_policy_is_strict(guarded):
    overview, docs = (guarded.get(path).headers["content-security-policy"] for path in ("/", "/docs"))
    assert overview.startswith("default-src 'none';") and docs.startswith("default-src 'none';")
    assert "unsafe" not in overview + docs and "script-src 'nonce-" in overview and "form-action 'self'" in overview
    assert guarded.get("/docs/redoc.standalone.js").status_code == guarded.get("/v1/models/x/report").status_code == 404
