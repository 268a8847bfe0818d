"""The most rows that one request may have scored."""

from collections.abc import Sequence

from meanmap.core.limits import Limits
from meanmap.core.problems import TooLarge
from meanmap.features.pretrained import Embedder, Vectors


def check_row_count(count: int, limits: Limits) -> None:
    if count > limits.max_prediction_rows:
        raise TooLarge(
            "too_many_rows",
            f"{count:,} rows are over the limit of {limits.max_prediction_rows:,} a request. "
            "Use a batch prediction, or raise MEANMAP_MAX_PREDICTION_ROWS.",
        )


def embed_within_limit(embedder: Embedder, limits: Limits, texts: Sequence[str]) -> Vectors:
    if len(texts) > limits.max_embedded_texts:
        detail = (
            f"Send at most {limits.max_embedded_texts:,} different texts to embed at once, or use a batch prediction."
        )
        raise TooLarge("too_many_rows", detail)
    return embedder(texts)
