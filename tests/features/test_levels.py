"""A category's features follow its levels. The rows are made up."""

from zlib import crc32

import numpy as np
import pandas as pd
import pytest

import meanmap
from meanmap.features.transformers import Category
from tests.tables.support import read


def shops(*rows_each):
    names = np.repeat([f"shop {number}" for number in range(len(rows_each))], rows_each)
    return pd.DataFrame({"shop": names, "y": np.arange(len(names)) // 3 % 2})


@pytest.mark.parametrize("levels", [1100, 2500], ids=["in the profile", "from a scan of several parts"])
def test_each_of_many_levels_has_a_feature_of_its_own(monkeypatch, levels):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 40_000)
    rows = shops(*[2] * levels, 1, 1, 1).sample(frac=1, random_state=0)
    dataset = read(rows.to_csv(index=False))
    encoder = dataset.encoder("y")
    found = [encoder.units.names[at] for part in dataset.frame.tables() for at in encoder.encode(part).sparse.indices]
    assert encoder.width - 1 == levels + 1
    assert found == list("shop=" + rows.shop.where(rows.shop.duplicated(keep=False), "(other)"))


def test_levels_are_hashed_only_if_too_many_to_list(monkeypatch):
    monkeypatch.setattr(Category, "most_spellings", 2400)
    assert read(shops(*[2] * 2500).to_csv(index=False)).encoder("y").inputs[0].buckets == 2**13


def test_a_supplied_mu_may_still_name_hashed_levels():
    rows = shops(*[3] * 1100)
    buckets = [(crc32(shop.encode()) * 0x9E3779B1 % 2**32) >> 20 for shop in rows.shop]  # as release 0.1.0 has them
    means = np.bincount(buckets, 2 * rows.y - 1, 4096) / len(rows)
    supplied = {"kind": "mean_operator", "classes": [0, 1], "label_mean": 0}
    model = meanmap.fit(rows[["shop"]], supplied | {"mu": {f"shop=#{at}": mu for at, mu in enumerate(means)}}, l2=0.01)
    assert np.mean(model.predict(rows).labels == rows.y) > 0.85
