"""The kinds of resource, and the shape of their ids."""

import re
from enum import StrEnum


class Kind(StrEnum):
    DATASET = "dataset"
    STATISTIC = "statistic"
    MODEL = "model"
    EVALUATION = "evaluation"
    BATCH_PREDICTION = "batch_prediction"
    LABEL_AUDIT = "label_audit"
    GROUP_ESTIMATE = "group_estimate"
    ASSET = "asset"  # never served
    UPLOAD = "upload"  # nor is this

    @property
    def prefix(self) -> str:
        return _PREFIXES[self]

    @property
    def noun(self) -> str:
        return self.replace("_", " ")


_PREFIXES = {
    Kind.DATASET: "ds",
    Kind.STATISTIC: "st",
    Kind.MODEL: "mdl",
    Kind.EVALUATION: "ev",
    Kind.BATCH_PREDICTION: "bp",
    Kind.LABEL_AUDIT: "la",
    Kind.GROUP_ESTIMATE: "ge",
    Kind.ASSET: "as",
    Kind.UPLOAD: "up",
}
_RESERVED = ("ds_", "st_", "mdl_", "ev_", "bp_", "la_", "job_")  # never add one: an alias may already begin with it
_ID = re.compile(r"[a-z]+_[0-9a-f]{24}")


def is_id(text: str) -> bool:
    """Checked before any query, since PostgreSQL takes some text (a NUL) for an error rather than a miss."""
    return _ID.fullmatch(text) is not None


def looks_like_id(text: str) -> bool:
    return is_id(text) or text.lower().startswith(_RESERVED)
