import json
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import meanmap
from meanmap.core.problems import Refusal
from meanmap.exchange.errors import MeanmapError
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.features.transformers import TfIdf
from meanmap.features.transformers.words import words_of
from meanmap.features.typical_changes import typical_changes
from meanmap.tables.parts import columns_of
from meanmap.tables.spelling.dialect import Dialect
from tests.support.embedding import reviews
from tests.tables.support import column, read

FIXTURES = Path(__file__).parent / "fixtures"  # exports with encoders of version 2; never rewritten
LABELS = {"kind": "labels", "column": "happy"}


def notes(count, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame({"note": [" ".join(f"w{n}" for n in random.zipf(1.3, 12)) for _ in range(count)]})


def fitted(table):
    dataset = read(table.to_csv(index=False), types={"note": "text"})
    weights = (lambda part: columns_of(part, ["w"])[0].numbers()) if "w" in table else None
    return dataset, fit_encoder(dataset.frame, Features(include=["note"]), [], weights)[0]


def test_the_features_are_those_of_scikit_learn():
    table, other = notes(300), notes(40, seed=1)
    dataset, encoder = fitted(table)
    peer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(table.note)
    assert sorted(encoder.units.names) == [f"note:{term}" for term in peer.get_feature_names_out()]
    order = [peer.vocabulary_[name.removeprefix("note:")] for name in encoder.units.names]
    of_records = encoder.encode_records(other.to_dict("records"))[0].to_array()
    for x, texts in ((dataset.encoded(encoder), table.note), (of_records, other.note)):
        np.testing.assert_allclose(
            x[:, :-1] * encoder.units.scales, peer.transform(texts).toarray()[:, order], atol=1e-4
        )


@pytest.mark.parametrize("budget", [2**20, 4000], ids=["all the texts", "a sample"])
def test_the_vocabulary_is_bounded_and_ignores_order_parts_and_how_repeats_are_written(budget, monkeypatch):
    monkeypatch.setattr("meanmap.features.texts.SAMPLE_BYTES", budget)
    monkeypatch.setattr("meanmap.features.transformers.tfidf.MOST_TERMS", 150)
    table = notes(200).assign(w=np.arange(200) % 4)
    weighted = fitted(table)[1].to_json()
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 3000)
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 3000)
    dataset, repeated = fitted(table.loc[table.index.repeat(table.w), ["note"]].sample(frac=1, random_state=0))
    assert len(dataset.frame.parts) > 2
    assert repeated.to_json() == weighted
    [item] = repeated.inputs
    assert (len(item.terms), item.terms[0]) == (150, "w1")
    rows_with_w2 = (table.w * table.note.str.contains(r"\bw2\b")).sum()
    exact = item.idf[item.terms.index("w2")] == pytest.approx(1 + np.log(301 / (1 + rows_with_w2)), abs=1e-4)
    assert exact == (budget == 2**20)


def test_small_weights_do_not_empty_the_vocabulary():
    table = notes(200)
    assert fitted(table.assign(w=2.0**-10))[1].units.names == fitted(table)[1].units.names


@settings(max_examples=50)
@given(st.text(st.characters(min_codepoint=1, max_codepoint=127), max_size=30))
def test_the_short_cut_for_ascii_splits_as_other_text_is_split(text):
    assert [*words_of(f"x {text}", Dialect()), "é"] == words_of(f"x {text} é", Dialect())


def test_a_column_with_no_words_has_no_features_and_encoded_data_is_no_word():
    assert read(column("!!", "?", "..."), types={"x": "text"}).encoder("n").width == 1
    assert read(column("a " + "z" * 500, "b"), types={"x": "text"}).encoder("n").units.names == ["x:a", "x:b"]
    rows = pd.DataFrame({"marks": ["!!", "?"] * 20, "happy": [0, 1, 1, 0] * 10})
    assert meanmap.fit(rows, LABELS, features={"types": {"marks": "text"}}).predict(rows[:1]).scores == [0]


def test_a_vector_is_balanced_against_words_and_only_then():
    table = notes(100).assign(vector=(np.random.default_rng(0).normal(size=(100, 64)) * np.arange(1, 65)).tolist())
    dataset = read(table.to_dict("records"))
    both, alone = (np.square(dataset.encoded(dataset.encoder(*left))[:, :-1]) for left in ([], ["note"]))
    assert both[:, :64].sum(axis=1).mean() == pytest.approx(both[:, 64:].sum(axis=1).mean())
    np.testing.assert_allclose(alone.mean(axis=0), 1)


def test_a_supplied_mu_may_name_words_or_hashed_buckets():
    rows = reviews(120)
    y, direct = np.where(rows.happy == "yes", 1, -1), meanmap.fit(rows, LABELS, l2=0.01)
    supplied = {"kind": "mean_operator", "classes": ["no", "yes"], "label_mean": y.mean()}
    by_word = dict(zip(direct.mu()["features"], direct.mu()["mu"], strict=True))
    model = meanmap.fit(rows[["review"]], supplied | {"mu": by_word}, l2=0.01)
    np.testing.assert_allclose(model.theta()["theta"], direct.theta()["theta"], atol=1e-6)

    hashed = np.zeros((len(rows), 4096))  # as a partner's program for release 0.1.0 computes it
    for x, words in zip(hashed, rows.review.str.split(), strict=True):
        terms = [*words, *map(" ".join, pairwise(words))]
        x[[(crc32(term.encode()) * 0x9E3779B1 % 2**32) >> 20 for term in terms]] = 1
        x /= np.linalg.norm(x)
    by_bucket = {f"review#{bucket}": mean for bucket, mean in enumerate(y @ hashed / len(y))}
    model = meanmap.fit(rows[["review"]], supplied | {"mu": by_bucket}, l2=0.01)
    assert model.export()["encoder"]["version"] == 1
    assert np.mean(model.predict(rows).labels == rows.happy) > 0.95
    with pytest.raises(MeanmapError, match="hashed feature names"):
        meanmap.fit(rows[["review"]], supplied | {"mu": by_bucket}, features={"embed": ["review"]})


def test_a_stored_vocabulary_keeps_its_scores():
    model = meanmap.load(FIXTURES / "tfidf.json")
    # "good" twice, "not" and "not good" once each, so the features are 3 · (2 · (1 + ln 2), 1.5, 3) / their length.
    weights = np.array([2 * (1 + np.log(2)), 1.5, 3])
    expected = 3 * weights @ [1, -0.5, -2] / np.linalg.norm(weights) + 0.25
    assert model.predict([{"review": "Not good. Good?"}, {"review": None}]).scores == pytest.approx([expected, 0.25])
    assert model.export() == json.loads((FIXTURES / "tfidf.json").read_text())


@pytest.mark.parametrize(
    "changes", [{"idf": [1]}, {"terms": ["a", "a"]}, {"terms": ["a", "b c d"]}, {"idf": [1, 0]}, {"version": 1}]
)
def test_a_damaged_vocabulary_is_refused(changes):
    item = TfIdf(name="x", terms=("a", "b"), idf=(1, 2), norm=3).model_dump(exclude_none=True) | changes
    with pytest.raises(Refusal, match="encoder is not valid"):
        Encoder.from_json({"version": item.pop("version", 2), "inputs": [item]})


def test_typical_changes_are_what_the_rows_show():
    table = notes(300).assign(vector=(np.random.default_rng(0).normal(size=(300, 64)) * np.arange(1, 65)).tolist())
    dataset = read(table.to_dict("records"))
    encoder = dataset.encoder()
    x, changes = dataset.encoded(encoder)[:, :-1] * encoder.units.scales, typical_changes(encoder)
    np.testing.assert_allclose(changes[:64], x[:, :64].std(axis=0))
    ratios = np.nanmedian(np.where(x[:, 64:] > 0, x[:, 64:], np.nan), axis=0) / changes[64:]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


def test_the_top_of_theta_keeps_each_class_and_interval_with_its_feature():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 3)) * [1, 1000, 1], columns=["idle", "strong", "weak"])
    rows["happy"] = np.digitize(rows.strong / 400 + rows.weak + random.logistic(size=300), [-1, 1])
    model = meanmap.fit(rows, LABELS)
    whole, top = model.theta(), model.theta(top=2)
    assert top["features"] == ["strong", "weak"]
    assert top["theta"] == [each[1:] for each in whole["theta"]]
    assert top["intervals"]["theta"]["low"] == [each[1:] for each in whole["intervals"]["theta"]["low"]]
