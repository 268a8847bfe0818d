"""What the user writes as `supervision`. Subclasses add a literal `kind` and are listed in `KINDS`."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

from meanmap.core.classes import class_order
from meanmap.core.limits import Limits
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Table
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.tables.datasets import Datasets
from meanmap.tables.stacking import Stacking


class Descriptor(Spec, ABC):
    kind: str

    in_words: ClassVar[str]  # completes "A model from ..."
    tells: ClassVar[Literal["labels", "probabilities", "totals", "sums"]] = "sums"  # so that a page offers what applies
    matrix_caption: ClassVar[str] = "as estimated"  # how its transition matrix came about, if it has one
    y_field: ClassVar[str | None] = None  # the field that names the column which scikit-learn calls y

    def named_datasets(self) -> list[str]:
        """Ids of the other datasets that this needs."""
        return []

    def with_totals(self, dataset: str) -> Self | None:
        """This, naming a table that was uploaded beside the rows. None if it is not waiting for one."""
        return None


class DatasetDescriptor(Descriptor):
    """It describes the rows of one dataset."""

    weight_column: str | None = None
    """A column of counts. A row of weight n counts as n rows, and a row of weight 0 as none. It is never a feature."""
    item_column: str | None = None
    """Rows with the same value here are about one item, such as a patient, and are held out together in every check.
    It is never a feature. It applies where each row has its own label or votes."""

    def stacking(self) -> Stacking | None:
        """If it describes a wide table, how that becomes the long one that `bind` and all later steps see."""
        return None

    @abstractmethod
    def bind(self, table: Table, limits: Limits) -> Supervision:
        """Check against a dataset, raising `Refusal`. It runs when the request comes in, so it must be quick.

        The table has already applied the weights.
        """

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> Supervision:
        """The same, to evaluate a model that has these classes. The dataset may lack some, or spell them otherwise."""
        supervision = self.bind(table, limits)
        if isinstance(supervision, UnitSupervision):
            class_order(supervision.classes, classes)
        return supervision

    def for_label_audit(self) -> "DatasetDescriptor | None":
        """What to bind in order to look for wrong labels, which must give `Auditable`. None if there are no labels."""
        return None

    def checked_column(self, *, random: bool) -> str | None:
        """Its column of true labels, if it has one, for rows picked at random or else for rows picked in any way."""
        return None

    def with_checked_labels(self, column: str, *, random: bool) -> "DatasetDescriptor | None":
        """This, with `column` as its `checked_column`. None if this kind can make no use of checked labels."""
        return None


class MomentsDescriptor(Descriptor):
    """It names its own data, of which only sums are known. The request then has no `dataset`."""

    @abstractmethod
    def check(self, datasets: Datasets, features: Features) -> Supervision:
        """As much of `bind` as is quick, which is enough to judge a recipe by. It may raise `NeedsScan`."""

    @abstractmethod
    def bind(self, datasets: Datasets, features: Features) -> tuple[Supervision, Encoder]:
        """The sums settle the features too."""
