"""How long work tells its caller how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float, str], None]  # the share done, and what is being done


def no_progress(share: float, stage: str) -> None:
    """For a caller who is not watching."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """For a step that takes the whole from one share to another."""
    return lambda share, stage: progress(start + (end - start) * min(max(share, 0), 1), stage)
