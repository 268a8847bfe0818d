"""A row of weight n counts as n rows."""

import numpy as np
import pandas as pd
import pytest

from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.features.statistics import Statistics
from meanmap.features.transformers import TRANSFORMERS, HashedCategory, HashedText
from meanmap.tables.parts import columns_of
from tests.tables.support import read

TYPES = {
    "price": "number",
    "gift": "boolean",
    "day": "date",
    "seen": "date",
    "embedding": "vector",
    "brand": "category",
    "street": "category",
    "note": "text",
    "tags": "text",
    "nearly_constant": "number",
}


def by_column(table):
    return columns_of(table, ["w"])[0].numbers()


def fit(table, weights=None):
    dataset = read(table.to_dict("records"), types={name: TYPES[name] for name in table if name in TYPES})
    return fit_encoder(dataset.frame, Features(), ["w"], weights)


def repeated(table):
    return table.loc[table.index.repeat(table.w)]


def random_table(seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([40, 400, 2400]))
    table = pd.DataFrame(
        {
            "price": 1e6 + random.gamma(2, 800, count).round(2),
            "gift": random.random(count) < 0.3,
            "day": (np.datetime64("2023-01-01") + random.integers(0, 700, count)).astype(str),
            "seen": (np.datetime64("2023-01-01T00:00:00") + random.integers(0, 10**7, count)).astype(str),
            "embedding": random.normal(size=(count, 3)).round(4).tolist(),
            "brand": [f"{random.choice(['b', 'B'])}{n}" for n in random.zipf(1.3, count) % 200],
            "street": [f"s{n}" for n in random.integers(0, 2500, count)],
            "note": [" ".join(random.choice(["slow", "came", "7"], random.integers(1, 12))) for _ in range(count)],
            "tags": [random.integers(0, 50, random.integers(1, 9)).tolist() for _ in range(count)],
        }
    )
    table = table.astype(object).mask(random.random(table.shape) < 1.5 / count, None)
    weights = random.choice([0, 1, 2, 7], count)
    weights[: count // 3] = weights[: count // 3] > 0  # so that some parts have only weights of 0 and 1
    return table.assign(w=weights, nearly_constant=np.where(weights > 0, 0.1, 5))


def assert_same(found, expected):
    assert [item.name for item in found.inputs] == [item.name for item in expected.inputs]
    for ours, theirs in zip(found.to_json()["inputs"], expected.to_json()["inputs"], strict=True):
        for field in {"centre", "scale", "centres", "scales"} & theirs.keys():
            np.testing.assert_allclose(ours.pop(field), theirs.pop(field), rtol=1e-9, atol=1e-12)
        assert ours == theirs


@pytest.mark.parametrize("seed", [0, 1, 2, 6])  # two of the largest tables, and two smaller
def test_whole_weights_give_the_encoder_of_repeated_rows(seed, monkeypatch):
    table = random_table(seed)
    stored = fit(table[table.w > 0])[0]
    with monkeypatch.context() as patch:  # only the width of a hash goes by the stored rows
        widths = {item.name: getattr(item, "buckets", 0) for item in stored.inputs}
        for bound in ("rows", "words"):
            patch.setattr(Statistics, bound, property(lambda self: widths[self.name] - 1))
        expected, expected_notices = fit(repeated(table))
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 20_000)
    found, notices = fit(table, by_column)
    assert_same(found, expected)
    assert notices == expected_notices
    assert "nearly_constant" not in found.units.names


def test_weights_of_0_and_1_are_a_mask():
    table = random_table(0)
    as_mask, _ = fit(table, lambda part: by_column(part) > 0)
    assert fit(table, lambda part: np.minimum(by_column(part), 1))[0].to_json() == as_mask.to_json()
    assert_same(as_mask, fit(table[table.w > 0])[0])


@pytest.mark.parametrize("unit", [1e-200, 0.1, 1e200])
def test_centres_and_scales_go_by_the_shares_of_the_weights(unit):
    table = pd.DataFrame({"price": [0, 4e90, None], "gift": [True, False, False], "w": [3, 1, 4]})
    units = fit(table, lambda part: unit * by_column(part))[0].units
    assert units.names == ["price", "gift", "price=(missing)"]
    np.testing.assert_allclose(units.centres[:2], [1e90, 3 / 8])
    np.testing.assert_allclose(units.scales[:2], [3**0.5 * 1e90, 15**0.5 / 8])


def test_a_level_is_rare_by_its_weight():
    table = pd.DataFrame({"brand": [f"b{n}" for n in range(60)], "w": [4.9, 5.1, *[1e12] * 58]})
    assert fit(table, by_column)[0].inputs[0].pooled == ("b0",)


@pytest.mark.parametrize("weight", [0.001, 1000])
def test_the_width_of_a_hash_follows_the_stored_rows(weight):
    notes, streets = ["one two three four", "five six seven eight"] * 1500, [f"s{n}" for n in range(3000)]
    table = pd.DataFrame({"note": notes, "street": streets, "w": weight})
    frame, hashed = (
        read(table.to_dict("records"), types={"note": "text", "street": "category"}).frame,
        {"text": HashedText, "category": HashedCategory},
    )
    for weights in (by_column, None):
        encoder, _ = fit_encoder(frame, Features(), ["w"], weights, transformers=TRANSFORMERS | hashed)
        assert [item.buckets for item in encoder.inputs] == [2**14, 2**12]


def test_row_ids_are_judged_on_the_stored_rows():
    table = pd.DataFrame({"customer_id": range(50), "price": np.arange(50) % 7, "w": 3})
    assert fit(table, by_column)[0].units.names == ["price"]


def test_a_category_with_one_weighted_row_per_level_is_kept_as_the_warning_says():
    frame = read([{"city": f"c{n}", "price": n % 7, "w": 50} for n in range(40)]).frame
    encoder, [notice] = fit_encoder(frame, Features(), ["w"], by_column)
    assert (encoder.units.names, notice.code) == (["price"], "id_column") and "`features.types`" in notice.detail
    encoder, notices = fit_encoder(frame, Features(types={"city": "category"}), ["w"], by_column)
    assert (len(encoder.units.names), notices) == (41, ())


@pytest.mark.parametrize(
    ("weights", "copies", "share"),
    [
        ([99, 1, 1, 99], 1, "99.0%"),
        ([50, 0, 0, 50], 3000, "100.0%"),
        ([5, 0, 0, 5], 1, None),
        ([60, 40, 40, 60], 1, None),
        ([0, 0, 0, 0], 1, None),
    ],
)
def test_a_leak_is_judged_by_weight(weights, copies, share):
    table = pd.DataFrame({"refund": [0, 0, 1, 1], "returned": ["no", "yes"] * 2, "w": weights})
    dataset = read(pd.concat([table] * copies).to_csv(index=False))
    notices = label_leaks(dataset.frame, dataset.encoder("returned", "w"), "returned", by_column)
    assert [f"in {share} of" in notice.detail for notice in notices] == [True] * bool(share)
