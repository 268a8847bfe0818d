"""From a file to a fit, through the forms."""

import pandas as pd
import pytest

from harness.service import ok
from meanmap.api.pages.data.examples import EXAMPLES
from meanmap.app.queueing.jobs import Claim
from meanmap.core.problems import Refusal, pointer
from tests.support.pages import upload, visit
from tests.support.people import customers

FRAME = customers(120).assign(bag=[f"b{row % 12}" for row in range(120)], side=["l", "r", "r"] * 40, id=range(120))
IS_YES = FRAME.churned == "yes"
ROWS = FRAME.drop(columns="churned")
WIDE = pd.crosstab(FRAME.bag, FRAME.churned).reset_index()


@pytest.fixture
def api(sqlite_api):
    return sqlite_api


def form(api, frame, situation):
    return upload(api, frame).follow("Fit a model").follow(situation)


def second_file(page, frame):
    return page.submit("Continue", file=("second.csv", frame.to_csv(index=False).encode()))


def asked(page, **answers):
    """The model that the form asks for, which is cancelled, since only the request is of interest."""
    waiting = page.submit("Fit the model", **answers)
    assert waiting.texts("#state h2") == ["Waiting for a worker"], waiting.texts("#problem")
    assert waiting.submit("Cancel").texts("#state h2") == ["Cancelled"]
    return ok(page.api.get(f"/v1/models/{waiting.url.path.rpartition('/')[2]}"))


def includes(whole, **fields):
    return {name: whole.get(name) for name in fields} == fields


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_opens_with_answers_that_are_accepted(api, name):
    page = visit(api, "/").submit(EXAMPLES[name].title)
    assert "(made up)" in page.texts(".trail")[0]
    assert asked(page)["supervision"]


def test_totals_as_counts_with_the_sole_shared_column_guessed(api):
    page = second_file(form(api, ROWS, "Totals are in a second file"), WIDE)
    model = asked(page, layout="counts", counts=["no", "yes"], counts_name2="left", exclude=["id"], withheld_below="2")
    assert includes(model["supervision"], kind="proportions", bag_column="bag", withheld_below=2)
    assert model["supervision"]["totals"]["counts"] == {"no": "no", "left": "yes"}
    assert model["features"]["exclude"] == ["id"]


def test_totals_in_the_long_form_under_two_key_columns(api):
    long = FRAME.groupby(["bag", "side", "churned"]).size().reset_index(name="n").rename(columns={"bag": "place"})
    page = second_file(form(api, ROWS, "Totals are in a second file"), long)
    page = page.submit("Fit", layout="long", class_column="churned", count_column="n", bag_column1="bag")
    assert page.status == 422 and list(page.errors) == ["key1"] and "open" in page.all("details")[0].attributes
    supervision = asked(page, key1="place")["supervision"]
    assert supervision["bag_column"] == ["side", "bag"]
    assert includes(supervision["totals"], key=["side", "place"], class_column="churned", count_column="n")


def test_one_column_of_shares_is_of_the_class_that_it_names(api):
    shares = IS_YES.groupby(FRAME.bag).mean().reset_index()
    page = second_file(form(api, ROWS, "Totals are in a second file"), shares)
    supervision = asked(page, layout="proportions", proportions=["churned"], rest_class="stayed")["supervision"]
    assert supervision["classes"] == ["stayed", "churned"] and supervision["totals"]["proportions"] == "churned"


def test_reports_are_added_one_at_a_time(api):
    page = form(api, ROWS, "Several reports overlap")
    for key in ("bag", "plan"):
        page = second_file(page, IS_YES.groupby(FRAME[key]).agg(["sum", "size"]).reset_index())
    page = page.submit("Continue")
    reports = asked(page, counts0=["sum"], counts1=["sum"], rows1="size", count_noise_sd="1")["supervision"]["reports"]
    assert [(each["key"], each["counts"], each.get("rows")) for each in reports] == [
        (["plan"], "sum", None),
        (["bag"], "sum", "size"),
    ]


def test_votes_in_a_second_file(api):
    votes = pd.concat(FRAME[["id", "churned"]].assign(who=who) for who in "abc")
    page = second_file(form(api, ROWS, "Votes are in a second file"), votes)
    supervision = asked(page, annotator="who", label="churned", abstain="skip\r\n-1")["supervision"]
    assert includes(supervision["votes"], key="id", annotator="who") and supervision["abstain"] == ["skip", "-1"]


@pytest.mark.parametrize(
    ("situation", "answers", "expected"),
    [
        ("The labels are right", {"column": "churned", "weight_column": "w"}, {"kind": "labels", "weight_column": "w"}),
        ("A column for each annotator", {"columns": ["churned", "again"]}, {"columns": ["churned", "again"]}),
        ("The labels are prob", {"layout": "one", "column": "p", "second": "yes"}, {"classes": ["other", "yes"]}),
        ("The labels are prob", {"layout": "each", "columns": ["p", "q"]}, {"columns": {"p": "p", "q": "q"}}),
        ("Each row repeats", {"bag_column": ["bag"], "proportion_column": "share"}, {"classes": ["other", "share"]}),
    ],
)
def test_situations_of_one_page(api, situation, answers, expected):
    share = IS_YES.groupby(FRAME.bag).transform("mean")
    frame = FRAME.assign(again=FRAME.churned, p=0.2 + IS_YES / 2, q=0.8 - IS_YES / 2, share=share, w=1 + FRAME.id % 2)
    assert includes(asked(form(api, frame, situation), **answers)["supervision"], **expected)


def test_known_rates_are_percentages_and_a_refusal_keeps_what_was_typed(api):
    page = form(api, FRAME, "Some labels are wrong").submit("Continue")
    assert page.status == 422 and list(page.errors) == ["column"]
    page = page.submit("Continue", column="churned")
    page = page.submit("Fit", rates="known", rate0="0.1", rate1="many", name="<b>mine", architecture="additive")
    assert "Write 10, or 0.1%" in page.errors["rate0"] and "not a number" in page.errors["rate1"]
    page = page.submit("Fit", rate0="60", rate1="70")
    assert page.status == 422 and "must sum to less" in page.errors["rates"]
    model = asked(page, rate0="10", rate1="0.5%")
    assert model["supervision"]["rates"] == {"no": 0.1, "yes": 0.005}
    assert (model["name"], model["architecture"]["name"]) == ("<b>mine", "additive")

    again = visit(api, f"/console/jobs/{model['id']}").follow("Change the answers")
    assert includes(asked(again), supervision=model["supervision"], name=model["name"])


def test_no_label_and_no_way_of_sampling_is_guessed(api):
    page = form(api, FRAME, "Only some positives")
    assert page.values("Continue")["column"] == [""]
    assert list(page.submit("Continue", column="churned").submit("Fit").errors) == ["positive", "design"]


def test_a_job_that_fails_stays_in_sight_with_its_reason(api):
    page = form(api, FRAME, "The labels are right").submit("Fit", column="churned", name="doomed")
    with api.workspace.transaction() as session:
        claim = Claim.take(session, page.texts("dd")[-1])
        claim.fail(session, Refusal("one_class", "Name another `column`.", pointer("supervision", "column")))
    assert visit(api, "/console/jobs?q=doomed&status=failed").texts(".reason") == ["Name another column."]
    page = visit(api, page.url)
    assert page.texts("#state h2") == ["It failed"] and page.texts("#state p")[0] == "Name another column."
    assert page.follow("Change the answers").errors == {"column": "Name another “Column of labels”."}


def test_a_second_file_is_shown_and_a_refusal_leads_to_its_correction(api):
    marked = WIDE.astype(str)
    marked.loc[5, "yes"] = "*"
    page = second_file(form(api, ROWS, "Totals are in a second file"), marked).follow("Continue with")
    assert page.texts(".preview th") == ["bag category", "no number", "yes number, 1 missing"]
    page = page.submit("Fit", layout="counts", counts=["no", "yes"])
    assert "list it in “Spellings of a missing value”. If" in page.errors["counts"]
    (named,) = [each for each in page.all("details") if each.all("#withheld_below")]
    assert "open" in named.attributes
    page = page.follow("Correct how second.csv").submit("Read the file again", missing="*").follow("Continue with")
    assert asked(page, layout="counts", counts=["no", "yes"])["supervision"]["kind"] == "proportions"


def test_classes_can_be_listed_where_a_refusal_asks_for_them(api):
    page = form(api, FRAME.assign(grade=FRAME.id % 3), "The labels are right")
    assert "'2'" in page.submit("Fit", column="grade", classes="0\r\n1").texts("#problem")[0]
    assert asked(page, column="grade", classes="0\r\n1\r\n2")["supervision"]["classes"] == ["0", "1", "2"]
