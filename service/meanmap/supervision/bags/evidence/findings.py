"""What is doubtful about some bags, whatever the model."""

from collections.abc import Iterator

from meanmap.core.findings import FEW_LABELS, Finding
from meanmap.supervision.bags.homogeneity import Homogeneity
from meanmap.supervision.bags.totals import Totals

_FEW_BAGS = 10
_HOPELESS = 10  # labels' worth


def bag_findings(totals: Totals, features: int, homogeneity: Homogeneity | None) -> Iterator[Finding]:
    bags, dispersion = len(totals), totals.dispersion
    if bags < max(_FEW_BAGS, features):
        detail = (
            f"There are only {bags:,} bags for {features:,} features, so many different models fit their totals. "
            "Use more bags, smaller ones, or fewer features."
        )
        yield Finding(code="few_bags", level="caution", detail=detail)
    # Bags dealt at random tell about as much as one label each, and the dispersion is a multiple of that.
    if (worth := dispersion * (bags - 1)) < (max(FEW_LABELS, 3 * min(features, 100)) if dispersion < 2 else FEW_LABELS):
        detail = (
            "The bags' shares are too alike to say much about how the classes differ. "
            "Use more bags, or bags whose shares vary more."
        )
        yield Finding(code="similar_bags", level="caution" if worth >= _HOPELESS else "unreliable", detail=detail)
    if homogeneity is not None and homogeneity.refuted:
        detail = (
            "The bags differ by more than their shares, so the model may have learnt what sets bags apart and not "
            f"what sets rows apart. Their features vary {homogeneity.score:,.1f} times as much as chance allows. "
            "A good fit to the totals does not show that single predictions are right: check some against true labels."
        )
        yield Finding(code="bags_differ", level="caution", detail=detail)
    elif not totals.all_pure:
        detail = (
            "Only totals were checked. They cannot reveal a difference between bags that rises and falls with their "
            "shares, which the model would take for a difference between the classes."
        )
        yield Finding(code="totals_only", level="note", detail=detail)
