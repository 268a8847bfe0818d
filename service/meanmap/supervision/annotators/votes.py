"""The votes of J sources on K classes. Items with the same votes and the same checked class form one group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.hashing import hash_uniform
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.core.shares import normalised
from meanmap.supervision.checked import Checked

USUALLY_RIGHT = 0.7  # beforehand, a source's matrix is this much of the identity, and the rest is even
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Cast:
    """Single votes, as indices."""

    items: Ints
    sources: Ints
    classes: Ints
    copies: Floats  # how many times the file has it


@dataclass(frozen=True)
class Votes:
    sources: list[str]  # sorted
    counts: csr_array  # (G, J·K): 1 at j·K + v where source j voted v
    checked: Checked  # by group
    majority: Ints  # (G,), or −1 with no votes

    @classmethod
    def grouped(cls, cast: Cast, names: list[str], classes: int, checked: Checked) -> tuple[Self, Ints]:
        """With each item's group, or −1 if nothing is known of it. Neither depends on the order of anything given.

        A source's several votes on one item are no independent evidence, so together they count as one.
        """
        voters = sorted(np.unique(cast.sources).tolist(), key=names.__getitem__)
        places = np.zeros(len(names), np.int64)
        places[voters] = np.arange(len(voters))
        sources, items = places[cast.sources], len(checked.audited)
        pairs = np.unique(cast.items * len(voters) + sources, return_inverse=True)[1]
        shares = cast.copies / np.bincount(pairs, cast.copies)[pairs]
        counts = csr_array((shares, (cast.items, sources * classes + cast.classes)), (items, len(voters) * classes))

        fingerprints = Matrix(np.array([checked.audited, checked.rechecked], np.float64).T, counts).fingerprints()
        patterns, firsts, members = np.unique(fingerprints, return_index=True, return_inverse=True)
        totals = _by_class(counts[firsts], classes)
        ties = hash_uniform(patterns[:, None] + np.arange(classes), 0) * 1e-9
        majority = np.where(totals.any(axis=1), (totals + ties).argmax(axis=1), -1)
        kept = np.flatnonzero((majority >= 0) | (checked.classes[firsts] >= 0))
        kept = kept[np.argsort(majority[kept], kind="stable")]  # folds are dealt in the groups' order
        groups = np.full(len(patterns), -1)
        groups[kept] = np.arange(len(kept))
        votes = cls([names[each] for each in voters], counts[firsts[kept]], checked[firsts[kept]], majority[kept])
        return votes, groups[members]

    def __len__(self) -> int:
        return len(self.majority)

    @property
    def classes(self) -> int:
        return int(self.counts.shape[1]) // len(self.sources)

    @cached_property
    def shares(self) -> Floats:
        """Each group's share of votes for each class, (G, K)."""
        totals = _by_class(self.counts, self.classes) + 1e-12
        return self.checked.override(normalised(totals))

    @cached_property
    def first_guess(self) -> Floats:
        """Where EM starts, (G, K): the posterior if every source is `USUALLY_RIGHT`.

        The shares would take a lone vote for certain, and EM never leaves a certainty.
        """
        strength = np.log1p(self.classes * USUALLY_RIGHT / (1 - USUALLY_RIGHT))
        telling = self.counts.multiply(np.repeat(~self.constant, self.classes)).tocsr()
        return self.checked.override(softmax(strength * _by_class(telling, self.classes)))

    @cached_property
    def one_sided(self) -> Mask:
        """(J,): the sources that only ever vote for one class, as a labelling rule does."""
        sided: Mask = (self.by_source(np.ones(len(self))) > 0).sum(axis=1) == 1
        return sided

    @cached_property
    def constant(self) -> Mask:
        """(J,): those of them that also vote on nearly every item, and so say nothing."""
        constant: Mask = self.one_sided & (self.by_source(np.ones(len(self))).sum(axis=1) > _NEARLY_ALL * len(self))
        return constant

    @property
    def rules(self) -> Mask:
        """(J,): the rest of them."""
        return self.one_sided & ~self.constant

    @property
    def are_unanimous(self) -> bool:
        return bool(((_by_class(self.counts, self.classes) > 0).sum(axis=1) <= 1).all())

    def by_source(self, values: Floats) -> Floats:
        """The sum of the groups' values, (G, ...), over each source's votes for each class: (J, K, ...)."""
        summed: Floats = self.counts.T @ values
        return summed.reshape(len(self.sources), self.classes, *values.shape[1:])


def _by_class(counts: csr_array, classes: int) -> Floats:
    summed = csr_array((counts.data, counts.indices % classes, counts.indptr), (counts.shape[0], classes))
    totals: Floats = summed.toarray()
    return totals
