"""The uploads that `/docs` offers: one for each kind of supervision, which can be sent and fitted. All are made up."""

from typing import Any

from fastapi.openapi.models import Example

PASTE_HERE = ("ds_paste_the_first_id_here", "ds_paste_the_second_id_here")

_CUSTOMERS: dict[str, list[Any]] = {
    "age": [23, 27, 31, 35, 38, 42, 46, 49, 53, 58, 62, 67],
    "plan": ["basic", "basic", "plus", "basic", "basic", "plus", "basic", "plus", "plus", "basic", "plus", "plus"],
    "spend": [12, 18, 45, 20, 9, 52, 31, 60, 38, 25, 71, 44],
    "shop": ["A"] * 4 + ["B"] * 4 + ["C"] * 4,
    "churned": ["yes", "yes", "no", "yes", "yes", "no", "no", "no", "yes", "no", "no", "no"],
    "ann": ["yes", "yes", "no", "yes", "no", "no", "no", "no", "yes", "no", "no", "no"],
    "bo": ["yes", None, "no", "yes", "yes", "no", "yes", "no", None, "no", "no", "no"],
    "cy": ["yes", "yes", "yes", "yes", "yes", None, "no", "no", "yes", "no", None, "no"],
    "complained": ["yes", None, None, "yes", "yes", None, None, None, None, None, None, None],
    "p_churn": [0.9, 0.8, 0.3, 0.7, 0.8, 0.2, 0.4, 0.1, 0.6, 0.3, 0.1, 0.2],
}


def _upload(summary: str, columns: str, supervision: dict[str, Any] | None = None) -> dict[str, Any]:
    rows = [{name: _CUSTOMERS[name][row] for name in columns.split()} for row in range(len(_CUSTOMERS["age"]))]
    described = {"supervision": supervision} if supervision else {}
    return {"summary": summary, "value": {"name": "made-up customers", **described, "rows": rows}}


def _of_labels(summary: str, kind: str, **fields: Any) -> dict[str, Any]:
    return _upload(summary, "age spend churned", {"kind": kind, "column": "churned", **fields})


UPLOADS = {
    "labels": _of_labels("Clean labels", "labels"),
    "noise_rates": _of_labels("Labels with known noise rates", "noise_rates", rates={"no": 0.1, "yes": 0.2}),
    "transition_matrix": _of_labels(
        "Labels with a known transition matrix",
        "transition_matrix",
        matrix={"no": {"no": 0.9, "yes": 0.1}, "yes": {"no": 0.2, "yes": 0.8}},
    ),
    "unknown_noise": _of_labels("Labels with unknown noise", "unknown_noise"),
    "positive_unlabeled": _upload(
        "Positive and unlabelled rows",
        "age spend complained",
        {
            "kind": "positive_unlabeled",
            "column": "complained",
            "positive": "yes",
            "design": "single_sample",
            "prior": 0.4,
        },
    ),
    "annotators": _upload(
        "The votes of several sources", "age spend ann bo cy", {"kind": "annotators", "columns": ["ann", "bo", "cy"]}
    ),
    "soft_labels": _upload(
        "Soft labels", "age spend p_churn", {"kind": "soft_labels", "column": "p_churn", "classes": ["no", "yes"]}
    ),
    "proportions": _upload(
        "Bag totals",
        "age spend shop",
        {"kind": "proportions", "bag_column": "shop", "classes": ["no", "yes"], "counts": {"A": 3, "B": 1, "C": 1}},
    ),
    "mean_operator": _upload(
        "A supplied mean operator",
        "age spend",
        {
            "kind": "mean_operator",
            "classes": ["no", "yes"],
            "label_mean": -0.167,
            "mu": {"age": -14.92, "spend": -19.25},
        },
    ),
    "report": {
        "summary": "Overlapping reports, step 1: a report",
        "value": {
            "name": "made-up report",
            "rows": [{"plan": "basic", "churned": 4, "customers": 6}, {"plan": "plus", "churned": 1, "customers": 6}],
        },
    },
    "marginals": _upload(
        "Overlapping reports, step 2: the rows, with the report's id pasted in",
        "plan shop",
        {
            "kind": "marginals",
            "reports": [{"dataset": PASTE_HERE[0], "key": ["plan"], "counts": "churned", "rows": "customers"}],
        },
    ),
    "first_party": _upload("Several parties, step 1: one party's rows", "plan age churned"),
    "second_party": _upload("Several parties, step 2: the other's. POST /v1/models has step 3", "plan spend churned"),
}

FITS: dict[str, Example] = {
    "dataset": {"summary": "A dataset that has its supervision", "value": {"dataset": PASTE_HERE[0]}},
    "peers": {
        "summary": "Several parties, step 3: both their datasets",
        "value": {"supervision": {"kind": "peers", "column": "churned", "shared": ["plan"], "datasets": PASTE_HERE}},
    },
}
