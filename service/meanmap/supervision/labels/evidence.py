"""How an error in T carries over to μ and θ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding
from meanmap.core.matrix import Floats
from meanmap.optim.objective import RowObjective
from meanmap.supervision.design import Along
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.forward import ForwardCorrection
from meanmap.supervision.row_evidence import RowEvidence


@dataclass(frozen=True, eq=False)
class LabelEvidence(RowEvidence):
    channel: Channel
    about_the_noise: Sequence[Finding]

    def findings(self) -> list[Finding]:
        return list(self.about_the_noise)

    def operator_along(self) -> Along:
        """∂ν = −ν·∂T·T⁻¹, over the rows whose targets come from T."""
        operator, trusted, table = self.estimate.operator, self.channel.trusted, self.channel.targets

        def of_trusted(batch: Batch) -> Floats:
            audited = batch[trusted[batch.groups]]
            return audited.x.weighted_sum(audited.weighted(table[audited.groups]))

        if trusted.any():
            operator = operator - self.rows.sum(of_trusted) / self.rows.weight
        inverse = np.linalg.inv(self.channel.transition)
        return lambda change: -operator @ (change @ inverse)

    def gradient_along(self, objective: RowObjective, x: Floats, scores: Floats) -> Along:
        if not isinstance(objective, ForwardCorrection):
            return super().gradient_along(objective, x, scores)
        return objective.gradient_along(x, scores, self.row_sample, self.row_sample.row_weights / self.rows.weight)
