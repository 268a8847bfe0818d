"""How alike two bags are, v_jk ≥ 0, for the Laplacian Mean Map.

    gaussian        v = exp(−‖b_j − b_k‖/s), with s = scale × the median distance, rescaled to mean degree 1
    normalized_cut  v = (A_jj/(A_jj + A_jk) + A_kk/(A_kk + A_jk))/2, where A_jk sums ‖x − x′‖² over the two bags' rows

Up to `ALL_PAIRS` bags every pair may be linked. Beyond that only near neighbours are, and no n × n array is made.
Source: Patrini, Nock, Rivera and Caetano, NIPS 2014.
"""

from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from meanmap.core.gram import squared_norms
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.spec import Spec
from meanmap.supervision.bags.mean_maps.neighbours import ALL_PAIRS, Pairs, all_distances, median_distance, nearest

Graph: TypeAlias = Floats | csr_array  # (n, n), symmetric, with nothing on the diagonal

NEIGHBOURS = 10


class Gaussian(Spec):
    """Bags are alike when their mean rows are close."""

    name: Literal["gaussian"] = "gaussian"
    scale: Annotated[float, Field(ge=1e-6, le=1e6)] = 1
    """The distance at which similarity falls to 1/e, as a multiple of the median distance between bags."""
    neighbors: Annotated[int, Field(ge=1, le=200)] | None = None
    """Link each bag to this many nearest only. By default all pairs are linked up to 3,000 bags, and 10 beyond."""


class NormalizedCut(Spec):
    """Bags are alike when their rows are about as close to each other's as to their own."""

    name: Literal["normalized_cut"] = "normalized_cut"


class Edges(Spec):
    """Similarities that you know, such as which districts adjoin."""

    name: Literal["edges"] = "edges"
    edges: list[tuple[str | int, str | int, Annotated[float, Field(ge=0, le=1e12)]]] = Field(min_length=1)
    """Two bag keys and a weight each. Edges are undirected, and used exactly as given."""


Similarity: TypeAlias = Annotated[Gaussian | NormalizedCut | Edges, Field(discriminator="name")]


def gaussian(means: Matrix, scale: float, neighbours: int | None, seed: int) -> Graph:
    pairs = all_distances(means) if neighbours is None else nearest(means, neighbours, seed)
    apart = pairs.first != pairs.second
    reach = scale * median_distance(means, seed)
    distances = np.sqrt(pairs.squared_distances)
    # Measured from the closest pair, which the rescaling undoes, so that a small scale cannot round every weight to 0.
    excess = np.maximum(distances - distances[apart].min(), 0)
    graph = _graph(pairs, np.exp(-excess / reach) * apart, len(means))
    return graph * (len(means) / graph.sum())


def normalized_cut(means: Matrix, sizes: Floats, mean_squares: Floats, seed: int) -> Graph:
    pairs = all_distances(means) if len(means) <= ALL_PAIRS else nearest(means, NEIGHBOURS, seed)
    j, k = pairs.first, pairs.second
    variances = np.maximum(mean_squares - squared_norms(means), 0)
    within = 2 * sizes**2 * variances
    between = sizes[j] * sizes[k] * (variances[j] + variances[k] + pairs.squared_distances)

    def share(own: Floats) -> Floats:  # bags of identical rows, all in one place, are as alike as bags can be
        shares: Floats = np.divide(own, own + between, out=np.full(between.shape, 0.5), where=own + between > 0)
        return shares

    return _graph(pairs, (share(within[j]) + share(within[k])) / 2 * (j != k), len(means))


def _graph(pairs: Pairs, weights: Floats, count: int) -> Graph:
    if weights.ndim == 2:
        return weights
    one_way = csr_array((weights, (pairs.first, pairs.second)), shape=(count, count))
    return one_way.maximum(one_way.T)
