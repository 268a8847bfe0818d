"""The quality of each worker, rule or model, as it is stored with a statistic and served.

There may be thousands, each with a matrix, so the matrices are stored as one array and become JSON a page at a time.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from meanmap.core.classes import class_key
from meanmap.core.names import fold, quote
from meanmap.core.problems import Refusal
from meanmap.core.tally import ClassValue
from meanmap.pipeline.arrays import pack, unpack
from meanmap.supervision.evidence import SourceQuality

LISTING, MATRICES = "annotators", "annotator_matrices"  # the documents' names

_ENTRIES_PER_PAGE = 2**18


def source_documents(quality: SourceQuality, classes: Sequence[ClassValue]) -> dict[str, bytes]:
    order = np.argsort(quality.accuracies, kind="stable")
    sources = [
        {
            "name": quality.names[source],
            "votes": round(quality.votes[source]),
            "accuracy": float(quality.accuracies[source]) if quality.is_known else None,
            "audited_votes": round(quality.audited_votes[source]),
            "audited_right": round(quality.audited_right[source]),
        }
        for source in order
    ]
    listing = {"classes": classes, "assumes": quality.assumption, "data": sources}
    return {LISTING: orjson.dumps(listing), MATRICES: pack({"matrices": quality.matrices[order]})}


def source_page(
    documents: Mapping[str, bytes], limit: int | None = None, after: str | None = None, q: str = ""
) -> dict[str, Any]:
    """The least accurate first. With no `limit`, all of those whose names hold each word of `q`."""
    listing, matrices = orjson.loads(documents[LISTING]), unpack(documents[MATRICES])["matrices"]
    sources, keys = listing["data"], [class_key(each) for each in listing["classes"]]
    if words := fold(q).split():
        found = [at for at, each in enumerate(sources) if all(word in fold(each["name"]) for word in words)]
        sources, matrices = [sources[at] for at in found], matrices[found]
    names = [each["name"] for each in sources]
    if after is not None and after not in names:
        raise Refusal("invalid_cursor", f"There is no source {quote(after)}. Give the last `name` of the page before.")
    start = 0 if after is None else names.index(after) + 1
    stop = len(names) if limit is None else start + min(limit, max(_ENTRIES_PER_PAGE // len(keys) ** 2, 1))
    for source, matrix in zip(sources[start:stop], matrices[start:stop].tolist(), strict=True):
        by_class = {true: dict(zip(keys, row, strict=True)) for true, row in zip(keys, matrix, strict=True)}
        source["matrix"] = None if source["accuracy"] is None else by_class
    return {**listing, "data": sources[start:stop], "has_more": stop < len(names)}
