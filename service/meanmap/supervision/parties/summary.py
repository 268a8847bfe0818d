"""What a party hands over in place of its rows. It is a released format, so it has a version."""

from collections.abc import Sequence
from typing import Annotated, Literal, NoReturn, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.supervision.parties.columns import Column, indicators, positions

MOST_FEATURES = 1000  # at one party; the products grow as its square
MOST_BLOCKS = 100_000

EstimatorName: TypeAlias = Literal["moment_completion", "rados"]
Signature: TypeAlias = tuple[str | None, ...]
Total: TypeAlias = Annotated[float, Field(ge=-1e30, le=1e30)]

_TOLERANCE = 1e-6  # relative; it leaves room for numbers that were written with fewer digits


class Group(Spec):
    """Some rows of one class, added up."""

    label: ClassValue
    block: Signature | None = None
    """For `rados`, the rows' bin in each shared column. Null for the class's rows that are in no other group."""
    rows: Annotated[int, Field(ge=1, le=10**15)]
    sums: list[Total]
    """Of each feature: first every number, in the order of `columns`, and then every column's indicators."""


class Summary(Spec):
    """One party's aggregates, as `meanmap summarize` writes them."""

    format: Literal["meanmap-summary"]
    version: Literal[1]
    estimator: EstimatorName
    column: str
    """The column that held the labels."""
    shared: list[str] = Field(default_factory=list)
    """For `rados`, the columns that the blocks are cut by."""
    columns: Annotated[list[Column], Field(min_length=1, max_length=MOST_FEATURES)]
    groups: Annotated[list[Group], Field(min_length=1, max_length=MOST_BLOCKS)]
    products: list[list[Total]] | None = None
    """For `moment_completion`, the sum over all the rows of each feature times each other."""

    @property
    def counts(self) -> Floats:
        return np.array([group.rows for group in self.groups], dtype=float)

    @property
    def sums(self) -> Floats:
        """(G, d), with the constant."""
        return np.array([[*group.sums, group.rows] for group in self.groups], dtype=float)

    @property
    def gram(self) -> Floats | None:
        """(d, d), with the constant."""
        if self.products is None:
            return None
        totals = self.sums.sum(axis=0)
        products = np.array(self.products).reshape(len(totals) - 1, -1)
        return np.block([[(products + products.T) / 2, totals[:-1, None]], [totals]])


def check_summary(summary: Summary, path: Sequence[str | int]) -> None:
    """Refuse a summary, found at `path` in the request, that no rows could have given."""

    def refuse(cause: str, *field: str | int) -> NoReturn:
        detail = f"This summary is damaged: {cause}. Send the output of `meanmap summarize` unchanged."
        raise Refusal("invalid_summary", detail, pointer(*path, *field))

    names = [column.name.strip() for column in summary.columns]
    if len({*names, summary.column.strip()}) <= len(names):
        refuse("a column is named twice", "columns")
    for number, column in enumerate(summary.columns):
        if len(set(indicators(column))) < len(indicators(column)):
            refuse(f"the column {quote(column.name)} has a level twice", "columns", number)
        if column.type == "category" and not column.levels:
            refuse(f"the column {quote(column.name)} has no level", "columns", number)
    width = len(positions(summary.columns)) - 1
    if width > MOST_FEATURES:
        refuse(f"it has over {MOST_FEATURES:,} features", "columns")
    for number, group in enumerate(summary.groups):
        if len(group.sums) != width:
            refuse(f"a group has {len(group.sums):,} sums for {width:,} features", "groups", number, "sums")
        if group.block is not None and len(group.block) != len(summary.shared):
            refuse("a block does not have one bin for each shared column", "groups", number, "block")
    if summary.products is None:
        if summary.estimator == "moment_completion":
            refuse("it has no `products`", "products")
        return
    if len(summary.products) != width or any(len(row) != width for row in summary.products):
        refuse(f"`products` is not {width:,} lists of {width:,} numbers", "products")
    if fault := _fault_in_products(np.array(summary.products), summary.sums[:, :-1], summary.counts):
        refuse(fault, "products")


def _fault_in_products(products: Floats, sums: Floats, counts: Floats) -> str | None:
    lengths = np.sqrt(np.maximum(np.abs(products.diagonal()), 1e-30))
    products, sums = products / np.outer(lengths, lengths), sums / lengths
    if np.abs(products - products.T).max() > _TOLERANCE:
        return "`products` is not symmetric"
    within_groups = products - sums.T @ (sums / counts[:, None])
    if np.linalg.eigvalsh(within_groups)[0] < -_TOLERANCE * len(products):
        return "`products` and `sums` imply a negative variance"
    return None
