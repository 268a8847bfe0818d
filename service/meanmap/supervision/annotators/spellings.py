"""Each source may write the classes in its own way. What is plain is merged, and the rest is warned of."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.matrix import Floats
from meanmap.core.names import fold, quote
from meanmap.core.problems import Notice
from meanmap.core.tally import ClassValue
from meanmap.supervision.annotators.votes import Votes

_TRUTHS, _BITS = ("false", "true"), ("0", "1")
_TWINS = dict(zip(_TRUTHS + _BITS, _BITS + _TRUTHS, strict=True))
_PATTERNS_EXAMINED = 5000
_FEWEST_MEETINGS = 3


class VoteIndex(ClassIndex):
    """Where the classes are 0 and 1, false and true name them too, and the other way round."""

    def find(self, name: ClassValue) -> int | None:
        if (found := super().find(name)) is None and sorted(map(fold, self.keys)) in ([*_TRUTHS], [*_BITS]):
            return super().find(_TWINS.get(fold(class_key(name)), name))
        return found


def distinct_classes(labels: Sequence[ClassValue]) -> list[ClassValue]:
    """One spelling of each. A number stands, or else the text that sorts first."""
    spellings = sorted(labels, key=lambda label: (isinstance(label, str), class_key(label)), reverse=True)
    by_text = {fold(class_key(label)): label for label in spellings}
    if by_text.keys() <= _TWINS.keys() and by_text.keys() & {*_BITS}:
        return sorted({int(text in ("true", "1")) for text in by_text})
    return list(by_text.values())


def of_other_names(votes: Votes, weights: Floats, classes: Sequence[ClassValue]) -> tuple[Notice, ...]:
    """For two classes that no one source uses both of, though the sources of each see most rows of the other."""
    uses = (votes.by_source(weights) > 0) & ~votes.one_sided[:, None]  # (J, K)
    apart = uses.T.astype(np.float32) @ uses == 0
    if not apart.any():
        return ()
    step = len(votes) // _PATTERNS_EXAMINED + 1
    (pattern, place), weights = votes.counts[::step].nonzero(), weights[::step]
    source, voted = np.divmod(place, votes.classes)
    got, chose = np.zeros((len(weights), votes.classes)), uses[source, voted]
    got[pattern[chose], voted[chose]] = 1
    voters = csr_array((np.ones(len(pattern)), (pattern, source)), (len(weights), len(uses)))
    # met[k, c]: the rows with a vote for k, on which a source that uses c voted too.
    met = (got.T * weights) @ (voters @ uses > 0)
    mostly = apart & (met >= np.maximum(weights @ got / 2, _FEWEST_MEETINGS)[:, None])
    if not (pairs := np.argwhere(mostly & mostly.T)).size:
        return ()
    one, other = (
        f"{quote(class_key(classes[each]))}, as {quote(votes.sources[uses[:, each].argmax()])} does"
        for each in pairs[0]
    )
    detail = (
        f"The sources seem to name the classes differently, which makes {len(classes):,} of them. Some vote for {one}, "
        f"some for {other}, and none for both. Write each class in one way, or list them all in `classes`."
    )
    return (Notice(code="classes_differ_by_source", detail=detail),)
