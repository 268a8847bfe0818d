"""The most rows that one request may have scored."""

from meanmap.core.limits import Limits
from meanmap.core.problems import TooLarge


def check_row_count(count: int, limits: Limits) -> None:
    if count > limits.max_prediction_rows:
        raise TooLarge(
            "too_many_rows",
            f"{count:,} rows are over the limit of {limits.max_prediction_rows:,} a request. "
            "Use a batch prediction, or raise MEANMAP_MAX_PREDICTION_ROWS.",
        )
