"""What one does from a model, through the pages, checked against what the API answers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.service import ok
from tests.support.pages import visit
from tests.support.people import LABELS, customers

EXAMPLES = Path(__file__).parents[3] / "examples"
MARKUP = '=1+1</svg><img src=x>"&'
QUICK = {"l2": 0.01}
PRECINCTS = {
    "kind": "proportions",
    "bag_column": "precinct",
    "groups": {"counts": ["young", "middle", "old"]},
    "totals": {"key": "precinct", "counts": {"no": "no", "yes": "yes"}},
}


@pytest.fixture(scope="module")
def api(sqlite_api):
    return sqlite_api


@pytest.fixture(scope="module")
def churn(api):
    return api.fit(customers().replace({"pro": MARKUP}), LABELS, name=MARKUP, **QUICK)


@pytest.fixture(scope="module")
def election(api):
    return api.fit(pd.read_csv(EXAMPLES / "precincts.csv").head(40), PRECINCTS, **QUICK)


@pytest.fixture(scope="module")
def crowd(api):
    """Made-up notes, on which 30 sources vote. Source n is wrong for about n% of them."""
    random = np.random.default_rng(0)
    truth = np.arange(90) % 2
    notes = [f"note {row} says it was {('poor', 'fine')[y]} all in all {MARKUP}" for row, y in enumerate(truth)]
    votes = {f"source {n}": np.where(truth ^ (random.random(90) < n / 100), "good", "bad") for n in range(30)}
    frame = pd.DataFrame({"id": range(100, 190), "note": notes} | votes)
    supervision = {"kind": "annotators", "columns": list(votes)}
    return api.fit(frame, supervision, features={"exclude": ["id"]}, **QUICK)


def tab(api, model, name=""):
    return visit(api, f"/console/models/{model['id']}/{name}".rstrip("/"))


def downloaded(page, text):
    (link,) = [each for each in page.all("a") if each.text.startswith(text)]
    reply = page.api.get(page.url.join(link["href"]))
    assert reply.content.startswith(b"\xef\xbb\xbf") and reply.headers["content-disposition"].startswith("attachment")
    return pd.read_csv(io.BytesIO(reply.content))


def made(page):
    """The JSON of the result that a page shows."""
    return ok(page.api.get(page.url.path.replace("/console/", "/v1/")))


def as_file(frame, name="rows.csv"):
    return name, frame.to_csv(index=False).encode()


def test_a_report_says_what_it_predicts_and_from_which_data(api, churn):
    ok(api.patch(f"/v1/datasets/{churn['dataset']}", json={"name": "<i>customers"}))
    purpose = "Predicts churned (no or yes) from age, spend and plan. Learnt from clean labels in <i>customers."
    for page in (tab(api, churn), visit(api, f"/v1/models/{churn['id']}/report")):
        assert page.texts("h1") == [MARKUP] and purpose in page.text and not page.all("img") + page.all("i")
    assert not page.all("script")


def test_a_model_offers_only_what_applies_and_none_of_it_fails(api, churn, election, crowd):
    exported = ok(api.get(f"/v1/models/{churn['id']}/export"))
    exported["layers"].append({"weights": [[2.0]], "bias": [0.0]})
    network = ok(api.post("/v1/models/import", json=exported))
    cancelled = ok(api.post("/v1/models", json={"dataset": churn["dataset"]}))
    assert tab(api, cancelled).url.path == f"/console/jobs/{cancelled['id']}"
    ok(api.post(f"/v1/jobs/{cancelled['job']}/cancel"))
    hinge = api.create("models", dataset=election["dataset"], loss="unhinged", **QUICK)

    always = {"try", "score", "compare", "aliases"}
    for model, offered in [
        (churn, always | {"groups", "labels"}),
        (election, always | {"groups"}),
        (crowd, always | {"groups", "labels", "sources"}),
        (hinge, always),
        (network, always),
        (cancelled, set()),
    ]:
        assert {link["href"].rpartition("/")[2] for link in tab(api, model).all(".tabs a")[1:]} == offered
        for name in always | {"groups", "labels", "sources"}:
            assert tab(api, model, name).status == (200 if name in offered else 409)
    assert "cannot be taken apart" in tab(api, network, "try").submit("Score this row", c0="40").texts("#why")[0]
    assert "no probabilities" in tab(api, hinge, "try").submit("Score this row", c0="old").texts("#answer")[0]


def test_a_row_is_scored_and_explained_as_the_api_does_it(api, churn):
    page = tab(api, churn, "try").submit("Score this row", c0="30", c1="", c2=MARKUP)
    row = {"rows": [{"age": 30, "spend": None, "plan": MARKUP}]}
    predicted = ok(api.post(f"/v1/models/{churn['id']}/predict", json=row))
    (explained,) = ok(api.post(f"/v1/models/{churn['id']}/explain", json=row))["explanations"]
    assert page.texts("#answer h2 b") == predicted["labels"] and "1 field was empty" in page.text
    assert page.texts("#answer .number")[0] == f"{max(predicted['probabilities'][0]):.0%}"
    *parts, score = [float(text.replace("−", "-")) for text in page.texts("#why td") if text]
    assert score == pytest.approx(explained["score"], rel=0.006) and sum(parts) == pytest.approx(score, abs=0.02)
    assert page.texts("#why tbody th")[0].startswith(explained["columns"][0]["name"])


def test_an_unreadable_value_is_pointed_at_and_the_rest_is_kept(api, churn):
    page = tab(api, churn, "try").submit("Score this row", c0="30", c1="plenty", c2="plus")
    assert (page.status, list(page.errors)) == (422, ["c1"]) and "'plenty' as a number" in page.errors["c1"]
    assert page.values("Score this row") == {"c0": ["30"], "c1": ["plenty"], "c2": ["plus"]}


def test_the_form_can_be_filled_in_from_the_data(api, churn):
    page = tab(api, churn, "try").follow("Fill in a row").submit("Score this row").follow("Fill in the next row")
    assert page.values("Score this row")["c1"] == [str(customers().spend[1])]


def test_a_scored_file_comes_back_with_its_own_columns_and_no_formulas(api, churn):
    rows = customers(30, seed=1).assign(label=MARKUP)
    page = tab(api, churn, "score").submit("Score the rows", file=as_file(rows, "núevo.csv")).after_jobs()
    scores = downloaded(page, "Download")
    assert list(scores.columns[:6]) == [*rows.columns, "predicted_label"] and set(scores.label) == {f"'{MARKUP}"}
    assert scores.score.tolist() == pytest.approx(api.predict(churn["id"], rows)["scores"])
    assert page.texts("#scores tbody .ours")[::2] == scores.predicted_label[:10].tolist()
    assert tab(api, churn, "score").follow("núevo").url == page.url

    assert api.delete(f"/v1/datasets/{made(page)['output']}").is_success
    assert "has been deleted" in visit(api, page.url).text and api.get(f"{page.url}/download").status_code == 404
    assert page.follow("Delete").submit("Delete").url.path.endswith("/score") and visit(api, page.url).status == 404


def test_a_file_that_cannot_be_scored_is_refused_at_its_field(api, churn):
    page = tab(api, churn, "score")
    assert list(page.submit("Score the rows").errors) == ["dataset"]
    assert list(page.submit("Score the rows", file=("a.pdf", b"%PDF-1.7\n\0\0")).errors) == ["file"]
    lacking = page.submit("Score the rows", file=as_file(customers(30).drop(columns="age")))
    assert "lacks 'age'" in lacking.errors["dataset"] and lacking.values("Score")["dataset"][0].startswith("ds_")


def test_scores_can_be_made_to_agree_with_the_totals(api, churn, election):
    form = tab(api, election, "score")
    assert form.values("Score the rows")["match_totals"] == ["yes"]
    page = form.submit("Score the rows", dataset=election["dataset"], match_totals=[])
    assert "tick the box" in page.errors["dataset"]
    scored = page.submit("Score the rows", match_totals="yes").after_jobs()
    assert "known totals. These are the first" in scored.text
    scores = downloaded(scored, "Download")
    by_precinct = scores.assign(expected=scores.people * scores.probability_yes).groupby("precinct")
    assert by_precinct.expected.sum().tolist() == pytest.approx(by_precinct.yes.first().tolist(), abs=0.1)

    others = pd.read_csv(EXAMPLES / "precincts.csv").tail(10)
    scores = downloaded(page.submit("Score", match_totals="yes", file=as_file(others)).after_jobs(), "Download")
    assert scores.people @ scores.probability_yes == pytest.approx(others.yes.sum(), abs=1)
    assert "match_totals" not in tab(api, churn, "score").reply.text


def test_group_estimates_show_their_ranges_and_bounds(api, election):
    page = tab(api, election, "groups")
    assert page.values("Estimate") == {"by": ["group"]} and list(page.submit("Estimate", by=[]).errors) == ["by"]
    page = page.submit("Estimate").after_jobs()
    groups, lines = made(page)["groups"], downloaded(page, "Download").set_index(["class", "group"])
    (yes,) = [each for each in page.all(".shares") if each.text.startswith("The share of yes")]
    for group, row in zip(groups, yes.all("tbody tr"), strict=True):
        share, (band, line), (dot,) = group["shares"]["yes"], row.all("line")[-2:], row.all("circle")
        drawn = [float(place[:-1]) / 100 for place in (dot["cx"], line["x1"], line["x2"], band["x1"], band["x2"])]
        assert drawn == pytest.approx(list(share.values()), abs=1e-4)
        assert lines.loc["yes", group["values"]["group"]].tolist()[1:] == pytest.approx(drawn, abs=2e-4)
        assert row.all(".aside")[0].text == f"{share['low']:.0%} to {share['high']:.0%}"
    assert len(downloaded(page, "the estimates for each bag")) == 3 * 40


def test_many_groups_of_labels_are_paged_and_have_no_bounds(api):
    frame = customers(1000).assign(town=[f"town {row % 500}" for row in range(1000)])
    model = api.fit(frame, LABELS, features={"exclude": ["town"]}, **QUICK)
    form = tab(api, model, "groups")
    assert form.texts("#by label") == ["plan", "town"]
    page = form.submit("Estimate", by=["town"]).after_jobs()
    assert "ounds" not in page.text and len(page.follow("Next page").all(".shares tbody tr")) == 2 * 25
    assert page.submit("Search", q="499", **{"class": "yes"}).texts(".shares tbody th") == ["town 499 2 rows"]


def test_sources_are_paged_searched_and_downloaded(api, crowd):
    served = [each["name"] for each in ok(api.get(f"/v1/statistics/{crowd['statistic']}/annotators"))["data"]]
    page = tab(api, crowd, "sources")
    assert page.texts(".who") + page.follow("Next page").texts(".who") == served
    assert page.submit("Search", q="29").texts(".who") == ["source 29"]
    assert downloaded(page, "Download").name.tolist() == served


def test_suspects_come_with_their_text(api, crowd):
    page = tab(api, crowd, "labels")
    assert page.values("Find") == {"columns": ["id", "note"]}
    page = page.submit("Find").after_jobs()
    notes = downloaded(page, "Download").note.tolist()
    assert page.texts("blockquote") + page.follow("Next page").texts("blockquote") == notes[:50] and len(notes) == 90
    poor = page.submit("Search", q="POOR note")
    assert poor.texts("blockquote") + poor.follow("Next").texts("blockquote") == [n for n in notes if "poor" in n]
    assert visit(api, f"{page.url}?after=9999").status == visit(api, f"{page.url}?after=-x").status == 200


def test_a_comparison_answers_in_plain_words(api, churn, election):
    weak = api.create("models", dataset=churn["dataset"], features={"include": ["plan"]}, name="weak", **QUICK)
    same = ok(api.post(f"/v1/models/{churn['id']}/threshold", json={"threshold": 0.3}))

    def form(dataset):
        return tab(api, churn, "compare").submit("Continue", dataset=dataset)

    def answer(rows, against):
        page = form(rows).submit("Run", against=against["id"], truth="column", column="churned").after_jobs()
        return page.texts("#answer")[0]

    many, few = (api.upload(customers(count, seed=1)) for count in (300, 4))
    assert answer(many, weak).startswith(f"{MARKUP} …{churn['id'][-6:]} is better")
    assert answer(few, weak).startswith("Cannot tell") and answer(many, same).startswith("Neither is better")
    assert "not a fair test" in answer(churn["dataset"], weak)
    alone = form(many).submit("Run", truth="model").after_jobs()
    assert alone.texts("#answer h2") == ["The model is better than guessing"]
    assert alone.texts("#metrics b")[0] == f"{made(alone)['metrics']['accuracy']['value']:.0%}"

    refused = form(many).submit("Run", against=election["id"], truth="column", column="churned")
    assert list(refused.errors) == ["against"] and refused.values("Run")["column"] == ["churned"]
    assert list(form(many).submit("Run", truth="column").errors) == ["column"]


def test_other_rows_never_borrow_the_models_own_totals(api):
    voters, results = (pd.read_csv(EXAMPLES / name) for name in ("voters.csv", "results.csv"))
    counts = {"for": "votes_for", "against": "votes_against"}
    totals = {"dataset": api.upload(results), "key": "precinct", "counts": counts}
    model = api.fit(voters.head(500), {"kind": "proportions", "bag_column": "precinct", "totals": totals}, **QUICK)
    rows, theirs = api.upload(voters.tail(500)), api.upload(results.tail(20))
    assert list(tab(api, model, "score").submit("Score", dataset=rows, match_totals="yes").errors) == ["match_totals"]
    form = tab(api, model, "compare").submit("Continue", dataset=rows)
    assert list(form.submit("Run", truth="model").errors) == ["table"]
    page = form.submit("Run", truth="model", table=theirs).after_jobs()
    assert made(page)["supervision"]["totals"]["dataset"] == theirs and "Whatever the bags are like" in page.text


def test_a_model_is_deleted_only_after_a_confirmation_and_its_results_stay(api, churn):
    copy = ok(api.post(f"/v1/models/{churn['id']}/threshold", json={"threshold": 0.4}))
    scores = tab(api, copy, "score").submit("Score the rows", dataset=churn["dataset"]).after_jobs()
    confirmation = tab(api, copy).follow("Delete")
    ok(api.put("/v1/aliases/in-the-way", json={"model": copy["id"]}))
    refused = confirmation.submit("Delete the model")
    assert refused.status == 409 and api.get(f"/v1/models/{copy['id']}").is_success
    refused.follow("in-the-way").follow("Delete").submit("Delete the alias")
    confirmation.submit("Delete the model")
    assert tab(api, copy).status == 404 and "(deleted)" in visit(api, scores.url).text


def test_an_alias_is_made_moved_and_rolled_back(api, churn, election):
    def target():
        return ok(api.get("/v1/aliases/shown"))["model"]

    new = tab(api, churn, "aliases")
    assert list(new.submit("Make the alias", name="no spaces").errors) == ["name"]
    page = new.submit("Make the alias", name="shown")
    taken = visit(api, "/console/aliases").submit("Make the alias", name="shown", model=election["id"])
    assert "exists already" in taken.errors["name"] and target() == churn["id"] and "Roll back" not in page.texts("a")

    page = tab(api, election, "aliases").submit("Search", q="shown").follow("Move").submit("Move the alias")
    assert "would break callers" in page.errors["model"] and target() == churn["id"]
    page = page.submit("Move the alias", force=election["id"])
    assert target() == election["id"] and page.texts("#history .badge") == ["forced"]
    page = page.follow("Roll back").submit("Roll back")
    assert target() == churn["id"] and len(page.all("#history tbody tr")) == 3


def test_a_stale_page_cannot_undo_another_persons_move(api, churn):
    first, second, third = (
        ok(api.post(f"/v1/models/{churn['id']}/threshold", json={"threshold": each}))["id"] for each in (0.1, 0.2, 0.3)
    )
    for model in (churn["id"], first):
        ok(api.put("/v1/aliases/shared", json={"model": model}))
    page = visit(api, "/console/aliases/shared")
    rollback, deletion = page.follow("Roll back"), page.follow("Delete")
    ok(api.put("/v1/aliases/shared", json={"model": second}))

    moved = page.submit("Move the alias", model=third)
    for refused in (moved, page.follow("Roll back"), rollback.submit("Roll back"), deletion.submit("Delete")):
        assert refused.status == 412 and second[-6:] in refused.texts("#present")[0]
    assert ok(api.get("/v1/aliases/shared"))["model"] == second
    assert third[-6:] in moved.submit("Move the alias").texts("#present")[0]


# What a reader would trip over: small or faint text, a drawing off the screen, and one that says nothing aloud.
FAULTS = """
const pixel = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
const luminance = colours => {
    for (const colour of colours) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map(each => ((each / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = each => each ? [...behind(each.parentElement), getComputedStyle(each).backgroundColor] : [];
const faults = [], all = selector => [...document.querySelectorAll(selector)];
all("details").forEach(each => each.open = true);
for (const each of all("svg text, .heat tbody td, .heat th, .charted td")) {
    const style = getComputedStyle(each), ink = each.matches("text") ? style.fill : style.color;
    const ratio = luminance([...behind(each), ink]) / luminance(behind(each));
    if (parseFloat(style.fontSize) * (each.getScreenCTM?.().a ?? 1) < 11.9) faults.push("small: " + each.outerHTML);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.push("faint: " + each.outerHTML);
}
for (const each of all("svg, svg text, .scrolls")) {
    const box = each.getBoundingClientRect();
    if (box.left < 0 || box.right > innerWidth) faults.push("off the screen: " + each.outerHTML);
}
return [...faults, ...all("svg:not(svg svg, [aria-hidden], [role=img][aria-label])").map(each => each.outerHTML)];
"""


@pytest.mark.faults
def test_every_chart_is_legible_on_a_phone_in_either_light(api, browser, election, crowd, tmp_path):
    from tests.support.browser import fits, look

    frame = customers().rename(columns={"age": "w" * 200})
    noisy = {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.45}}
    curved = api.fit(frame, noisy, architecture={"name": "additive"}, **QUICK)
    versus = api.create("evaluations", model=curved["id"], against=curved["id"], dataset=curved["dataset"])
    pages = [
        *(tab(api, model) for model in (election, crowd, curved)),
        tab(api, curved, "try").submit("Score", c0="30"),
        tab(api, election, "groups").submit("Estimate").after_jobs(),
        visit(api, f"/console/evaluations/{versus['id']}"),
    ]
    try:
        for number, page in enumerate(pages):
            (saved := tmp_path / f"{number}.html").write_text(page.reply.text)
            browser.get(saved.as_uri())
            for dark in (False, True):
                look(browser, 390, dark)
                assert page.all("svg") and browser.execute_script(FAULTS) == [] and fits(browser), page.url
    finally:
        look(browser, 1200)


def test_models_of_one_name_can_be_told_apart(api):
    first = api.fit(customers(80), LABELS, name="twin", **QUICK)
    noisy = {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1}}
    second = api.create("models", dataset=first["dataset"], supervision=noisy, name="twin", **QUICK)
    listed = visit(api, f"/console/models?dataset={first['dataset']}").texts("td .id")
    assert listed == [f"…{each['id'][-6:]}" for each in (second, first)]
    form = tab(api, second, "compare").submit("Continue", dataset=first["dataset"])
    assert form.texts("#against option")[1].startswith(f"twin ({listed[1]}, linear, from clean labels")


def test_classes_that_hold_commas_stay_apart(api):
    names = np.array(["Ash, Ann", "Birch, Bo", "Cedar, Cy"])[np.arange(90) % 3]
    model = api.fit(customers(90).assign(churned=names), LABELS, **QUICK)
    assert "(Ash, Ann; Birch, Bo or Cedar, Cy)" in tab(api, model).text
    scored = tab(api, model, "score").submit("Score", dataset=model["dataset"]).after_jobs()
    assert scored.texts("thead .ours")[1:] == [f"probability_{name}" for name in names[:3]]


def test_only_the_report_that_programs_fetch_keeps_the_names_of_the_api(api):
    frame = customers(120)
    frame.loc[:9, "churned"] = "-1"
    model = api.fit(frame, LABELS, **QUICK)
    page = tab(api, model)
    assert "“Spellings of a missing value”, and name the column in “Only in this column”." in page.text
    assert "Only in this column" in page.follow("Correct how it was read").texts("label")
    assert "missing" in page.follow("This report as one page").texts("#warnings code")
