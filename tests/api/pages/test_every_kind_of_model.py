"""The pages of models of every kind, and as a narrow key sees them."""

import numpy as np
import pandas as pd
import pytest

from harness.kinds import SIMULATIONS, banded, marginals
from harness.service import Api, ok
from tests.support.pages import visit
from tests.support.people import LABELS, customers
from tests.support.stores import new_key

pytestmark = pytest.mark.faults

QUICK = {"l2": 0.01}


def of_every_kind(api):
    random = np.random.default_rng(0)
    y = np.arange(240) % 2
    x = random.normal(size=(240, 2)) + y[:, None]
    rows = pd.DataFrame(x, columns=["x[0]", "x[1]"])
    for simulate, _ in SIMULATIONS.values():
        supervision, columns = simulate(x, y)
        side = {} if supervision["kind"] == "mean_operator" else {"side": np.where(x[:, 0] > 0.5, "east", "west")}
        yield api.fit(rows.assign(**columns, **side), supervision, **QUICK)

    reported = marginals(banded(x), y, [["x0"], ["x1"]])
    reports = [each | {"dataset": api.upload(each["dataset"])} for each in reported["reports"]]
    yield api.fit(banded(x), reported | {"reports": reports}, **QUICK)
    parties = [api.upload(rows[[name]].assign(y=y, region=np.arange(240) % 3)) for name in rows]
    yield api.create("models", supervision={"kind": "peers", "column": "y", "shared": ["region"], "datasets": parties})

    varied = rows.assign(
        y=y > 0, day=pd.date_range("2024-01-01", periods=240), flag=x[:, 0] > 1, town=np.arange(240) % 40
    )
    varied = varied.assign(town="t" + varied.town.astype(str), place=[str(each) for each in x.round(2).tolist()])
    for architecture in ("additive", "trees"):
        yield api.fit(varied, {"kind": "labels", "column": "y"}, architecture={"name": architecture})
    lines = "".join(f"{label} {1 + label}:0.5 {3 + row % 5}:2\n" for row, label in enumerate(y))
    sparse = ok(api.post("/v1/datasets", files={"file": ("rows.svm", lines.encode())}))["id"]
    yield api.create("models", dataset=sparse, supervision={"kind": "labels", "column": "label"}, **QUICK)


def test_every_form_that_is_offered_works_for_every_kind_of_model(sqlite_api):
    api = sqlite_api
    for model in of_every_kind(api):
        report, kind = visit(api, f"/console/models/{model['id']}"), model["supervision"]["kind"]
        pages = {link.text: report.follow(link.text) for link in report.all(".tabs a") if link.text != "Aliases"}
        ends = [pages["Try a row"].submit("Score this row"), *pages.values()]
        if dataset := model["dataset"]:
            ends.append(pages["Try a row"].follow("Fill in").submit("Score this row"))
            ends.append(pages["Score a file"].submit("Score", dataset=dataset).after_jobs())
            form = pages["Compare"].submit("Continue", dataset=dataset)
            ends.append(form.submit("Run").after_jobs() if "Groups" in pages else form)
        for label, button in (("Groups", "Estimate the shares"), ("Suspect labels", "Find the suspects")):
            if label in pages and button in pages[label].texts("button"):
                ends.append(pages[label].submit(button).after_jobs())
        for page in ends:
            assert page.status == 200 and "/jobs/" not in page.url.path, (kind, page.url, page.texts("main"))


def test_of_very_many_classes_the_report_draws_the_worst(sqlite_api):
    api = sqlite_api
    truth = np.arange(1500) % 150
    rates = dict.fromkeys(map(str, range(150)), 0.1 / 3) | {"149": 0.4}
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(truth), "y": truth})
    model = api.fit(frame, {"kind": "noise_rates", "column": "y", "rates": rates}, method="two_step", l2=1)
    page = visit(api, f"/console/models/{model['id']}")
    assert "one of 150 classes" in page.text and page.texts(".heat tbody th")[-1] == "149"
    assert page.texts(".heat .kept")[-2:] == ["97", "60"] and len(page.reply.content) < 100_000
    assert "10 likeliest of 150" in page.follow("Try a row").submit("Score", c0="3").texts("#answer")[0]


def test_a_key_that_only_reads_is_offered_only_reading_and_all_of_it_under_the_prefix(guarded):
    model = guarded.fit(customers(), LABELS, **QUICK)
    ok(guarded.put("/v1/aliases/read-only", json={"model": model["id"]}))
    estimate = guarded.create("group-estimates", model=model["id"], by=["plan"])
    with Api(guarded.url, new_key(guarded, "read")) as reader:
        report = visit(reader, "/ml/console/models/read-only")
        assert report.texts(".tabs a") == ["Report", "Try a row", "Groups", "Aliases"]
        answer = report.follow("Try a row").submit("Score this row", c0="30")
        assert answer.texts("#answer")
        groups = report.follow("Groups")
        for page in (report, groups, groups.follow("By plan"), report.follow("read-only")):
            assert not page.all(".danger") and "post" not in [form["method"] for form in page.all("main form")]
            assert all(link["href"].startswith(("/ml/", "#")) for link in page.all("a"))
        for path in (f"models/{model['id']}/delete", f"group-estimates/{estimate['id']}/delete", "aliases/read-only"):
            assert reader.post(f"/ml/console/{path}").status_code == 403
