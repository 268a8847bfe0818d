"""An estimator's options that name bags, matched to the rows."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing, quote, suggestion
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.supervision.bags.mean_maps.similarity import Edges
from meanmap.supervision.keys import match_keys, written_key

_PATH = ("supervision", "estimator")


def read_weights(
    weights: Mapping[str, float], keys: Sequence[str], columns: int, groups: Ints
) -> tuple[Floats, tuple[Notice, ...]]:
    """A weight a group. `keys` are all the bags in the rows, and `groups` has −1 for those that are left out."""
    path, written = (*_PATH, "bag_weights"), [written_key(key, columns) for key in weights]
    if len(set(written)) < len(written):
        raise Refusal("duplicate_bag", "Two keys of `bag_weights` name the same bag. Keep one.", pointer(*path))
    match = match_keys(written, keys, columns)
    by_key = np.full(len(keys), np.nan)
    by_key[match.bags[match.bags >= 0]] = np.array(list(weights.values()))[match.bags >= 0]
    if len(missing := np.flatnonzero(np.isnan(by_key) & (groups >= 0))):
        detail = f"There is no weight for {listing([keys[bag] for bag in missing.tolist()])}. Give one for every bag."
        raise Refusal("missing_bag_weight", detail, pointer(*path))
    return by_key[groups >= 0], match.warnings


def read_edges(
    similarity: Edges, keys: Sequence[str], columns: int, groups: Ints, reported: Sequence[str]
) -> tuple[csr_array, tuple[Notice, ...]]:
    """The graph between groups. An edge to a bag that is left out, or `reported` with no rows, is dropped."""
    path = (*_PATH, "similarity", "edges")
    written: dict[str, int] = {}
    ends = np.array(
        [
            [written.setdefault(written_key(str(key), columns), len(written)) for key in edge[:2]]
            for edge in similarity.edges
        ]
    )
    names, match = list(written), match_keys(list(written), keys, columns)
    if unknown := sorted({names[index] for index in np.flatnonzero(match.bags < 0)}.difference(reported)):
        edge, end = np.argwhere(ends == written[unknown[0]])[0].tolist()
        detail = f"There is no bag {quote(unknown[0])}. {suggestion(unknown[0], keys)}"
        raise Refusal("unknown_bag", detail, pointer(*path, edge, end))

    count, weights = int(groups.max()) + 1, np.array([edge[2] for edge in similarity.edges], dtype=float)
    low, high = np.sort(np.append(groups, -1)[match.bags[ends]], axis=1).T
    used = np.flatnonzero((low >= 0) & (low != high))
    _, first, same = np.unique(low[used] * count + high[used], return_index=True, return_inverse=True)
    if len(clashes := used[weights[used] != weights[used[first]][same]]):
        one, other, _ = similarity.edges[clashes[0]]
        detail = f"The edge between {quote(one)} and {quote(other)} has two weights. Edges are undirected: keep one."
        raise Refusal("duplicate_edge", detail, pointer(*path, int(clashes[0])))
    used = used[first]
    one_way = csr_array((weights[used], (low[used], high[used])), shape=(count, count))
    return one_way + one_way.T, match.warnings
