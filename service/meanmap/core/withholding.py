"""Evidence is an extra: a figure that cannot be had becomes a reason, and never fails the fit that it describes."""

import logging
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats

Figure = TypeVar("Figure")

_log = logging.getLogger(__name__)


class Withheld(Exception):
    """Why there is no figure, as a sentence for the user."""


class Failed(Withheld):
    """The reason is a fault of ours, or a lack of memory, and not the data."""


def or_withheld(measure: Callable[[], Figure]) -> Figure | Withheld:
    try:
        with np.errstate(all="ignore"), single_threaded_blas():
            return measure()
    except Withheld as withheld:
        return Withheld(*withheld.args)  # without the traceback, which holds the arrays
    except Exception:
        _log.exception("evidence failed")
        return Failed("It could not be computed; the worker's log says where. The fit itself is not affected.")


def finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise Withheld("The errors are too large to compute. Rescale the largest columns, or raise `l2`.")
    return values
