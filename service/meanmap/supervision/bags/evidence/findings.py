"""What is doubtful about some bags, whatever the model."""

from collections.abc import Iterator

from meanmap.core.findings import FEW_LABELS, Finding
from meanmap.supervision.bags.homogeneity import Homogeneity
from meanmap.supervision.bags.totals import Totals

_FEW_BAGS = 10
_HOPELESS, _FEW_RANDOM = 10, 100  # labels' worth; with fewer random bags, real tables lost over half of their gain


def bag_findings(totals: Totals, features: int, homogeneity: Homogeneity | None) -> Iterator[Finding]:
    bags, dispersion = len(totals), totals.dispersion
    if bags < max(_FEW_BAGS, features):
        detail = (
            f"There are only {bags:,} bags for {features:,} features, so many different models fit their totals. "
            "Use more bags, smaller ones, or fewer features."
        )
        yield Finding(code="few_bags", level="caution", detail=detail)
    # Bags dealt at random tell about as much as one label each, and the dispersion is a multiple of that.
    needed = max(_FEW_RANDOM, 3 * min(features, 100)) if totals.look_random else FEW_LABELS
    if (worth := dispersion * (bags - 1)) < needed:
        detail = (
            "The bags' shares are too alike to say much about how the classes differ. "
            "Use more bags, or bags whose shares vary more."
        )
        yield Finding(code="similar_bags", level="caution" if worth >= _HOPELESS else "unreliable", detail=detail)
    if homogeneity is not None and homogeneity.refuted:
        detail = (
            "The bags differ by more than their shares, as real precincts and campaigns do, and totals cannot show "
            "whether rows with the same features behave alike in every bag. The model assumes that they do. The "
            "ranges in a group estimate allow for some error in that; to be sure, check some rows' true labels."
        )
        yield Finding(code="bags_differ", level="note", detail=detail)
    elif not totals.all_pure:
        detail = (
            "Only totals were checked. They cannot reveal a difference between bags that rises and falls with their "
            "shares, which the model would take for a difference between the classes."
        )
        yield Finding(code="totals_only", level="note", detail=detail)
