"""Mean Map: each class has one mean row b^c, the same in every bag.

    minimise Σ_j w_j ‖b_j − Σ_c π_jc b^c‖²,      ν_c = π̄_c b^c

The solution is linear in the bag means, so it is a table of targets that needs no look at the rows.
Source: Quadrianto, Smola, Caetano and Le, JMLR 2009.
"""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.supervision.bags.totals import Totals


def mean_map_targets(totals: Totals, bag_weights: Floats) -> Floats:
    """(n, K). Where the shares cannot tell classes apart, those classes get the same mean."""
    weights, shares = bag_weights / bag_weights.sum(), totals.expected_shares()
    centre = weights @ shares
    deviations = shares - centre
    precision = np.linalg.pinv((deviations.T * weights) @ deviations, rcond=1e-10, hermitian=True)
    if np.abs(deviations).max() < 1e-9:  # a fold may hold only bags of equal shares
        precision[:] = 0
    # The fitted line, read off at a pure bag of each class.
    influence = weights[:, None] * (1 + deviations @ precision @ (np.eye(len(centre)) - centre).T)
    targets: Floats = influence * totals.prior / totals.weights[:, None]
    return targets
