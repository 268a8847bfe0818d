"""Reports that have been matched to the rows and checked: their cells are the features, and their counts are μ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meanmap.core.findings import Finding
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.features.crosses import Cross
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.features.transformers import Category
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses.base import Loss
from meanmap.optim.noisy_operator import NoisyTwoStep
from meanmap.optim.objective import PRIOR_PRECISION, Solving
from meanmap.optim.solvers.solution import Penalty, Solution
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Context
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.marginals.cells import Cells, level_of
from meanmap.supervision.marginals.evidence import ReportEvidence
from meanmap.supervision.marginals.noise import CellNoise
from meanmap.supervision.marginals.reconciliation import Reconciliation, shared_margins
from meanmap.supervision.methods import Method
from meanmap.tables.profile import Profile

_TIE = 0.01  # a report that covers this much less of the rows than the best still counts towards the total
_MAKE_UP = 0.01  # roughly the variance of the probability among a cell's rows, by which a sample's sum strays per row
_STIFFEST = 1e-3  # the least variance of a cell, as a share of the largest, which keeps reconciling well conditioned


class _ReportObjective(NoisyTwoStep):
    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        """Noise leaves small cells with counts that no labelling gives, which is no fault."""
        solution = super().solve(rows, penalty, how)
        return replace(solution, warnings=tuple(each for each in solution.warnings if each.code != "unattainable_mu"))


@dataclass(frozen=True, kw_only=True)
class ReportedSums(Supervision):
    reports: Sequence[Cells]
    noise_sd: float  # of a count, in rows
    sampled: bool
    findings: tuple[Finding, ...]

    def own_encoder(self, profile: Profile, features: Features) -> Encoder:
        if features != Features():
            detail = "Under `marginals` the features are the reports' cells. Leave out `features`, or some reports."
            raise Refusal("conflicting_fields", detail, pointer("features"))
        spellings: dict[str, dict[str, str]] = {}
        gaps: set[str] = set()
        for each in self.reports:
            for column, levels in zip(each.columns, zip(*each.cells, strict=True), strict=True):
                found = {level for level, held in zip(levels, each.held.tolist(), strict=True) if held}
                spellings.setdefault(column, {}).update({level_of(text): text for text in found if text is not None})
                gaps |= {column} if None in found else set()
        if empty := [column for column, levels in spellings.items() if not levels]:
            detail = f"The key column {empty[0]!r} is empty in every row. Leave out the reports that use it."
            raise Refusal("no_features", detail, pointer("supervision", "reports"))
        inputs = [
            Category(
                name=column,
                missing=profile.by_name[column].dialect.missing,
                levels=tuple(levels[level] for level in sorted(levels)),
                flags_missing=column in gaps,
            )
            for column, levels in spellings.items()
        ]
        positions = {item.name: {text: at for at, text in enumerate([*item.levels, None])} for item in inputs}
        crosses = [
            Cross(
                columns=each.columns,
                cells=tuple(
                    tuple(positions[column][text] for column, text in zip(each.columns, each.cells[at], strict=True))
                    for at in np.flatnonzero(each.usable).tolist()
                ),
            )
            for each in self.reports
        ]
        return Encoder(inputs, crosses, only_crosses=True)

    @cached_property
    def operator(self) -> Floats:
        rates = np.vstack([each.counts[each.usable] / each.sizes[each.usable, None] for each in self.reports])
        return self.noise.with_total(rates * self.noise.shares[:, None])

    @cached_property
    def noise(self) -> CellNoise:
        reports, rows = self.reports, self.tally.counts.sum()
        held = np.concatenate([each.held[each.usable] for each in reports])
        fractions = held / np.concatenate([each.sizes[each.usable] for each in reports])
        variances = np.concatenate([self._variances(each) for each in reports]) * fractions**2
        numbers = np.repeat(np.arange(len(reports)), [each.usable.sum() for each in reports])
        # The total comes from the reports that cover the most rows, each weighted by the inverse of its variance.
        coverages = np.array([each.coverage for each in reports])
        weights = (coverages >= coverages.max() - _TIE) / (np.bincount(numbers, variances) + 1e-9)
        added = np.sqrt(np.append(variances, 0) / (1 - 1 / len(self.classes)))[:, None] / rows
        leeway = variances + _MAKE_UP * held * self.sampled
        scales = np.sqrt(np.maximum(leeway / leeway.max(), _STIFFEST)) if leeway.any() else np.ones(len(held))
        reconciliation = Reconciliation(shared_margins(reports), scales)
        return CellNoise(added, fractions, held / rows, numbers, weights / weights.sum(), self.sampled, reconciliation)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        # Overlapping reports share each effect, and noise calls for more shrinkage. This errs on the light side,
        # since the search moves to a heavier penalty more readily.
        overlap = PRIOR_PRECISION * np.sqrt(len(self.reports) / (rows.weight * self._counted))
        noise = np.mean(self.noise.added**2) * rows.weight / 8
        return Estimate(
            operator=self.operator,
            targets=None,
            suggested_l2=float(overlap + noise),
            diagnostics={
                "reports": len(self.reports),
                "cells": len(self.noise.shares),
                "rows_counted": round(self._counted),
                "noise_sd": self.noise_sd,
            },
        )

    def methods(self) -> Sequence[Method]:
        return [Method("two_step", self._objective, linear_only=True)]

    def _objective(self, rows: Rows, estimate: Estimate, loss: Loss, seed: int) -> _ReportObjective:
        reconciled = replace(estimate, operator=self.noise.reconciled(estimate.operator))
        return _ReportObjective.of(reconciled, loss, noise=self.noise, rows=rows, seed=seed)

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return ReportEvidence(rows, estimate, context, self.noise, self._counted, self.findings)

    @property
    def _counted(self) -> float:
        return max(float(each.sizes.sum()) for each in self.reports)

    def _variances(self, report: Cells) -> Floats:
        """Of a class's count in each usable cell."""
        return (report.stated * self.noise_sd**2 * report.noise_share + report.imputed_variances)[report.usable]
