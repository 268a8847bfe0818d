"""Supervision that is bound to its data: checked, with its classes settled and every row put in a group."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.matrix import Floats, Ints, Mask, Units
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.core.tally import ClassValue, Tally
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.features.transformers import Transformers
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.losses import LossName
from meanmap.optim.validation import HeldOut, UnitLosses
from meanmap.supervision.context import Context
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.methods import Method, two_step
from meanmap.supervision.reference import Reference, ScoredRows
from meanmap.supervision.scoring import Scorer
from meanmap.tables.profile import Profile


@dataclass(frozen=True, kw_only=True)
class Supervision(ABC):
    classes: list[ClassValue]
    # The columns that it reads, which are no features. Supervision that has no rows leaves these three out.
    tally: Tally = field(default_factory=lambda: Tally((), (), np.zeros(0)))
    entry_groups: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # by entry; −1 leaves those rows out
    entry_arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # by entry; they become `Batch.arrays`
    set_aside: tuple[str, ...] = ()  # further columns that are no features
    item_key: str | None = None  # that of its columns which says what item a row is about
    warnings: tuple[Notice, ...] = ()

    default_loss: ClassVar[LossName] = "logistic"
    has_bags: ClassVar[bool] = False  # if so, its evidence gives `class_means_by_bag`

    @property
    def weak(self) -> bool:
        """Whether μ is an estimate, so that perhaps no labelling of the rows gives it."""
        return True

    @property
    def uses_classifier(self) -> bool:
        """Whether step 1 depends on `Context.classifier`."""
        return False

    @abstractmethod
    def estimate(self, rows: Rows, context: Context) -> Estimate:
        """Step 1. `rows` may be any subset of whole units, such as a fold."""

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        """Step 1 again on some of the rows that gave `whole`. A kind may keep the costly choices it made there."""
        return self.estimate(rows, context)

    def methods(self) -> Sequence[Method]:
        """`auto` takes the first that suits the recipe."""
        return [two_step()]

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return Evidence(rows, estimate, context)

    def least_bytes(self, dense_features: int) -> int:
        """The memory that step 1 is sure to hold at once, beside the rows and μ."""
        return 0

    def own_encoder(self, profile: Profile, features: Features) -> Encoder | None:
        """For supervision that settles the features itself. It must be quick."""
        return None

    def transformers(self, wanted: Transformers, profile: Profile) -> Transformers:
        """Those that the architecture wants, unless the supervision names the features of others."""
        return wanted

    def check_features(self, units: Units) -> None:  # noqa: B027 (most kinds take any features)
        """Refuse features that the supervision does not fit. Quick, so it can run as soon as their names are known."""

    def unsupervised_entries(self) -> Mask:
        """Which entries' rows are left out because nothing is known of their class."""
        return self.entry_groups < 0

    def population(self, rows: Rows) -> float:
        """How many rows it speaks of."""
        return rows.weight


@dataclass(frozen=True)
class Baseline:
    """What someone would do who took the supervision at face value."""

    targets: Targets
    description: str  # completes "It does better than ..."
    premise: str = ""  # completes "..., if ...": what a gain over it rests on


@dataclass(frozen=True, kw_only=True)
class UnitSupervision(Supervision):
    """It comes in independent units, so some can be held out to choose, stop, check and evaluate a model."""

    unit: ClassVar[Unit]
    noun: ClassVar[str]  # for the units, in the plural

    @abstractmethod
    def held_out_losses(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> UnitLosses:
        """How badly clean-class probabilities (m, K) explain the supervision of each whole unit in the batch."""

    @abstractmethod
    def gain(self, held_out: HeldOut) -> tuple[float, str]:
        """By how much the model's losses beat the constant's: in nats, and as a sentence."""

    @abstractmethod
    def reference(self, scored: ScoredRows) -> Reference:
        """What this can tell of the accuracy of a model that has not seen it."""

    @abstractmethod
    def scorer(self, scored: ScoredRows) -> Scorer:
        """How to judge the probabilities of a model that has not seen it, and of any other on the same rows."""

    @property
    def rewards_copying(self) -> bool:
        """Whether the labels are a function of the features, as those of rules are.

        Held-out ones then favour the most flexible model, which copies the rules and learns least beyond them.
        """
        return False

    def baseline(self, estimate: Estimate) -> Baseline | None:
        """None if there is nothing to correct."""
        return None

    @property
    def group_weights(self) -> Floats:
        """The rows in each group, (G,)."""
        kept = self.entry_groups >= 0
        return np.bincount(self.entry_groups[kept], self.tally.counts[kept]).astype(np.float64)
