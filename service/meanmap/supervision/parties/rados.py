"""Learning from Rademacher observations (Patrini, Nock, Hardy and Caetano, IJCAI 2016).

The rado of a block b is r_b = Σ y·x over its rows, put together from each party's sums with the shared features counted
once. With n blocks, and Γ diagonal with 1 for a shared feature (the constant is one) and γ for a private one,

    θ = (Σ r_b·r_bᵀ + n·Γ)⁻¹ Σ r_b

Where the parties count a block's rows differently, each one's private sums are scaled to their mean count, and the
shared sums are averaged. Two classes only.
"""

from collections import Counter

import numpy as np

from meanmap.core.hashing import hash_uniform
from meanmap.core.matrix import Floats
from meanmap.supervision.parties.alignment import Alignment
from meanmap.supervision.parties.blocks import Key

GAMMAS = (0.01, 1.0, 100.0)
_FOLDS = 10


def join_blocks(alignment: Alignment) -> Floats:
    """The rados, (n, d). The last entry of each is its class's sign times its rows."""
    parties = alignment.parties
    listed: list[list[Key]] = [list(zip(party.labels.tolist(), party.blocks, strict=True)) for party in parties]
    # A party that has pooled some of a class may have this block in its pool, so then all must pool it.
    poolers = Counter(label for keys in listed for label, block in set(keys) if block is None)
    naming = Counter(key for keys in map(set, listed) for key in keys if (key[0], None) in keys)
    merged = [[key if naming[key] == poolers[key[0]] else (key[0], None) for key in keys] for keys in listed]
    numbers = {key: number for number, key in enumerate(sorted({key for keys in merged for key in keys}, key=repr))}

    sums = [np.zeros((len(numbers), len(party.places))) for party in parties]
    for party, keys, own in zip(parties, merged, sums, strict=True):
        np.add.at(own, [numbers[key] for key in keys], party.sums)
    counts = np.mean([own[:, -1:] for own in sums], axis=0)
    rados = np.zeros((len(numbers), alignment.width))
    for party, own in zip(parties, sums, strict=True):
        common = np.isin(party.places, alignment.shared)
        rados[:, party.places] += own * np.where(common, 1 / len(parties), counts / np.maximum(own[:, -1:], 1))
    rados[[label == 0 for label, _ in numbers]] *= -1
    return rados


def penalties(alignment: Alignment, gamma: float) -> Floats:
    """The diagonal of Γ, (d,)."""
    diagonal = np.full(alignment.width, gamma)
    diagonal[alignment.shared] = 1
    return diagonal


def solve_ridge(rados: Floats, penalties: Floats) -> Floats:
    """θ, (d,). By a singular value decomposition, since Σ r·rᵀ can outgrow the penalty by more than a double holds."""
    roots = np.sqrt(len(rados) * penalties)
    left, values, right = np.linalg.svd(rados / roots, full_matrices=False)
    theta: Floats = (left.sum(axis=0) * values / (values**2 + 1)) @ right / roots
    return theta


def choose_gamma(rados: Floats, alignment: Alignment, seed: int) -> float:
    """By cross-validation over the rados, on (1 − θ·r)²."""
    folds = np.argsort(hash_uniform(np.arange(len(rados)), seed)) % _FOLDS

    def held_out_loss(gamma: float) -> float:
        diagonal = penalties(alignment, gamma)
        misses = [1 - rados[folds == fold] @ solve_ridge(rados[folds != fold], diagonal) for fold in np.unique(folds)]
        return float((np.concatenate(misses) ** 2).sum())

    return min(GAMMAS, key=held_out_loss)
