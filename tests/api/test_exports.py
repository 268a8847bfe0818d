"""Made-up exports, from the upload to the answer."""

import io
import json
import zipfile

import pytest

import meanmap
from harness.service import ok, refused
from tests.support.exports import made_up_export

ROWS = "ward,age\n" + "".join(f"W{n % 6},{20 + n}\n" for n in range(60))
COUNTS = "".join(f"W{n},{n + 1},{9 - n}\n" for n in range(6))
LINES = "".join(f"W{n},yes,{n + 1}\nW{n},no,{9 - n}\n" for n in range(6))


def bags(**totals):
    return {"kind": "proportions", "bag_column": "ward", "totals": totals}


def upload(api, rows, supervision=None, totals=None, /, **options):
    files = {"file": ("rows", rows)} | ({"totals": ("totals", totals)} if totals else {})
    fields = {"supervision": json.dumps(supervision), "options": json.dumps(options)}
    return api.post("/v1/datasets", files=files, data=fields)


def warnings(reply):
    return {each["code"]: each["detail"] for each in ok(reply)["warnings"]}


@pytest.mark.parametrize(
    ("totals", "fields"),
    [
        (f"ward,yes,no\n{COUNTS} --,21,39\n --,25,-1\n", {"counts": "yes"}),
        (f"ward,yes,no\n{COUNTS}--,21,39\n--,21,39\n--,7,\n", {"counts": ["no", "yes"]}),
        (
            "ward,share\n" + "".join(f"W{n},0.{n + 1}\n" for n in range(6)) + "--,2.1\n--,0.35\n",
            {"proportions": "share"},
        ),
        (f"ward,side,n\n{LINES}--,Account,60\n--,yes,21\n", {"class_column": "side", "count_column": "n"}),
    ],
)
def test_footers_whose_key_no_row_has_are_ignored(sqlite_api, totals, fields):
    found = warnings(upload(sqlite_api, ROWS, bags(**fields), totals))
    assert list(found) == ["totals_without_rows"] and "'--'" in found["totals_without_rows"]


def test_a_bag_with_two_totals_is_still_refused(sqlite_api):
    reply = upload(sqlite_api, ROWS, bags(counts="yes"), f"ward,yes,no\n--,1,1\n--,2,2\n{COUNTS}W3,1,1\n")
    assert "'W3'" in refused(reply)["detail"]


@pytest.mark.parametrize("mark", ["*", "<10", "(D)"])
@pytest.mark.parametrize("ward", [0, 3])
def test_suppressed_counts_have_two_ways_forward(sqlite_api, mark, ward):
    totals = "ward,yes,no\n" + COUNTS.replace(f"W{ward},{ward + 1},{9 - ward}", f"W{ward},{mark},{mark}")
    supervision = bags(counts=["no", "yes"])
    detail = refused(upload(sqlite_api, ROWS, supervision, totals))["detail"]
    assert "`missing`" in detail and "`withheld_below`" in detail
    for options in ({"missing": [mark]}, {"totals": {"missing": {"yes": [mark], "no": [mark]}}}):
        reply = upload(sqlite_api, ROWS, supervision, totals, **options)
        assert f"'W{ward}'" in warnings(reply)["bags_without_totals"]


def test_the_rows_codes_for_missing_are_not_the_totals(sqlite_api, tmp_path):
    totals = f"ward,yes,no\n{COUNTS}"
    assert not warnings(upload(sqlite_api, ROWS, bags(counts="yes"), totals, missing=[1]))
    for name, text in (("rows", ROWS), ("totals", totals)):
        (tmp_path / name).write_text(text)
    options = {"totals": {"missing": [1]}}
    model = meanmap.fit(tmp_path / "rows", bags(counts="yes"), totals=tmp_path / "totals", options=options, l2=1)
    assert "'W0'" in str(model.warnings)


@pytest.mark.parametrize("kind", [{"kind": "labels"}, {"kind": "unknown_noise", "audit_column": "checked"}])
def test_an_abstention_is_pointed_out_and_can_be_left_out(sqlite_api, kind):
    rows = "b,label,checked\n" + "".join(f"{n % 5 - 1},{n % 3 - 1},{n % 3 - 1 if n % 3 else ''}\n" for n in range(30))
    supervision = kind | {"column": "label"}
    assert "`missing`" in warnings(upload(sqlite_api, rows, supervision))["abstention_as_class"]
    assert not warnings(upload(sqlite_api, rows, supervision | {"classes": [-1, 0, 1]}))
    reply = upload(sqlite_api, rows, supervision, missing={"label": [-1]})
    assert "10 of 30" in warnings(reply)["unlabelled_rows"] and ok(reply)["columns"][0]["missing"] == 0


def test_a_json_request_sent_as_a_file_keeps_its_supervision(sqlite_api):
    supervision = {"kind": "labels", "column": "y"}
    rows = [{"x": n, "y": n % 2, "z": n % 3} for n in range(12)]
    request = json.dumps({"rows": rows, "supervision": supervision}).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("request.json", request)
    replies = [upload(sqlite_api, request), upload(sqlite_api, packed.getvalue())]
    replies += [sqlite_api.post("/v1/datasets", content=packed.getvalue())]
    assert [ok(reply)["supervision"]["column"] for reply in replies] == ["y"] * 3
    assert ok(upload(sqlite_api, request, supervision | {"column": "z"}))["supervision"]["column"] == "z"
    assert refused(upload(sqlite_api, request.replace(b"labels", b"lables")))["errors"][0]["pointer"] == "/supervision"


@pytest.mark.parametrize("between", ["\r", ",\n", "\n// a note\n", "\n\n# a note\n"])
def test_json_lines_as_a_raw_body(sqlite_api, between):
    content = between.join(['{"a": NaN, "b": 1}', '{"a": 2, "b": 3}'])
    assert ok(sqlite_api.post("/v1/datasets", content=content))["rows"] == 2


@pytest.fixture(scope="module")
def model(sqlite_api):
    return "/v1/models/" + ok(sqlite_api.post("/v1/models/import", json=made_up_export()))["id"]


@pytest.mark.parametrize(
    "body",
    [
        {"dataframe_split": {"columns": ["x1", "x0"], "data": [[1.5, 2]]}},
        {"dataframe_records": [{"x0": 2, "x1": 1.5}]},
        {"inputs": {"x0": [2], "x1": [1.5]}},
        {"inputs": {"x0": 2, "x1": 1.5}},
        {"instances": [{"x0": 2, "x1": 1.5}]},
        {"columns": ["x1", "x0"], "rows": [[1.5, 2]]},
    ],
)
def test_the_bodies_of_other_servers_are_scored(sqlite_api, model, body):
    assert ok(sqlite_api.post(f"{model}/predict", json=body))["scores"] == [3.5]
    assert ok(sqlite_api.post(f"{model}/predict", content=json.dumps(body)))["scores"] == [3.5]


def test_an_unknown_query_parameter_draws_a_warning(sqlite_api, model):
    rows = {"rows": [{"x0": 1, "x1": 2}]}
    assert "'wait'" in warnings(sqlite_api.get(f"{model}?wait=5"))["unknown_parameter"]
    assert "JSON" in warnings(sqlite_api.post(f"{model}/predict?missing=1", json=rows))["unknown_parameter"]
    assert "unknown_parameter" not in warnings(sqlite_api.get(model))

    content = f"/v1/datasets/{ok(upload(sqlite_api, ROWS))['id']}/content"
    reply = sqlite_api.get(f"{content}?formt=parquet")
    assert reply.text == ROWS and "Did you mean 'format'?" in reply.headers["warning"]
    told = sqlite_api.get(f"{content}?%0D%0A%22%C3%A9=1").headers["warning"]
    assert told.isascii() and told.isprintable() and told.count('"') == 2
    for path in (f"{content}?format=csv", "/v1/models?limit=1", "/v1/jobs?status=failed"):
        assert "warning" not in sqlite_api.get(path).headers
    query = {"supervision": json.dumps({"kind": "labels", "column": "ward"}), "separator": ","}
    assert not warnings(sqlite_api.post("/v1/datasets", params=query, content=ROWS))


def test_a_labelling_tools_export_reaches_annotators_as_it_is(sqlite_api):
    def task(number):
        votes = [(worker, ["Neg", "Pos"][(number + (worker == number % 7)) % 2]) for worker in range(number % 4)]
        results = [{"completed_by": worker, "result": [{"value": {"choices": [label]}}]} for worker, label in votes]
        return {"id": number, "data": {"size": number % 9}, "annotations": results}

    export, path = json.dumps(list(map(task, range(40)))), "annotations.result.value.choices"
    assert (
        f"`explode`: '{path}'"
        in refused(upload(sqlite_api, export, {"kind": "labels", "column": "annotations"}))["detail"]
    )
    votes = {"key": "id", "annotator": "annotations.completed_by", "label": path}
    made = ok(upload(sqlite_api, export, {"kind": "annotators", "votes": votes}, explode=path))
    assert made["rows"] == 60 + 10  # the votes, and the tasks that have none
