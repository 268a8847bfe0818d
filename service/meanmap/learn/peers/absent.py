"""The rows of a study that has only aggregates."""

from collections.abc import Callable
from typing import NoReturn

from meanmap.core.problems import Refusal
from meanmap.learn.rows import Block, Rows


class AbsentRows(Rows):
    """They can be counted, and nothing else."""

    def __init__(self, count: int, width: int) -> None:
        self.count, self.width, self.entries = count, width, 0

    def sum(self, function: Callable[[Block], object]) -> NoReturn:
        detail = "Under `peers` no row has all the columns, and this needs such rows. Use a dataset that has them."
        raise Refusal("no_joined_rows", detail)

    def keep(self, function: Callable[[Block], Block]) -> NoReturn:
        self.sum(function)
