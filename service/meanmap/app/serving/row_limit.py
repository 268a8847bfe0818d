"""The most that one request may have scored, and how much of that is light enough for the replica's own process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from meanmap.core.heavy import move_out
from meanmap.core.limits import MIB, Limits
from meanmap.core.problems import TooLarge
from meanmap.features.pretrained import Embedder, Vectors
from meanmap.pipeline.model import Model

LIGHT_PREDICTION_BYTES = 2 * MIB  # of JSON or CSV, which takes some 20 ms to parse
# Writing a score and its probability as JSON takes 0.1 µs and 100 bytes. These features or characters cost the same.
_FEATURES_PER_SCORE, _LABEL_CHARACTERS_PER_SCORE = 8, 40
_SCORES_ON_THE_LOOP, _SCORES_IN_A_THREAD = 20_000, 250_000
_TEXTS_IN_A_THREAD, _BYTES_TO_EMBED = 256, 256 * MIB  # a few seconds of work


@dataclass(frozen=True)
class PredictionLimits:
    """For one model. A request that passes one set is tried again under the next."""

    on_the_loop: Limits
    in_a_thread: Limits
    stated: Limits

    @classmethod
    def of(cls, model: Model, limits: Limits) -> Self:
        stated = _at_most(limits, max_prediction_rows=limits.max_prediction_scores // len(model.classes))
        scores = (
            len(model.classes)
            + model.encoder.entries_per_row // _FEATURES_PER_SCORE
            + max(len(str(label)) for label in model.classes) // _LABEL_CHARACTERS_PER_SCORE
        )
        size = LIGHT_PREDICTION_BYTES
        light = _at_most(
            stated, max_prediction_rows=_SCORES_IN_A_THREAD // scores, max_body_bytes=size, max_workbook_bytes=size
        )
        return cls(_at_most(light, max_prediction_rows=_SCORES_ON_THE_LOOP // scores), light, stated)


def _at_most(limits: Limits, **bounds: int) -> Limits:
    return limits.model_copy(update={name: min(getattr(limits, name), max(1, most)) for name, most in bounds.items()})


def check_row_count(count: int, limits: Limits) -> None:
    """`count` may be only as many as have been read so far."""
    if count > limits.max_prediction_rows:
        raise TooLarge(
            "too_many_rows",
            f"The request has more than {limits.max_prediction_rows:,} rows, which is the limit for this model. Use a "
            "batch prediction, or raise MEANMAP_MAX_PREDICTION_ROWS or MEANMAP_MAX_PREDICTION_SCORES (rows × classes).",
        )


def embed_within_limit(embedder: Embedder, limits: Limits, texts: Sequence[str]) -> Vectors:
    if len(texts) > limits.max_embedded_texts:
        detail = (
            f"Send at most {limits.max_embedded_texts:,} different texts to embed at once, or use a batch prediction."
        )
        raise TooLarge("too_many_rows", detail)
    if len(texts) > _TEXTS_IN_A_THREAD:
        move_out(_BYTES_TO_EMBED)
    return embedder(texts)
