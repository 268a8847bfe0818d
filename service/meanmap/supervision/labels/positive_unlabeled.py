"""`kind: positive_unlabeled`: some rows are marked as positive, and the rest may be of either class."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import ClassIndex, check_classes, class_key, class_order, in_order
from meanmap.core.limits import Limits
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.labels.positives import PositiveSupervision, Sampling

_FEWEST_ROWS = 10  # of the labelled and of the unlabelled, to estimate the prior


class PositiveUnlabeled(DatasetDescriptor):
    """Some rows are marked as positive, and the rest may be of either class."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "positive_unlabeled",
                    "column": "reported_fraud",
                    "positive": "yes",
                    "prior": 0.3,
                    "design": "single_sample",
                    "classes": ["no", "yes"],
                }
            ]
        }
    )
    in_words = "positive and unlabelled rows"
    tells = "labels"
    matrix_caption = "where no label counts as the other class"
    y_field = "column"

    kind: Literal["positive_unlabeled"]
    column: str
    """The column that marks the known positives."""
    positive: ClassValue
    """The value that marks one. Any other value, or an empty cell, is unlabelled."""
    design: Sampling
    """`single_sample`: the rows are one sample, in which some positives were marked. `case_control`: the positives
    were collected apart, and the unlabelled rows are a sample of the whole population."""
    prior: Annotated[float, Field(ge=1e-9, le=1 - 1e-9)] | None = None
    """The share of positives in the population, marked or not. If it is left out, it is estimated."""
    classes: Annotated[list[ClassValue], Field(min_length=2, max_length=2)] | None = None
    """The two classes, `positive` among them. By default that is the second, and the first is the column's other
    value, or else the opposite of `positive`."""

    def bind(self, table: Table, limits: Limits) -> PositiveSupervision:
        tally = table.tally(Reading(self.column, "label", pointer("supervision", "column")))
        values = in_order(value for value in tally.values[0] if value is not None)
        if not values:
            detail = f"The column {quote(self.column)} is empty. Mark the known positives in it."
            raise Refusal("one_class", detail, pointer("supervision", "column"))
        mark = values.pop(ClassIndex(values).require(self.positive, pointer("supervision", "positive")))
        labelled = np.array([value is not None and class_key(value) == class_key(mark) for value in tally.values[0]])
        counts = np.array([tally.counts[~labelled].sum(), tally.counts[labelled].sum()])
        self._check_counts(*counts)

        classes = self.classes or [values[0] if len(values) == 1 else _opposite(mark), mark]
        check_classes(classes, limits, pointer("supervision", "classes"))
        positive = ClassIndex(classes).require(mark, pointer("supervision", "classes"))
        warnings: tuple[Notice, ...] = ()
        if (~labelled).sum() > 1:  # more than one way to say "unlabelled" suggests that some mean something else
            detail = f"Rows with {listing(values)} in {quote(self.column)} are taken as unlabelled, not as negative."
            warnings += (Notice(code="taken_as_unlabelled", detail=detail),)
        return PositiveSupervision(
            classes=classes,
            tally=tally,
            entry_groups=np.where(labelled, positive, 1 - positive),
            warnings=warnings,
            sampling=self.design,
            prior=self.prior,
            positive=positive,
            counts=counts,
        )

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> PositiveSupervision:
        if len(classes) > 2:
            detail = f"Positives and unlabelled rows describe two classes, and the model has {len(classes)}."
            raise Refusal("wrong_classes", f"{detail} Send labels or totals.", pointer("supervision", "kind"))
        class_order([self.positive], classes, pointer("supervision", "positive"))
        return self.model_copy(update={"classes": classes}).bind(table, limits)

    def for_label_audit(self) -> Self:
        return self

    def _check_counts(self, unlabelled: float, labelled: float) -> None:
        place = pointer("supervision", "prior")
        if not unlabelled:
            detail = "Every row is marked as positive. Add unlabelled rows from the population."
            raise Refusal("one_class", detail, pointer("supervision", "column"))
        if self.prior is None and min(labelled, unlabelled) < _FEWEST_ROWS:
            detail = f"Estimating the prior needs {_FEWEST_ROWS} labelled rows and as many unlabelled. Give 'prior'."
            raise Refusal("prior_required", detail, place)
        share = labelled / (labelled + unlabelled)
        if self.design == "single_sample" and self.prior is not None and self.prior < share - 1e-9:
            raise Refusal(
                "prior_too_low",
                f"{share:.2%} of the rows are marked as positive, which is more than the prior of {self.prior:.2%}. "
                "Raise it, or use the design 'case_control' if the positives were collected apart.",
                place,
            )


def _opposite(mark: ClassValue) -> ClassValue:
    if isinstance(mark, bool):
        return not mark
    if isinstance(mark, str):
        return {"yes": "no", "positive": "negative"}.get(fold(mark), f"not {mark}")
    return 0 if mark else 1
