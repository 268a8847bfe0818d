import gzip

import numpy as np
import pandas as pd
import pytest

from harness.service import ok
from meanmap.client import Client, MeanmapError
from meanmap.tables import parts
from tests.support.callers import KEY, MOST_ROWS
from tests.support.people import LABELS, customers
from tests.support.relay import relay

ROWS = customers(3 * MOST_ROWS + 7, seed=2)

WRITERS = {
    "csv": lambda path: ROWS.to_csv(path, index=False),
    "german": lambda path: ROWS.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "gzip": lambda path: path.write_bytes(gzip.compress(ROWS.to_csv(index=False).encode())),
    "titled": lambda path: path.write_text("Customers\n\n" + ROWS.to_csv(index=False) + ",,,\n,,,\n"),
    "parquet": ROWS.to_parquet,
    "json lines": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "xlsx": lambda path: ROWS.to_excel(path, index=False, engine="openpyxl"),
}


@pytest.fixture(scope="module")
def expected(client, model):
    """The scores by θ·x + intercept, with no prediction asked for."""
    theta = client.request("GET", f"/v1/models/{model.id}/theta")
    x = pd.get_dummies(ROWS, columns=["plan"], prefix_sep="=")[theta["features"]].astype(float)
    return pytest.approx((x @ theta["theta"] + theta["intercept"]).tolist())


@pytest.fixture(scope="module")
def caller(guarded):
    with Client(guarded.mounted, guarded.predict_key) as client:
        yield client


def test_rows_over_the_limit_are_split_and_stay_in_order(caller, model, expected):
    for data in (ROWS, ROWS.to_dict("records"), iter(ROWS.to_dict("records"))):
        predictions = caller.predict(model, data)
        assert predictions.scores == expected
        assert predictions.labels == ["yes" if chances[1] > 0.5 else "no" for chances in predictions.probabilities]


@pytest.mark.parametrize("form", WRITERS)
def test_so_is_a_file_of_any_format(caller, model, expected, tmp_path, monkeypatch, form):
    monkeypatch.setattr(parts, "PART_BYTES", 4000)
    WRITERS[form](path := tmp_path / ("rows.xlsx" if form == "xlsx" else "rows"))
    assert caller.predict(model.id, path).scores == expected


def test_what_one_row_shows_of_the_spelling_holds_in_every_piece(client, tmp_path):
    frame = customers().assign(joined=pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d"))
    model = client.fit(frame, LABELS, l2=0.01)
    (path := tmp_path / "rows").write_text(
        "age\tspend\tplan\tjoined\n" + "30\t1.250\tpro\t01/02/2020\n" * 400 + "30\t7,5\tpro\t25/02/2020\n"
    )
    meant = client.predict(model, [{"age": 30, "spend": 1250, "plan": "pro", "joined": "2020-02-01"}]).scores
    assert client.predict(model, path).scores[:400] == pytest.approx(meant * 400)


def test_sparse_rows_are_split_too(client, tmp_path):
    (path := tmp_path / "rows.svm").write_text(
        "".join(f"{row % 2} {1 + row % 2}:1 {3 + row % 5}:0.5\n" for row in range(400))
    )
    model = client.fit(path, {"kind": "labels", "column": "label"}, l2=0.01)
    assert client.predict(model, path).labels == [0, 1] * 200


def test_a_byte_that_is_not_utf8_may_come_late(caller, model, tmp_path):
    filler = "x" * 100_000
    lines = ["age,spend,plan,note", *[f"30,80,pro,{filler}"] * 120, "30,80,pro,café"]
    (path := tmp_path / "rows.csv").write_bytes("\n".join(lines).encode("cp1252"))
    assert len(caller.predict(model, path).labels) == 121


def test_a_bad_row_is_numbered_within_the_whole(caller, model):
    rows = ROWS.to_dict("records")
    rows[400]["age"] = "old"
    with pytest.raises(MeanmapError, match="Row 400 has 'old'") as raised:
        caller.predict(model, rows)
    assert raised.value.errors == [{"row": 400, "column": "age"}]


def test_every_spelling_of_missing_is_missing_and_infinity_is_not(guarded, caller, model):
    row = {"age": None, "spend": 10, "plan": "pro"}
    meant = ok(guarded.post(f"/v1/models/{model.id}/predict", json={"rows": [row]}))["scores"]
    gaps = [float("nan"), np.float32("nan"), pd.NA, pd.NaT]
    assert caller.predict(model, [row | {"age": gap, "spend": np.int8(10)} for gap in gaps]).scores == meant * 4
    with pytest.raises(MeanmapError, match="inf"):
        caller.predict(model, [row | {"age": np.inf}])


def test_one_model_answers_though_its_alias_moves_meanwhile(guarded, client, model, expected):
    other = client.fit(customers(seed=5), LABELS, l2=1)
    client.set_alias("moving", model)
    answered = []

    def move_after_the_first_answer(seen):
        if seen.size > 5000:  # a proxy's own limit, which it words in its own way
            return 413, {}
        if answered:
            client.set_alias("moving", other)
        answered.append(seen)
        return None

    with relay(guarded, move_after_the_first_answer) as proxy, Client(proxy.url, KEY) as relayed:
        predictions = relayed.predict("moving", ROWS)
    assert client.model("moving").id == other.id
    assert (predictions.model, predictions.scores) == (model.id, expected)


@pytest.mark.parametrize(
    ("content", "reference", "options", "code"),
    [
        ("age,spend,plan\n", None, None, "no_rows"),
        ("age,spend\n1,2\n", None, None, "missing_column"),
        ("%PDF-1.7", None, None, "unsupported_format"),
        ("age,spend,plan\n1,2,pro\n", None, {"decimals": ","}, "invalid_request"),
        ("age,spend,plan\n1,2,pro\n", "nobody", None, "not_found"),
    ],
)
def test_a_file_is_refused_with_the_service_s_code(caller, model, tmp_path, content, reference, options, code):
    (path := tmp_path / "rows.csv").write_text(content)
    with pytest.raises(MeanmapError) as raised:
        caller.predict(reference or model, path, options=options)
    assert raised.value.code == code
