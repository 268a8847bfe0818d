"""Warning about a feature that all but equals the label, which is usually a copy of it or a result of it."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.features.encoder import Encoder
from meanmap.features.statistics import RowWeights
from meanmap.tables.cells import Cells
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import at_most
from meanmap.tables.parts import columns_of, open_part

_SAMPLE_ROWS, _SAMPLE_PARTS, _FEWEST_ROWS = 4000, 3, 20
_ERRORS_LEFT = 0.05  # of those made by always guessing the commonest label


def label_leaks(frame: Frame, encoder: Encoder, label: str, weights: RowWeights | None = None) -> tuple[Notice, ...]:
    """Judged on a sample of rows, among the inputs that have about as few distinct values as the label."""
    target = frame.profile.column(label)
    if target.levels is None:
        return ()
    most = 2 * len(target.levels.counts) + 2
    columns = (frame.profile.column(item.name) for item in encoder.inputs)
    names = [column.name for column in columns if column.levels and len(column.levels.counts) <= most]
    if not names:
        return ()

    chosen = np.unique(np.linspace(0, len(frame.parts) - 1, _SAMPLE_PARTS).astype(int))
    samples, sample_weights = [], []
    for part in chosen:
        table = open_part(frame.parts[part]())
        given = np.ones(table.num_rows) if weights is None else weights(table).astype(np.float64, copy=False)
        if given.any():
            rows, counted = _sample(given, _SAMPLE_ROWS / len(chosen))
            samples.append([cells.only(rows) for cells in columns_of(table, [target.name, *names])])
            sample_weights.append(counted)
    if not samples:
        return ()
    labels, *features = map(_codes, zip(*samples, strict=True))
    labelled = labels > 0
    counted = np.concatenate(sample_weights)[labelled]

    notices = []
    for name, codes in zip(names, features, strict=True):
        counts: Floats = np.zeros((codes.max(initial=0) + 1, labels.max(initial=0) + 1))
        np.add.at(counts, (codes[labelled], labels[labelled]), counted)
        total = counts.sum()
        errors, blind_errors = total - counts.max(axis=1).sum(), total - counts.sum(axis=0).max()
        if total >= _FEWEST_ROWS and blind_errors >= 5 and errors <= _ERRORS_LEFT * blind_errors:
            detail = (
                f"Column {quote(name)} alone gives the label {quote(target.name)} in {1 - errors / total:.1%} of the "
                "rows checked. If it is not known at the time of prediction, name it in `features.exclude`."
            )
            notices.append(Notice(code="label_leak", detail=detail))
    return tuple(at_most(notices))


def _sample(weights: Floats, size: float) -> tuple[Mask, Floats]:
    """Rows drawn in proportion to their weight, and how many of about `size` repeated rows each stands for."""
    rate = size / float(weights.sum())
    rows = np.random.default_rng(0).random(len(weights)) < weights * rate
    return rows, np.maximum(weights[rows] * min(rate, 1), min(1 / rate, 1))


def _codes(pieces: Sequence[Cells]) -> Ints:
    """A number for each row's level, and 0 for none."""
    numbers: dict[str | None, int] = {None: 0}
    coded = []
    for cells in pieces:
        levels = map(cells.dialect.level, cells.distinct.to_pylist())
        coded.append(np.array([numbers.setdefault(level, len(numbers)) for level in levels], np.int64)[cells.codes])
    return np.concatenate(coded)
