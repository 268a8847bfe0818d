"""Errors and warnings, in the forms in which the client gives them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from meanmap.core.problems import Notice, Problem
from meanmap.core.progress import Progress
from meanmap.exchange.errors import MeanmapError

log = logging.getLogger("meanmap")


@contextmanager
def public_errors() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        places = [place.model_dump() for place in problem.places]
        raise MeanmapError(problem.code, problem.detail, errors=places) from None


def announced(notices: Iterable[Notice]) -> list[dict[str, str]]:
    """Each once, after logging it."""
    distinct = dict.fromkeys(notices)
    for notice in distinct:
        log.warning("%s (%s)", notice.detail, notice.code)
    return [notice.model_dump() for notice in distinct]


def logged_stages() -> Progress:
    """Logs each new stage of a run, at the level INFO."""
    latest = None

    def report(share: float, stage: str) -> None:
        nonlocal latest
        if stage != latest:
            log.info("%s", latest := stage)

    return report
