"""What the caller is shown meanwhile: progress bars on standard error, and the service's warnings in the log."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

from tqdm import tqdm

log = logging.getLogger("meanmap.client")


def progress_bar(shown: bool | None, what: str, total: float | None, **style: Any) -> "tqdm[NoReturn]":
    """With `shown` None, there is a bar on a terminal and none in a log."""
    return tqdm(desc=what, total=total, disable=None if shown is None else not shown, leave=False, **style)


def log_warnings(warnings: Iterable[Mapping[str, str]]) -> None:
    for warning in warnings:
        log.warning("%s (%s)", warning["detail"], warning["code"])
