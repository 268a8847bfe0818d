import io
import json
import pickle
from contextlib import suppress
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal, TooLarge
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, choose_columns
from meanmap.features.fitting import fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.features.transformers import HashedText
from meanmap.models.registry import ARCHITECTURES
from meanmap.tables import ReadOptions
from meanmap.tables.options import ColumnType
from tests.tables.support import column, orders, read

WORDS = ["slow", "parcel", "came", "broken", "lovely", "thanks", "again", "never"]


def every_kind(count=2600):
    random = np.random.default_rng(5)
    table = orders(count).assign(
        day=(np.datetime64("2023-01-01") + random.integers(0, 700, count)).astype(str),
        seen=(np.datetime64("2023-01-01T00:00:00") + random.integers(0, 10**7, count)).astype(str),
        note=[" ".join(random.choice(WORDS, 6)) for _ in range(count)],
        street=[f"s{n % 1300}" for n in range(count)],
        brand=[f"b{n}" for n in random.zipf(1.5, count) % 200],
        embedding=random.normal(size=(count, 3)).round(4).tolist(),
    )
    return table.astype(object).mask(random.random(table.shape) < 0.05, None)


@pytest.fixture(scope="module")
def trained():
    table = every_kind()
    dataset = read(table.to_dict("records"))
    return table, dataset, Encoder.from_json(json.loads(json.dumps(dataset.encoder("returned").to_json())))


def encode_file(encoder, content, limits=None, **options):
    content = content.encode() if isinstance(content, str) else content
    return encoder.encode_file(content, ReadOptions(**options), limits or Limits())[0].to_array()


def test_types(trained):
    _, _, encoder = trained
    assert " ".join(item.type for item in encoder.inputs) == (
        "number number category boolean date date text category category vector"
    )
    assert {"price=(missing)", "day:weekday=sun", "seen:hour=23", "brand=(other)", "embedding[2]"} <= {
        *encoder.units.names
    }
    assert len(set(encoder.units.names)) == len(encoder.units.centres) == encoder.width - 1


@pytest.mark.parametrize("count", [1, 60])
def test_every_request_format_gives_the_same_row(trained, count):
    table, dataset, encoder = trained
    rows, parquet = table.iloc[:count], io.BytesIO()
    rows.to_parquet(parquet)
    records = rows.to_dict("records")
    expected = encoder.encode(next(dataset.frame.tables()).slice(0, count)).to_array()
    for found in (
        encoder.encode_records(records)[0].to_array(),
        encoder.encode_records([{f" {key.upper()}": value for key, value in row.items()} for row in records])[
            0
        ].to_array(),
        encoder.encode_columns({**rows.to_dict("list"), "price": rows.price.to_numpy(float)})[0].to_array(),
        encode_file(encoder, rows.to_csv(index=False)),
        encode_file(encoder, json.dumps(records)),
        encode_file(encoder, parquet.getvalue()),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_an_encoder_that_has_been_used_can_travel(trained):
    table, dataset, encoder = trained
    rows = table.iloc[:5].to_dict("records")
    expected = encoder.encode_records(rows)[0].to_array()
    assert encoder.units and dataset.profile.summary()
    copy, profile = pickle.loads(pickle.dumps((encoder, dataset.profile)))
    copy.check(profile)
    np.testing.assert_equal(copy.encode_records(rows)[0].to_array(), expected)


def test_a_date_sets_its_month_and_weekday():
    encoder = read(column("2024-01-05", "2024-03-09")).encoder("n")
    [row] = encoder.encode_records([{"x": "29 Feb 2024"}])[0].to_array()
    assert [name for name, value in zip(encoder.units.names, row, strict=False) if value == 1] == [
        "x:month=2",
        "x:weekday=thu",
    ]
    assert row[0] == pytest.approx((55 - 32) / 32)


def test_hashed_text_counts_words_and_their_order():
    rows = [{"x": text} for text in ("not good", "NOT, good!", "good not")]
    same, loud, turned = Encoder([HashedText(name="x", buckets=4096)]).encode_records(rows)[0].to_array()
    assert same[:-1] @ loud[:-1] == pytest.approx(1)
    assert same[:-1] @ turned[:-1] == pytest.approx(2 / 3)


def test_the_encoder_does_not_depend_on_the_parts(trained, monkeypatch):
    table, _, encoder = trained
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 50_000)
    dataset = read(table.to_csv(index=False))
    again = dataset.encoder("returned")
    assert len(dataset.frame.parts) > 5
    assert again.units.names == encoder.units.names
    np.testing.assert_allclose(again.units.centres, encoder.units.centres)
    np.testing.assert_allclose(again.units.scales, encoder.units.scales)


def test_only_the_kept_rows_are_fitted():
    dataset = read("x,c,k\n1,a,1\n3,b,1\n100,z,2\n")
    encoder, notices = fit_encoder(dataset.frame, Features(), [], weights=lambda table: np.array([True, True, False]))
    assert (encoder.units.names, encoder.units.centres[0], encoder.units.scales[0]) == (["x", "c=a", "c=b"], 2, 1)
    assert [notice.code for notice in notices] == ["constant_column"]


def test_ids_and_constants_are_left_out_but_not_sorted_numbers():
    n = np.arange(3000)
    table = pd.DataFrame(
        {"customerId": n * 7, "code": [f"k{i}" for i in n], "day": n, "store_id": n % 9, "one": 1.5, "void": None}
    )
    dataset = read(table.to_csv())
    encoder, notices = fit_encoder(dataset.frame, Features(), [])
    assert encoder.units.names == ["day", "store_id"]
    assert "'unnamed_index', 'customerId', 'code'" in notices[0].detail
    assert "'one', 'void'" in notices[1].detail
    assert choose_columns(dataset.profile, Features(include=["CustomerID"]), []) == ["customerId"]


def test_numbers_as_categories():
    encoder = read(column(*[n % 40 / 2 for n in range(400)])).encoder("n", types={"x": "category"})
    rows = encoder.encode_records([{"x": 3}, {"x": 3.0}, {"x": "3.00"}])[0].to_array()
    assert len(encoder.units.names) == 40
    assert (rows[:, encoder.units.names.index("x=3")] == 1).all()


@pytest.mark.parametrize(
    ("features", "code"),
    [
        ({"include": ["prize"]}, "unknown_column"),
        ({"exclude": ["prize"]}, "unknown_column"),
        ({"include": ["Returned"]}, "reserved_column"),
        ({"include": []}, "no_features"),
        ({"types": {"shop": "number"}}, "wrong_type"),
        ({"types": {"price": "boolean"}}, "wrong_type"),
    ],
)
def test_bad_choices_are_refused_from_the_profile(trained, features, code):
    with pytest.raises(Refusal) as caught:
        choose_columns(trained[1].profile, Features(**features), ["returned"])
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("price", value) for value in ("cheap", "1_0", float("inf"), 1e300, 10**400, True, [1], {"a": 1})],
        ("gift", "maybe"),
        ("day", "01/02/2024"),
        ("day", 45000),
        ("embedding", [1, 2]),
        ("embedding", [1, None, 2]),
        ("shop", {"a": 1}),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_value_is_named_by_row_and_column(trained, name, value):
    table, _, encoder = trained
    rows = table.iloc[:3].to_dict("records")
    rows[2][name] = value
    with pytest.raises(Refusal) as caught:
        encoder.encode_records(rows)
    assert (caught.value.places[0].row, caught.value.places[0].column) == (2, name)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("01.,-/e:[] aN", max_size=10),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("1a", max_size=2), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(0, 10), json_values)
def test_any_value_is_encoded_or_refused(trained, position, value):
    table, _, encoder = trained
    with suppress(Refusal):
        matrix, _ = encoder.encode_records([table.iloc[0].to_dict() | {table.columns[position]: value}])
        assert np.isfinite(matrix.to_array()).all()


def test_absent_columns_unseen_levels_and_too_many_rows():
    encoder = read("a,c\n1,x\n3,y\n").encoder()
    with pytest.raises(Refusal, match="Row 1 lacks 'c'"):
        encoder.encode_records([{"a": 1, "c": "x"}, {"a": 1}])
    with pytest.raises(Refusal, match="Row 1 has 'two' in column 'a'"):
        encode_file(encoder, "a,c\n1,x\ntwo,y\n")
    with pytest.raises(Refusal, match="lacks 'a'"):
        encoder.check(read("b,c\n1,x\n").profile)
    with pytest.raises(Refusal, match="as type number"):
        encoder.check(read("a,c\nu,x\nv,x\n").profile)
    with pytest.raises(TooLarge):
        encode_file(encoder, "a,c\n1,x\n2,y\n", Limits(max_prediction_rows=1))
    matrix, [notice] = encoder.encode_records([{"a": None, "c": "z", "extra": 1}])
    assert (matrix.to_array().tolist(), notice.code) == ([[0, 0, 0, 1]], "unseen_category")


def test_an_empty_row_in_a_prediction_keeps_its_place():
    encoder = read("a,b\n1,1\n3,3\n").encoder()
    assert encode_file(encoder, "a,b\n,\n1,1\n,\n\n3,3\n,\n")[:, 0].tolist() == [0, -1, 0, 1]


def test_prediction_files_fall_back_on_the_conventions_of_training():
    encoder = read("d;x\n02/13/2024;0,5\n02/15/2024;2,5\n").encoder()
    expected = encoder.encode_records([{"d": "2024-01-02", "x": 1.25}])[0].to_array()
    for content in ("d;x\n01/02/2024;1,250\n", "d,x\n2024-01-02,1.250\n"):
        np.testing.assert_allclose(encode_file(encoder, content), expected)
    np.testing.assert_allclose(encoder.encode_records([{"d": "01/02/2024", "x": "1,250"}])[0].to_array(), expected)


def test_arrays():
    encoder = read([{"a": 1, "v": [0, 2], "b": True}, {"a": 3, "v": [4, 0], "b": False}]).encoder()
    x = np.array([[1, 0, 2, 1], [np.nan, np.nan, np.nan, 0]], np.float32)
    assert encoder.encode_array(x)[0].dense.tolist() == [[-1, -1, 1, 1], [0, 0, 0, -1]]
    assert encoder.encode_columns({"a": x[:, :1], "v": x[:, 1:3], "b": x[:, 3] > 0})[0].dense.tolist()[0] == [
        -1,
        -1,
        1,
        1,
    ]
    for bad in (x[:, :3], np.array([[1, np.nan, 2, 1]]), np.array([[np.inf, 0, 2, 1]])):
        with pytest.raises(Refusal):
            encoder.encode_array(bad)


def test_sparse_rows_in_requests():
    encoder = read("1 0:1 2:3\n0 1:1\n").encoder("label")
    matrix, [notice] = encoder.encode_records([{"features": {"2": 0.5, "9": 1}}, {"features": "0:2"}])
    assert matrix.to_array().tolist() == [[0, 0, 0.5, 1], [2, 0, 0, 1]]
    assert encode_file(encoder, "0 2:0.5 9:1\n0 0:2\n").tolist() == matrix.to_array().tolist()
    assert "'9'" in notice.detail


@pytest.mark.parametrize(
    "inputs",
    [
        [],
        [{"type": "number", "name": "a", "centre": 0, "scale": 0}],
        [{"type": "number", "name": "a", "centre": float("nan"), "scale": 1}],
        [{"type": "text", "name": "a", "buckets": 2**40}],
        [{"type": "category", "name": "a"}],
        [{"type": "category", "name": "a", "levels": ["x"]}] * 2,
        [{"type": "vector", "name": "a", "centres": [0], "scales": []}],
    ],
)
def test_an_invalid_import_is_refused(inputs):
    with pytest.raises(Refusal, match="not valid"):
        Encoder.from_json({"version": 1, "inputs": inputs})


def test_a_copy_of_the_label_is_reported():
    table = orders(400)
    table["refund"] = (table.returned == "yes").astype(int)
    table.loc[:3, "refund"] = 0
    dataset = read(table.to_csv(index=False))
    [notice] = label_leaks(dataset.frame, dataset.encoder("returned"), "returned")
    assert "'refund'" in notice.detail


@pytest.mark.parametrize(
    ("training", "sent", "meant"),
    [
        ("a;b\n0,5;1,5\n2,5;3\n", [["1.250", "2"]], [[1250, 2]]),
        ("a;b\n0,5;1,5\n2,5;3\n", [["1.250", "0.5"]], [[1.25, 0.5]]),
        ("a,b\n0.5,1\n2.5,3\n", [["1,250", "1"], ["0,5", "1"]], [[1.25, 1], [0.5, 1]]),
        (
            "a,b\n02/13/2024,1\n02/15/2024,3\n",
            [["01/02/24", 1], ["13/02/24", 1]],
            [["2024-02-01", 1], ["2024-02-13", 1]],
        ),
        ("a,b\n1/13/24,1/14/24\n2/15/24,2/16/24\n", [["01/02/24", "13/02/24"]], [["2024-02-01", "2024-02-13"]]),
    ],
)
def test_open_spellings_in_json_are_settled_as_in_a_file(training, sent, meant):
    encoder = read(training).encoder()
    sent, meant = ([dict(zip("ab", row, strict=True)) for row in rows] for rows in (sent, meant))
    expected = encoder.encode_records(meant)[0].to_array()
    np.testing.assert_allclose(encoder.encode_records(sent)[0].to_array(), expected)
    for content in (json.dumps(sent), pd.DataFrame(sent).to_csv(index=False, sep=";")):
        np.testing.assert_allclose(encode_file(encoder, content), expected)


def test_a_guess_between_decimals_and_thousands_is_reported():
    encoder = read("a;b\n0,5;1\n2,5;3\n").encoder()
    _, [far, in_json] = encoder.encode_records([{"a": "1.250", "b": 1}])
    _, [in_csv] = encoder.encode_file(b"a,b\n1.250,1\n", ReadOptions(), Limits())
    assert "decimal comma" in in_json.detail and "decimal point" in in_csv.detail
    assert far.code == "outside_training_range"  # it was read as 1250


def test_thousands_commas_in_json_rows_and_in_a_json_file():
    encoder, rows = read("a\n0.5\n2.5\n").encoder(), [{"a": "1,250"}]
    assert encode_file(encoder, json.dumps(rows))[0, 0] == encoder.encode_records(rows)[0].dense[0, 0] == 1250 - 1.5


def test_a_batch_reads_missing_values_as_a_request_does():
    content = "n,land\n1,NA\n3,ZA\n-999,ZA\n"
    encoder = read(content, missing=["-999"]).encoder()
    np.testing.assert_allclose(read(content).encoded(encoder), encode_file(encoder, content))


def test_a_level_with_a_comma_is_found_in_every_format():
    dataset = read(column(*["1,2", "a", "b", "c"] * 3))
    encoder = dataset.encoder("n")
    np.testing.assert_equal(encoder.encode_records([{"x": "1,2"}])[0].to_array()[0], dataset.encoded(encoder)[0])


def test_a_null_object_is_missing_in_all_its_columns():
    rows = [{"home": {"city": "Gent", "size": 1}}, {"home": {"city": "Lyon", "size": 2}}, {"home": None}]
    dataset = read(rows)
    encoder = dataset.encoder("home")
    np.testing.assert_allclose(encoder.encode_records(rows)[0].to_array(), dataset.encoded(encoder))


@pytest.mark.parametrize(("text", "words"), [("अच्छा नहीं", 2), ("fine 👍", 2), ("ดีมาก", 5)])
def test_words_in_other_scripts(text, words):
    encoder = Encoder([HashedText(name="x", buckets=4096)])
    assert np.count_nonzero(encoder.encode_records([{"x": text}])[0].to_array()[0, :-1]) == words + (words - 1)


def test_every_column_type_has_a_transformer():
    assert {kind for learner in ARCHITECTURES for kind in learner.transformers} == set(get_args(ColumnType))


def test_the_stored_form_keeps_its_fields_and_their_order():
    encoder = read("a,c,d\n1,x,2024-01-01\n3,,2024-01-03\n").encoder()
    assert json.dumps(encoder.to_json()) == (
        '{"version": 1, "inputs": ['
        '{"name": "a", "flags_missing": false, "centre": 2.0, "scale": 1.0, "type": "number", "decimal": "."}, '
        '{"name": "c", "type": "category", "levels": ["x"], "pooled": [], "buckets": 0, "flags_missing": true}, '
        '{"name": "d", "flags_missing": false, "centre": 19724.0, "scale": 1.0, "type": "date", "hours": false}]}'
    )


@pytest.mark.parametrize("length", [1, 7, 60])
@pytest.mark.parametrize("numbers", [0, 1, 3])
def test_slices_of_records_are_encoded_as_the_whole(length, numbers):
    x = np.random.default_rng(0).normal(size=(60, numbers)).round(3)
    rows = [
        {"shop": "ab"[at % 2], "y": at % 2} | dict(zip("uvw", row, strict=False)) for at, row in enumerate(x.tolist())
    ]
    encoder = read(rows).encoder("y")
    rows[3], rows[20] = rows[3] | {"u": None, "shop": "new"}, rows[20] | {"u": "2.5", "w": "NA"}
    rows[41] = {name.upper(): value for name, value in rows[41].items()}
    sliced = encoder.encode_record_slices(rows[start : start + length] for start in range(0, 60, length))
    whole = encoder.encode_records(rows)
    np.testing.assert_array_equal(sliced[0].to_array(), whole[0].to_array())
    assert sliced[1] == whole[1]
