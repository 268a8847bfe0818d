"""Which classes the totals have: those reported, with the small ones pooled and the rest of the bag as one more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from meanmap.core.classes import CLASSES, ClassIndex, check_classes, class_key, classes_from_keys
from meanmap.core.limits import Limits
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.supervision.bags.reported.report import ReportedTotals
from meanmap.supervision.bags.totals import Totals

_REST, _POOL = pointer("supervision", "rest_class"), pointer("supervision", "pool")


class Pool(Spec):
    """Merges small classes into one, and with them any that `classes` does not list."""

    below: Annotated[float, Field(ge=0, lt=1)] = 0
    """A class is small if it has less than this share of all that was counted."""
    into: Annotated[str, Field(pattern=r"\S")] = "other"
    """The merged class. It may be one that the totals have."""


@dataclass(frozen=True)
class ClassPlan:
    """What the request says of the classes."""

    given: list[ClassValue] | None
    rest: ClassValue | None
    pool: Pool | None
    limits: Limits

    def reported(self, named: Sequence[str], place: Place) -> list[ClassValue]:
        """The classes by which the totals are read. `named` is empty when each bag has a single number."""
        if self.given is not None:
            check_classes(self.given, self.limits, CLASSES)
        if not named:
            return self._of_one_number(place)
        if self.given is not None and not self._regroups:
            return self.given
        classes = classes_from_keys(named)
        if len(classes) == 1 and self.rest is None:
            detail = (
                f"The totals name only the class {quote(classes[0])}. Give the other's too, or list both in `classes`."
            )
            raise Refusal("one_class", detail, place)
        if self.pool is None and len(classes) > 1:
            check_classes(classes, self.limits, place)
        return classes

    def with_rest(self, report: ReportedTotals) -> ReportedTotals:
        """It comes first, so that beside a single class it is the negative one."""
        if self.rest is None:
            return report
        if ClassIndex(report.classes).find(self.rest) is not None:
            detail = f"The totals already count the class {quote(self.rest)}. Drop `rest_class`, or give it a new name."
            raise Refusal("duplicate_class", detail, _REST)
        return replace(report, classes=[self.rest, *report.classes], rest=0)

    def regroup(self, report: ReportedTotals, totals: Totals) -> tuple[list[ClassValue], list[int], list[Notice]]:
        """The model's classes, and the place among them of each reported one."""
        if not self._regroups:
            return report.classes, list(range(len(report.classes))), []
        pooled = self._to_pool(report, totals)
        into = self.pool.into if self.pool and pooled else None
        gone = ClassIndex(pooled)
        classes = [each for each in self.given or report.classes if gone.find(each) is None]
        if self.rest is not None and ClassIndex(classes).find(self.rest) is None:
            classes.insert(0, self.rest)
        if into is not None and ClassIndex(classes).find(into) is None:
            classes.append(into)
        if len({type(each) for each in classes}) > 1:  # a column of predicted labels has one type
            classes = [class_key(each) for each in classes]
        if into is not None and len(classes) - (self.rest is not None) < 2:
            detail = "`pool` merges every class that the totals name. Lower `below`, or list some in `classes`."
            raise Refusal("one_class", detail, _POOL)
        check_classes(classes, self.limits, report.place)

        index = ClassIndex(classes)
        names = [each if into is None or gone.find(each) is None else into for each in report.classes]
        detail = f"{len(pooled):,} of the classes were pooled as {quote(into)}: {listing(pooled)}."
        warnings = [Notice(code="classes_pooled", detail=detail)] if pooled else []
        return classes, [index.require(name, report.place) for name in names], warnings

    @property
    def _regroups(self) -> bool:
        return self.rest is not None or self.pool is not None

    def _of_one_number(self, place: Place) -> list[ClassValue]:
        if self._regroups:
            field, where = ("pool", _POOL) if self.rest is None else ("rest_class", _REST)
            detail = (
                "One number per bag describes two classes, of which the first is the rest of the bag. "
                f"Name them in `classes`, and drop `{field}`."
            )
            raise Refusal("totals_need_classes", detail, where)
        if self.given is not None and len(self.given) > 2:
            detail = (
                f"One number per bag describes two classes, and `classes` lists {len(self.given)}. "
                "Give a number for each class."
            )
            raise Refusal("totals_need_classes", detail, place)
        return self.given or [0, 1]

    def _to_pool(self, report: ReportedTotals, totals: Totals) -> list[ClassValue]:
        if self.pool is None:
            return []
        if self.rest is not None and ClassIndex([self.rest]).find(self.pool.into) is not None:
            detail = f"{quote(self.rest)} names both the pool and `rest_class`. Give each its own name."
            raise Refusal("duplicate_class", detail, _POOL)
        first = int(self.rest is not None)
        classes, counts = report.classes[first:], np.maximum(totals.sizes @ totals.shares, 0)[first:]
        listed, into = ClassIndex(self.given or classes), ClassIndex([self.pool.into])
        return [
            each
            for each, small in zip(classes, counts < self.pool.below * counts.sum(), strict=True)
            if (small or listed.find(each) is None) and into.find(each) is None
        ]
