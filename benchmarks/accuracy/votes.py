"""Real votes from crowds and rules, with nothing injected. Every method gets the features that meanmap makes.

A `votes_` file has `split`, the features, `gold`, `majority`, and a `v_` column for each source.
"""

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from snorkel.labeling.model import LabelModel

from benchmarks.accuracy.data import load
from benchmarks.accuracy.report import print_table
from meanmap import pipeline
from meanmap.core.links import softmax
from meanmap.local.inputs import ROWS, workbench
from meanmap.models.registry import Recipe
from meanmap.pipeline.embedding import ready_to_predict

SETS = ("music", "weather", "agnews", "youtube", "trec")
GOLD_ROWS = 100


def run(data, seeds):
    results = [
        {"method": method, "set": column, "accuracy": accuracy}
        for name in SETS
        for method, accuracy in compare(load(data, f"votes_{name}"), seeds)
        for column in (name, "mean")
    ]
    results.sort(key=lambda result: result["set"] == "mean")
    print_table("Real votes", results, "method", "set", "accuracy")


def compare(frame, seeds):
    train, test = (
        frame[frame.split == split].dropna(subset=needed) for split, needed in (("train", "majority"), ("test", "gold"))
    )
    columns = [name for name in frame if name == "text" or name.startswith("f")]
    features = {"include": columns} | ({"embed": ["text"]} if "text" in columns else {})
    sources, classes = [name for name in frame if name.startswith("v_")], pd.Index(sorted(set(test.gold)))
    audits = {f"audit_{seed}": train.gold.dropna().sample(GOLD_ROWS, random_state=seed) for seed in range(seeds)}
    truth, annotators = classes.get_indexer(test.gold), {"kind": "annotators", "columns": sources}

    # One workbench serves all the fits, so that the texts are embedded once.
    with workbench(train.join(pd.DataFrame(audits))) as bench:

        def fit(supervision, seed, encoder=None):
            asked = pipeline.Sources(dataset=ROWS, supervision=supervision, features=features)
            earlier = encoder and pipeline.Earlier(encoder)
            return pipeline.fit(bench.datasets, asked, Recipe(seed=seed), bench.runtime, earlier)

        def ours(supervision, seed):
            return np.mean(fit(supervision, seed, first.model.encoder).model.predict(test_x).choices == truth)

        first = fit(annotators, 0)
        test_x, _ = ready_to_predict(first.model, bench.runtime.assets).encoder.encode_records(
            test[columns].to_dict("records")
        )
        batch = first.statistic.study.rows.collect()
        votes = np.column_stack([classes.get_indexer(train[name]) for name in sources])[batch.ids]
        majority = classes.get_indexer(train.majority)[batch.ids]
        for seed, audit in enumerate(audits):
            fitted = fit(annotators, seed, first.model.encoder) if seed else first
            peer = Peer(as_sparse(batch.x), 1 / (fitted.fit.l2 * len(batch)), len(classes))
            for method, soft_labels in (
                ("majority vote", np.eye(len(classes))[majority]),
                ("Dawid-Skene", dawid_skene(votes, len(classes))),
                ("Snorkel's LabelModel", snorkel(votes, len(classes), seed)),
                ("cleanlab's CROWDLAB", crowdlab(votes, majority, peer, seed)),
            ):
                yield method, peer.accuracy(soft_labels, as_sparse(test_x), truth)
            yield "**`annotators`**", np.mean(fitted.model.predict(test_x).choices == truth)
            yield f"{GOLD_ROWS} gold rows alone", ours({"kind": "labels", "column": audit}, seed)
            single = {"kind": "unknown_noise", "column": "majority", "audit_column": audit}
            yield f"`unknown_noise` on the majority, {GOLD_ROWS} gold rows", ours(single, seed)
            yield f"**`annotators`, {GOLD_ROWS} gold rows**", ours(annotators | {"audit_column": audit}, seed)
            yield "every gold label that there is", ours({"kind": "labels", "column": "gold"}, seed)


class Peer:
    """scikit-learn's logistic regression on a label model's output, with the penalty that meanmap chose."""

    def __init__(self, x, strength, classes):
        self.x, self.strength, self.classes = x, strength, classes

    def fit(self, soft_labels, rows=slice(None), heavier=1):
        """A row stands once for each class, weighted by its probability."""
        own = soft_labels[rows]
        copies, labels = np.nonzero((own > 0.01) | (np.arange(len(own)) == 0)[:, None])  # so that no class is absent
        model = LogisticRegression(C=self.strength / heavier, tol=1e-3, max_iter=300)
        return model.fit(self.x[rows][copies], labels, own[copies, labels] + 1e-9)

    def accuracy(self, soft_labels, test_x, truth):
        """The better of two penalties, picked on the test rows, which favours the peer."""
        return max(self.fit(soft_labels, heavier=heavier).score(test_x, truth) for heavier in (1, 10))


def as_sparse(x):
    return hstack([csr_array(x.dense), *([] if x.sparse is None else [x.sparse])], format="csr")


def dawid_skene(votes, classes, steps=50):
    """Dawid and Skene's EM (1979), from the vote shares and with light smoothing."""
    cast = (votes[:, :, None] == np.arange(classes)).astype(float)
    posterior = cast.sum(axis=1) / cast.sum(axis=(1, 2))[:, None]
    for _ in range(steps):
        counts = np.tensordot(posterior, cast, (0, 0)) + 0.1  # [true, source, voted]
        logs = np.log(counts / counts.sum(axis=2, keepdims=True))
        posterior = softmax(np.log(posterior.mean(axis=0) + 1e-12) + np.tensordot(cast, logs, ((1, 2), (1, 2))))
    return posterior


def snorkel(votes, classes, seed):
    model = LabelModel(cardinality=classes, verbose=False)
    model.fit(votes, n_epochs=500, seed=seed, progress_bar=False)
    return model.predict_proba(votes)


def crowdlab(votes, majority, peer, seed):
    one_hot, out_of_fold = np.eye(peer.classes), np.zeros((len(votes), peer.classes))
    for rest, held in KFold(3, shuffle=True, random_state=seed).split(votes):
        out_of_fold[held] = peer.fit(one_hot[majority], rest, heavier=10).predict_proba(peer.x[held])
    labels = pd.DataFrame(np.where(votes < 0, np.nan, votes)).dropna(axis=1, how="all")
    found = get_label_quality_multiannotator(labels, out_of_fold, return_annotator_stats=False, verbose=False)
    return one_hot[found["label_quality"]["consensus_label"].to_numpy(int)]
