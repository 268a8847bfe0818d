"""LightGBM's trees as the arrays of `TreesPredictor`, in which every split is `z > threshold`.

- A set of levels is the sum of their indicators, against 1/2.
- A missing number is encoded as 0 with a flag. Adding a huge multiple of the flag sends it to the side that was learnt.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.models.trees.inputs import TreeInputs
from meanmap.models.trees.predictor import TreesPredictor

_GAP, _FARTHEST = 1e30, 1e29  # the multiple of a flag, and the largest threshold; float32 holds both

Node: TypeAlias = Mapping[str, Any]  # as in `Booster.dump_model`
Terms: TypeAlias = tuple[tuple[int, float], ...]  # features, each with its weight


@dataclass(frozen=True)
class _Split:
    terms: Terms
    threshold: float
    below: Node
    above: Node


def as_predictor(theta: Floats, trees: Iterable[Node], inputs: TreeInputs, share: float) -> TreesPredictor:
    """Each tree's values are multiplied by `share`."""
    sums: dict[Terms, int] = {}
    roots, splits, thresholds, children, values = list[int](), list[int](), list[float](), list[int](), list[float]()
    for tree in trees:
        roots.append(root := len(children))
        nodes = [tree]
        for node in nodes:  # breadth first: the list grows as it is read
            split = _split(node, inputs) if "split_feature" in node else None
            splits.append(sums.setdefault(split.terms, len(sums)) if split else 0)
            thresholds.append(split.threshold if split else 0)
            children.append(root + len(nodes) if split else 0)
            values.append(share * node["internal_value" if split else "leaf_value"])
            nodes += [split.below, split.above] if split else []
    terms = [(number, *term) for own, number in sums.items() for term in own]
    return TreesPredictor(
        "logistic",
        theta=theta,
        term_inputs=np.array([number for number, _, _ in terms], np.int64),
        term_features=np.array([feature for _, feature, _ in terms], np.int64),
        term_weights=np.array([weight for _, _, weight in terms], float),
        roots=np.array(roots, np.int64),
        inputs=np.array(splits, np.int64),
        thresholds=np.array(thresholds, float),
        children=np.array(children, np.int64),
        values=np.array(values, float),
    )


def _split(node: Node, inputs: TreeInputs) -> _Split:
    column, left, right = node["split_feature"], node["left_child"], node["right_child"]
    if column >= len(inputs.numbers):
        levels, codes = inputs.categories[column - len(inputs.numbers)], sorted(map(int, node["threshold"].split("||")))
        if codes[0] > 0:
            return _Split(tuple((int(levels[code - 1]), 1.0) for code in codes), 0.5, right, left)
        # Code 0 has no indicator, so its side is the one that is not listed.
        others = np.delete(levels, np.array(codes[1:], np.int64) - 1)
        return _Split(tuple((feature, 1.0) for feature in others.tolist()), 0.5, left, right)
    terms: Terms = ((int(inputs.numbers[column]), 1.0),)
    if node["missing_type"] == "NaN":
        terms += ((int(inputs.flags[column]), -_GAP if node["default_left"] else _GAP),)
    return _Split(terms, min(max(node["threshold"], -_FARTHEST), _FARTHEST), left, right)
