"""Step 1 was done by whoever holds the labels: they send μ = mean(y·x) by feature name, in the uploaded units.

With two classes ν± = (mean(x) ± μ)/2. For labels of these very rows, μ is the projection of y onto the features, so
μᵀ·C⁺·μ ≤ mean(y²) = 1 with C = mean(x xᵀ). With more classes the same sum over the ν_c is at most 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, Tag

from meanmap.core.classes import check_classes
from meanmap.core.gram import second_moments, sums_of_squares
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Units
from meanmap.core.names import listing, quote, suggestion
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.core.tally import ClassValue, Table
from meanmap.core.withholding import Withheld
from meanmap.features.transformers import HashedCategory, HashedText, Transformers
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses.base import Loss
from meanmap.optim.noisy_operator import NoisyTwoStep, OperatorNoise
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Context
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.evidence import Evidence, MuError
from meanmap.supervision.methods import Method
from meanmap.tables.profile import Profile

Number = TypeVar("Number")
OneOrByClass: TypeAlias = Annotated[
    Annotated[Number, Tag("number")] | Annotated[list[Number], Tag("array")],
    Discriminator(lambda value: "array" if isinstance(value, list) else "number"),
]

_WIDEST_WHOLE_CHECK = 500  # features; beyond, each is checked alone
_ROUNDING = 0.01
_ERRORS = "standard_error"  # in `Estimate.extras`


class SuppliedErrors(Evidence):
    def mu_error(self) -> MuError | Withheld:
        if (given := self.estimate.extras.get(_ERRORS)) is None:
            return super().mu_error()
        return MuError(given[:-1] * self.context.units.scales[:, None], "These came with μ, and were not checked.")


@dataclass(frozen=True, kw_only=True)
class SuppliedMean(Supervision):
    label_mean: Floats  # (k,)
    mu: dict[str, Floats]  # each (k,)
    standard_error: dict[str, Floats]

    def transformers(self, wanted: Transformers, profile: Profile) -> Transformers:
        """Names such as `review#2869` ask for hashed text, whose features a μ can name with no vocabulary.

        Likewise `shop=#0` to `shop=#4095`, or beyond, ask for the hashed levels of a category that has very many.
        """
        if any(f"{column}=#0" in self.mu and f"{column}=#4095" in self.mu for column in profile.by_name):
            wanted = {**wanted, "category": HashedCategory}
        splits = (name.rpartition("#") for name in self.mu if name not in profile.by_name)
        hashed = any(column in profile.by_name and bucket.isdecimal() for column, _, bucket in splits)
        return {**wanted, "text": HashedText} if hashed else wanted

    def check_features(self, units: Units) -> None:
        known = {*units.names, *units.pooled}
        if (unknown := next((name for name in self.mu if name not in known), None)) is not None:
            raise Refusal(
                "unknown_feature",
                f"The rows have no feature {quote(unknown)}; a category's is 'column=level'. "
                + suggestion(unknown, units.names),
                pointer("supervision", "mu", unknown),
            )
        # Rare levels share a feature. It needs an entry of its own, or one for each of them.
        shared = set(units.pooled.values())
        needed = [name for name in units.names if name not in shared]
        needed += [level for level, feature in units.pooled.items() if feature not in self.mu]
        if absent := [name for name in needed if name not in self.mu]:
            raise Refusal(
                "missing_feature",
                f"μ has no entry for {listing(absent)}. Add them, or leave those columns out with 'features'.",
                pointer("supervision", "mu"),
            )

    def methods(self) -> Sequence[Method]:
        noisy = any(error.any() for error in self.standard_error.values())
        return [Method("two_step", _noisy_objective, linear_only=True)] if noisy else super().methods()

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return SuppliedErrors(rows, estimate, context)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        units, binary = context.units, len(self.classes) == 2
        self.check_features(units)
        given = units.encoded_means(np.vstack([self._by_feature(self.mu, units), self.label_mean]))
        variances = self._by_feature({name: error**2 for name, error in self.standard_error.items()}, units)
        errors = np.vstack([np.sqrt(variances) / units.scales[:, None], np.zeros_like(self.label_mean)])
        mean = rows.sum(lambda batch: batch.x.weighted_sum(batch.row_weights[:, None])) / rows.weight
        error = float(np.sqrt((errors[:-1] ** 2).mean())) * (1 if binary else 2) if units.names else 0.0
        return Estimate(
            operator=np.hstack([mean - given, mean + given]) / 2 if binary else given,
            targets=None,
            suggested_l2=1 / rows.weight + error,
            extras={_ERRORS: errors} if self.standard_error else {},
            warnings=_attainability(rows, given, errors, units.names),
        )

    def _by_feature(self, entries: Mapping[str, Floats], units: Units) -> Floats:
        """(d − 1, k), with the entries of pooled levels added up."""
        numbers = {name: number for number, name in enumerate(units.names)}
        sums = np.zeros((len(units.names), len(self.label_mean)))
        for name, entry in entries.items():
            sums[numbers[units.pooled.get(name, name)]] += entry
        return sums


def _noisy_objective(rows: Rows, estimate: Estimate, loss: Loss, seed: int) -> NoisyTwoStep:
    errors = estimate.extras[_ERRORS]
    # With two classes an error e in μ is ∓e/2 in ν, which is what centring leaves of noise of e/√2.
    noise = OperatorNoise(errors / np.sqrt(2) if errors.shape[1] == 1 else errors)
    return NoisyTwoStep.of(estimate, loss, noise=noise, rows=rows, seed=seed)


def _attainability(rows: Rows, given: Floats, errors: Floats, names: Sequence[str]) -> tuple[Notice, ...]:
    """Refuse an entry that is far beyond any labelling, and warn if the entries cannot hold together."""
    squares = sums_of_squares(rows)[:, None] / rows.weight
    beyond = (np.abs(given) - 5 * errors - 2 * np.sqrt(squares))[:-1].max(axis=1, initial=0) > _ROUNDING
    if beyond.any():
        name = names[int(beyond.argmax())]
        raise Refusal(
            "unattainable_mu",
            f"No labelling of these rows comes near the entry for {quote(name)}. Check that it is a mean and not a "
            "sum, in the units of the uploaded column, and give 'standard_error' if noise was added.",
            pointer("supervision", "mu", name),
        )
    if rows.width <= _WIDEST_WHOLE_CHECK:
        moments = second_moments(rows)
        explained = np.vdot(given, np.linalg.solve(moments + 1e-6 * np.eye(rows.width), given))
    else:
        explained = (given**2 / (squares + 1e-6)).sum(axis=1).max()
    if explained <= 1 + _ROUNDING:
        return ()
    detail = (
        "No labelling of these rows gives this μ. That is to be expected if noise was added to it. Otherwise check "
        "that it comes from the same rows, in the same units."
    )
    return (Notice(code="unattainable_mu", detail=detail),)


class MeanOperator(DatasetDescriptor):
    """The rows have no labels. Whoever holds those sends their mean operator, for the same rows."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"kind": "mean_operator", "classes": ["no", "yes"], "label_mean": -0.4, "mu": {"age": -12.1}},
            ]
        }
    )
    in_words = "a supplied mean operator"

    kind: Literal["mean_operator"]
    classes: list[ClassValue] = Field(default=[0, 1])
    """With two, the first is y = −1 and the second y = +1."""
    label_mean: OneOrByClass[Annotated[float, Field(ge=-1, le=1)]]
    """mean(y). With more than two classes, a list of their shares."""
    mu: dict[str, OneOrByClass[Annotated[float, Field(ge=-1e100, le=1e100)]]]
    """mean(y·x) for every feature, in the uploaded units. With more than two classes, a list of mean(1[y = c]·x)."""
    standard_error: dict[str, OneOrByClass[Annotated[float, Field(ge=0, le=1e100)]]] | None = None
    """The standard error of any noise in `mu`, with the same keys. The automatic `l2` allows for it."""

    def bind(self, table: Table, limits: Limits) -> SuppliedMean:
        check_classes(self.classes, limits, pointer("supervision", "classes"))
        errors = self.standard_error or {}
        if (stray := next((name for name in errors if name not in self.mu), None)) is not None:
            detail = f"There is no entry {quote(stray)} in 'mu'. {suggestion(stray, self.mu)}"
            raise Refusal("unknown_feature", detail, pointer("supervision", "standard_error", stray))
        tally = table.tally()
        return SuppliedMean(
            classes=self.classes,
            tally=tally,
            entry_groups=np.zeros(len(tally.counts), dtype=np.int64),
            label_mean=self._label_mean(),
            mu={name: self._entry(value, "mu", name) for name, value in self.mu.items()},
            standard_error={name: self._entry(value, "standard_error", name) for name, value in errors.items()},
        )

    def _entry(self, value: float | list[float], *path: str) -> Floats:
        size, entry = len(self.classes), np.array(value, dtype=float)
        if entry.shape != (() if size == 2 else (size,)):
            expected = "one number" if size == 2 else f"a list of {size} numbers, in the order of 'classes'"
            raise Refusal("mu_shape", f"With {size} classes this is {expected}.", pointer("supervision", *path))
        return np.atleast_1d(entry)

    def _label_mean(self) -> Floats:
        mean = self._entry(self.label_mean, "label_mean")
        binary = len(self.classes) == 2
        if abs(mean[0]) == 1 if binary else mean.min() <= 0 or abs(mean.sum() - 1) > _ROUNDING:
            expected = "lie strictly between −1 and 1" if binary else "be positive shares that sum to 1"
            detail = f"'label_mean' must {expected}, so that every class has some rows."
            raise Refusal("impossible_class_prior", detail, pointer("supervision", "label_mean"))
        return mean
