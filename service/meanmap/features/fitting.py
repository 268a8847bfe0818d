"""Freezing an encoder from a dataset's profile."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from meanmap.core.problems import Notice
from meanmap.core.rows import add
from meanmap.features.cross_fitting import fit_crosses
from meanmap.features.crosses import Cross
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, is_constant, select
from meanmap.features.pretrained import Embedder, Pin
from meanmap.features.quantiles import Histogram
from meanmap.features.statistics import MapParts, RowWeights, Statistics
from meanmap.features.texts import TextSample
from meanmap.features.transformers import TRANSFORMERS, EmbeddedText, Input, TfIdf, Transformers, Vector
from meanmap.features.wild import find_wild, wild_notice
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import at_most, stray_notices
from meanmap.tables.options import ColumnType
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import level_budget

# What to do about wild values. They have to be kept where a sum that was made elsewhere includes them.
WildValues: TypeAlias = Literal["tame", "report", "ignore"]


def fit_encoder(
    frame: Frame,
    features: Features,
    reserved: Collection[str],
    weights: RowWeights | None = None,
    map_parts: MapParts = map,
    transformers: Transformers = TRANSFORMERS,
    wild_values: WildValues = "ignore",
    embed: Callable[[Sequence[str]], tuple[Pin, Embedder]] | None = None,
) -> tuple[Encoder, tuple[Notice, ...]]:
    """A row of weight n counts as n rows in centres, scales and the counts of levels.

    Weights play no part in choosing a column's type, finding row ids or sizing a hash.

    `map_parts(function, frame.parts)` runs a scan, where one is needed. `embed(columns)` gives a pretrained model that
    is ready for those columns' texts, and is needed for `features.embed`.
    """
    selection = select(frame.profile, features, reserved)
    columns = {name: Statistics(frame.profile.by_name[name], kind) for name, kind in selection.types.items()}
    notices = [notice for each in columns.values() for notice in stray_notices(each.column, each.kind)]
    listed = level_budget(len(frame.profile.columns))
    unknown = {
        name: (each.kind, transformers[each.kind].most_spellings)
        for name, each in columns.items()
        if weights is not None or transformers[each.kind].needs_scan(each.column, listed)
    }
    if unknown:
        pieces = [piece for piece in map_parts(partial(_survey_part, unknown, weights), frame.parts) if piece]
        for name, found in zip(unknown, zip(*pieces, strict=True), strict=False):
            merged = reduce(partial(Statistics.followed_by, most_spellings=unknown[name][1]), found)
            columns[name] = replace(merged, column=merged.column.changed(dialect=columns[name].column.dialect))

    varying = {name: each.kind for name, each in columns.items() if not is_constant(each.column, each.kind)}
    constants = selection.constants + [name for name in columns if name not in varying]
    selection = replace(selection, types=varying, constants=constants)
    selection.require_some()
    if wild_values != "ignore":
        for name, wild in find_wild(frame, {name: columns[name] for name in varying}, weights, map_parts).items():
            notices.append(wild_notice(name, wild, kept=wild_values == "report"))
            columns[name] = replace(columns[name], wild=wild if wild_values == "tame" else None)
    if wordy := [name for name, kind in varying.items() if transformers[kind].reads_texts]:
        samples = filter(None, map_parts(partial(_sample_part, wordy, weights), frame.parts))
        for name, texts in zip(wordy, reduce(add, samples), strict=True):
            columns[name] = replace(columns[name], texts=texts)
    if curved := [
        columns[name] for name, kind in varying.items() if transformers[kind].needs_histograms(columns[name])
    ]:
        histograms = reduce(add, map_parts(partial(_histograms_of_part, curved, weights), frame.parts))
        columns |= {each.name: replace(each, histograms=own) for each, own in zip(curved, histograms, strict=True)}
    columns |= {
        name: replace(columns[name], image_size=features.image_size)
        for name, kind in varying.items()
        if kind == "image"
    }
    inputs = [transformers[kind].fit(columns[name]) for name, kind in varying.items()]
    if any(isinstance(item, TfIdf) for item in inputs):
        inputs = [item.balanced() if isinstance(item, Vector) else item for item in inputs]
    if embedded := [name for name in varying if name in selection.embedded]:
        assert embed is not None
        model = embed(embedded)
        inputs = [_embedded(item, columns[item.name], *model) if item.name in embedded else item for item in inputs]
    notices += [notice for item in inputs for notice in item.notices(columns[item.name])]
    crosses: list[Cross] = []
    if wanted := _distinct_crosses(selection.crosses, varying):
        crosses, rare = fit_crosses(wanted, inputs, weights, lambda count: map_parts(count, frame.parts))
        notices += rare
    return Encoder(inputs, crosses), (*selection.notices(), *at_most(notices))


def _embedded(words: Input, statistics: Statistics, model: Pin, embedder: Embedder) -> EmbeddedText:
    assert isinstance(words, TfIdf) and statistics.texts is not None
    return EmbeddedText.beside(words, statistics.texts, model, embedder)


def _distinct_crosses(crosses: Iterable[tuple[str, ...]], varying: Collection[str]) -> list[tuple[str, ...]]:
    """A constant column adds nothing to a cross, and nor does the order of its columns."""
    found: dict[frozenset[str], tuple[str, ...]] = {}
    for names in crosses:
        if len(kept := tuple(name for name in names if name in varying)) > 1:
            found.setdefault(frozenset(kept), kept)
    return list(found.values())


def _survey_part(
    types: dict[str, tuple[ColumnType, int]], weights: RowWeights | None, fetch: Callable[[], pa.Buffer]
) -> list[Statistics]:
    """`types` gives each column's type, and how many of its spellings to list."""
    table = open_part(fetch())
    kept, uneven = None, None
    if weights is not None:
        given = weights(table)
        kept = given > 0
        if not kept.any():
            return []
        if (given != kept).any():  # some weight is neither 0 nor 1
            uneven = given[kept].astype(np.float64, copy=False)
    return [
        Statistics.of(name, kind, cells if kept is None or kept.all() else cells.only(kept), uneven, most)
        for (name, (kind, most)), cells in zip(types.items(), columns_of(table, types), strict=True)
    ]


def _sample_part(
    names: list[str], weights: RowWeights | None, fetch: Callable[[], pa.Buffer]
) -> tuple[TextSample, ...]:
    table = open_part(fetch())
    given = np.ones(table.num_rows) if weights is None else weights(table).astype(np.float64, copy=False)
    kept = np.flatnonzero(given)
    return tuple(TextSample.of(cells.take(kept), given[kept]) for cells in columns_of(table, names) if len(kept))


def _histograms_of_part(
    columns: list[Statistics], weights: RowWeights | None, fetch: Callable[[], pa.Buffer]
) -> tuple[tuple[Histogram, ...], ...]:
    table = open_part(fetch())
    given = np.ones(table.num_rows) if weights is None else weights(table).astype(np.float64, copy=False)
    found = columns_of(table, [each.name for each in columns])
    return tuple(each.histograms_of(cells, given) for each, cells in zip(columns, found, strict=True))
