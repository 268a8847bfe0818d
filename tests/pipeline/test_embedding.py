import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import meanmap
from harness.arrays import runtime
from harness.processes import environment
from meanmap import pipeline
from meanmap.core.limits import Limits
from meanmap.exchange.errors import MeanmapError
from meanmap.features import pretrained
from meanmap.pipeline.assets import Assets
from meanmap.pipeline.embedding import embed_columns
from meanmap.tables.datasets import Datasets
from tests.support.embedding import WIDTH, WORDS, reviews, token_vectors, write_model
from tests.tables.support import read

LABELS, EMBED = {"kind": "labels", "column": "happy"}, {"embed": ["review"]}
FIXTURE = Path(__file__).parents[1] / "features/fixtures/embedded"  # an export and the files it pins; never rewritten


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv("MEANMAP_EMBEDDING_MODEL", str(write_model(tmp_path / "tiny")))


def mean_of_tokens(text):
    mean = token_vectors()[[WORDS.index(word) for word in text.split()]].mean(axis=0)
    return mean / np.linalg.norm(mean)


def test_the_embedding_is_the_centred_mean_of_the_tokens_as_large_as_the_words(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 2000)
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 2000)
    monkeypatch.setattr("meanmap.pipeline.embedding._CHUNK_TEXTS", 16)
    rows = pd.concat([reviews(90), reviews(30)], ignore_index=True).assign(n=np.arange(120) % 3 + 1)
    frame, stages = read(rows.to_csv(index=False)).frame, []
    sources = pipeline.Sources(dataset="rows", supervision=LABELS | {"weight_column": "n"}, features=EMBED)
    on_disk = replace(runtime(), folder=tmp_path, memory_bytes=1, progress=lambda *stage: stages.append(stage))
    x = pipeline.load(Datasets(lambda *_: frame, Limits()), sources, on_disk).rows.collect().x
    assert len(frame.parts) > 1

    expected = np.array(list(map(mean_of_tokens, rows.review)))
    expected -= np.average(expected, axis=0, weights=rows.n)
    expected *= 3 / np.average(np.square(expected).sum(axis=1), weights=rows.n) ** 0.5
    np.testing.assert_allclose(x.dense, expected, atol=0.08)  # the graph rounds to 8 bits
    np.testing.assert_allclose(x.sparse.power(2).sum(axis=1), 9)
    shares = [share for share, _ in stages]
    assert len(shares) > 5 and shares == sorted(shares) and stages[-1][1].startswith("embedding the texts")


def test_no_text_is_embedded_twice_nor_any_for_some_of_the_parts(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 1000)
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 1000)
    rows, seen, call = reviews(40).sample(150, replace=True, random_state=0), [], pretrained.Pretrained.__call__
    monkeypatch.setattr(
        pretrained.Pretrained, "__call__", lambda model, texts: seen.extend(texts) or call(model, texts)
    )
    frame, here = read(rows.to_csv(index=False)).frame, replace(runtime(), folder=tmp_path)
    embed_columns(frame, here, ["review"])
    _, last = embed_columns(replace(frame, parts=frame.parts[-1:], part_rows=frame.part_rows[-1:]), here, ["review"])
    assert len(frame.parts) > 2 and sorted(seen) == sorted(set(rows.review))
    texts = rows.review.tolist()[-frame.part_rows[-1] :]
    np.testing.assert_allclose(last(texts), list(map(mean_of_tokens, texts)), atol=0.02)


def test_weights_count_as_repeated_rows(tiny):
    rows = reviews(60).assign(n=np.arange(60) % 3)
    weighted = meanmap.fit(rows, LABELS | {"weight_column": "n"}, features=EMBED, l2=0.01)
    repeated = meanmap.fit(rows.loc[rows.index.repeat(rows.n), ["review", "happy"]], LABELS, features=EMBED, l2=0.01)
    np.testing.assert_allclose(weighted.predict(rows).scores, repeated.predict(rows).scores, atol=1e-6)


@pytest.mark.parametrize("architecture", [{"name": "linear"}, {"name": "trees", "rounds": 5}])
def test_a_local_model_outlives_its_fit(tiny, tmp_path, architecture):
    test = reviews(30, 1, unseen=True)
    model = meanmap.fit(reviews(120), LABELS, features=EMBED, architecture=architecture)
    assert model.evaluate(test, LABELS)["metrics"]["accuracy"]["value"] > 0.9
    scores = model.predict(test).scores
    model.save(tmp_path / "model.json")
    pretrained._open.cache_clear()
    for copy in (meanmap.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.predict(test).scores == scores
    pretrained._open.cache_clear()
    write_model(tmp_path / "tiny", seed=1)
    with pytest.raises(MeanmapError, match="those of 'tiny' differ"):
        meanmap.load(tmp_path / "model.json")


def test_a_stored_model_keeps_its_scores(monkeypatch):
    monkeypatch.setenv("MEANMAP_EMBEDDING_MODEL", str(FIXTURE))
    model = meanmap.load(FIXTURE / "export.json")  # its score is (e[0] − 0.1) / 0.5, plus 3 for the word "fine"
    expected = [(mean_of_tokens("really superb")[0] - 0.1) / 0.5, (mean_of_tokens("fine")[0] - 0.1) / 0.5 + 3, 0]
    rows = [{"review": text} for text in ("Really SUPERB", "fine", None)]
    assert model.predict(rows).scores == pytest.approx(expected, abs=0.02)
    assert len(model.theta()["features"]) == WIDTH + 1


@pytest.mark.faults
def test_with_no_network_the_error_says_how_to_supply_the_model(tmp_path):
    code = "from meanmap.pipeline.assets import Assets; Assets().pretrained()"
    offline = environment() | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    said = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True).stderr
    assert "could not be fetched" in said and "set MEANMAP_EMBEDDING_MODEL to that folder" in said


@pytest.mark.faults
def test_the_default_model_downloads_and_knows_what_sentences_mean():
    texts = ["The parcel arrived broken.", "My package was damaged on delivery.", "Who won the match last night?"]
    model = replace(Assets().pretrained(), remembers=False)
    vectors = model([*texts, "word " * 5000])
    assert vectors.shape == (4, 384)
    assert vectors[0] @ vectors[1] > 0.6 and vectors[0] @ vectors[2] < 0.2
    np.testing.assert_array_equal(model(texts[:1])[0], vectors[0])
