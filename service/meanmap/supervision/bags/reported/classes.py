"""Which classes the totals have."""

from collections.abc import Sequence
from dataclasses import dataclass

from meanmap.core.classes import CLASSES, check_classes, classes_from_keys
from meanmap.core.limits import Limits
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal
from meanmap.core.tally import ClassValue


@dataclass(frozen=True)
class ClassPlan:
    """What the request says of the classes."""

    given: list[ClassValue] | None
    limits: Limits

    def reported(self, named: Sequence[str], place: Place) -> list[ClassValue]:
        """The classes by which the totals are read. `named` is empty when each bag has a single number."""
        if self.given is None:
            classes: list[ClassValue] = classes_from_keys(named) if named else [0, 1]
            if len(classes) == 1:
                detail = (
                    f"The totals name only the class {quote(classes[0])}. "
                    "Give the other's too, or list both in `classes`."
                )
                raise Refusal("one_class", detail, place)
            check_classes(classes, self.limits, place)
            return classes
        check_classes(self.given, self.limits, CLASSES)
        if not named and len(self.given) > 2:
            detail = (
                f"One number per bag describes two classes, and `classes` lists {len(self.given)}. "
                "Give a number for each class."
            )
            raise Refusal("totals_need_classes", detail, place)
        return self.given
