"""What the votes can tell of their sources, and what they cannot."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.findings import FEW_LABELS, Finding
from meanmap.core.matrix import Floats
from meanmap.core.names import listing
from meanmap.supervision.annotators.votes import Votes
from meanmap.supervision.checked import ASK_FOR_AN_AUDIT, audit_finding
from meanmap.supervision.evidence import SourceQuality
from meanmap.supervision.row_evidence import RowEvidence

MATRICES, ACCURACIES = "source_matrices", "source_accuracies"  # in `Estimate.extras`

_INDEPENDENT = (
    "The figures are estimated from how the sources agree with each other and with a classifier. An error that most "
    "of them share cannot be seen, so the accuracies tend to run high."
)
_CANNOT_TELL = (
    "The accuracy of these votes cannot be estimated. Too few rows have votes from two sources that choose among the "
    "classes, and a classifier learns a rule's mistakes along with the rule."
)
_NEVER_DISAGREE = (
    "The accuracy of these votes cannot be estimated, as the sources never disagree. Either all of them are right, or "
    "they copy one another."
)


def is_verifiable(votes: Votes, weights: Floats) -> bool:
    """Whether enough rows have two opinions that could have differed. Two rules for one class never disagree."""
    opinions = votes.counts @ np.repeat(~votes.one_sided, votes.classes).astype(np.float64)
    return bool(weights[opinions > 1.5].sum() >= FEW_LABELS)


def _doubt(votes: Votes, weights: Floats) -> str | None:
    """Why the sources' agreement says nothing of their accuracy, if it does not."""
    if not is_verifiable(votes, weights):
        return _CANNOT_TELL
    return _NEVER_DISAGREE if votes.are_unanimous else None


@dataclass(frozen=True, eq=False)
class VoteEvidence(RowEvidence):
    votes: Votes

    def findings(self) -> list[Finding]:
        votes, weights, quality = self.votes, self.group_weights, self.sources()
        audited = (votes.checked.audited >= 0) & (votes.majority >= 0)
        found = []
        if audited.any():
            counts = np.zeros((votes.classes, votes.classes))
            np.add.at(counts, (votes.checked.audited[audited], votes.majority[audited]), weights[audited])
            found.append(audit_finding(counts, "majority votes"))
        if (doubt := _doubt(votes, weights)) and weights[audited].sum() < FEW_LABELS:
            return [*found, Finding(code="noise_estimated", level="caution", detail=f"{doubt} {ASK_FOR_AN_AUDIT}")]
        if not found:
            detail = (
                f"By the sources' agreement, at least {1 - np.average(quality.accuracies, weights=quality.votes):.0%} "
                f"or so of the votes are wrong. An error that most sources share cannot be seen. {ASK_FOR_AN_AUDIT}"
            )
            found.append(Finding(code="noise_estimated", level="note", detail=detail))
        # A blind vote is right about once in K, and this allows it two standard errors more.
        chance = 1 / votes.classes
        blind = quality.accuracies < chance + 2 * np.sqrt(chance * (1 - chance) / np.maximum(quality.votes, 1))
        if names := [votes.sources[each] for each in np.flatnonzero(blind & (quality.votes >= FEW_LABELS))]:
            detail = f"Some sources seem to do no better than guessing: {listing(names)}. The fit allows for that."
            found.append(Finding(code="poor_sources", level="note", detail=detail))
        return found

    def sources(self) -> SourceQuality:
        votes, weights, extras = self.votes, self.group_weights, self.estimate.extras
        doubt = _doubt(votes, weights)
        audited = votes.by_source((votes.checked.audited[:, None] == np.arange(votes.classes)) * weights[:, None])
        return SourceQuality(
            names=votes.sources,
            votes=votes.by_source(weights).sum(axis=1),
            accuracies=extras[ACCURACIES],
            matrices=extras[MATRICES],
            audited_votes=audited.sum(axis=(1, 2)),
            audited_right=np.trace(audited, axis1=1, axis2=2),
            is_known=len(votes.sources) > 1 or bool(audited.sum() >= FEW_LABELS),
            assumption=f"{doubt} Any figures show at most which sources are worse." if doubt else _INDEPENDENT,
        )
