"""A party's dataset, read for summarising.

The service summarises a dataset with the code that `meanmap summarize` runs, so both ways lead to one model.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import TypeAdapter

from meanmap.core.batch import Batch
from meanmap.core.classes import ClassIndex, class_indices, in_order, unlabelled_rows
from meanmap.core.cpus import parallel_map
from meanmap.core.limits import Limits
from meanmap.core.names import listing, match, quote, suggestion
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import Reading
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.features.transformers import TRANSFORMERS, Boolean, Category, HashedCategory, Input, Number, Transformers
from meanmap.supervision.parties.blocks import OTHER
from meanmap.supervision.parties.columns import CategoryColumn, Column
from meanmap.supervision.parties.summarising import Exposure, Holding, check_width, summarise
from meanmap.supervision.parties.summary import EstimatorName, Summary
from meanmap.tables import Entries, Frame
from meanmap.tables.tallies import check_few_classes

_BATCH_ROWS = 8192
_COLUMN: TypeAdapter[Column] = TypeAdapter(Column)


def read_holding(frame: Frame, label: Reading, features: Features, limits: Limits) -> tuple[Holding, list[Notice]]:
    """One party's labelled rows, ready to be summarised."""
    check_few_classes(frame.profile, label, frame.tables(), None, limits)
    tally = frame.tally(label)
    name, classes = tally.readings[0].column, in_order(value for value in tally.values[0] if value is not None)
    if not 2 <= len(classes) <= limits.max_classes:
        detail = f"The column {quote(name)} has {len(classes):,} classes. A party needs 2 to {limits.max_classes:,}."
        raise Refusal("one_class" if len(classes) < 2 else "too_many_classes", detail, label.place)
    entries, labels = Entries(tally), class_indices(tally.values[0], ClassIndex(classes), label.place)
    keep = (lambda table: labels[entries(table)] >= 0) if (labels < 0).any() else None
    few_levels: Transformers = {**TRANSFORMERS, "category": HashedCategory}  # a hashed one is left out below
    whole, warnings = fit_encoder(frame, features, [name], keep, parallel_map, few_levels, "report")
    notices = [*tally.warnings, *unlabelled_rows(tally, labels), *warnings]

    columns = {item.name: column for item in whole.inputs if (column := _column(item))}
    if unfit := [item.name for item in whole.inputs if item.name not in columns]:
        detail = f"Left out {listing(unfit)}. Only numbers, booleans and categories of few levels can be summarised."
        if not columns:
            raise Refusal("no_features", detail, pointer("features"))
        notices.append(Notice(code="column_not_summarised", detail=detail))
    encoder = Encoder(item for item in whole.inputs if item.name in columns)
    check_width(encoder.width - 1)

    def scan() -> Iterator[Batch]:
        for table, first in zip(frame.tables(), frame.first_rows, strict=True):
            part = Batch(encoder.encode(table), labels[entries(table)], first + np.arange(table.num_rows))
            yield from filter(len, part[part.groups >= 0].slices(_BATCH_ROWS))

    return Holding(name, classes, list(columns.values()), scan), [*notices, *label_leaks(frame, encoder, name)]


def own_names(holding: Holding, shared: Sequence[str]) -> list[str]:
    """What this party calls the shared columns."""
    names = [column.name for column in holding.columns]
    own = match(shared, names)
    for name in shared:
        if name not in own:
            detail = f"There is no feature {quote(name)} to share. {suggestion(name, names)}"
            raise Refusal("shared_column_missing", detail, pointer("supervision", "shared"))
    return list(dict.fromkeys(own[name] for name in shared))


def divide_features(features: Features, frames: Sequence[Frame]) -> list[Features]:
    """Each party's part of `features`, in its own spelling."""
    if features.crosses:
        detail = "Parties' summaries cannot hold crosses. Add each cross as a column of the party that has its parts."
        raise Refusal("conflicting_fields", detail, Place(pointer="/features/crosses"))
    if features.embed:
        detail = "Parties' summaries cannot hold text. Leave out `features.embed`."
        raise Refusal("conflicting_fields", detail, pointer("features", "embed"))
    asked = {"include": features.include or [], "exclude": features.exclude, "types": list(features.types)}
    spellings = [match({name for names in asked.values() for name in names}, each.profile.by_name) for each in frames]
    for field, names in asked.items():
        for name in names:
            if not any(name in own for own in spellings):
                detail = f"No party has a column {quote(name)}. Check its spelling."
                raise Refusal("unknown_column", detail, Place(pointer=f"/features/{field}", column=name))
    return [
        Features(
            include=None if features.include is None else [own[name] for name in features.include if name in own],
            exclude=[own[name] for name in features.exclude if name in own],
            types={own[name]: kind for name, kind in features.types.items() if name in own},
        )
        for own in spellings
    ]


def _column(item: Input) -> Column | None:
    """The names of pooled levels are left behind."""
    if isinstance(item, Number | Boolean):
        return _COLUMN.validate_python(item.model_dump(exclude={"bounds"}))
    if isinstance(item, Category) and item.levels:
        fields = item.model_dump(exclude={"pooled", "buckets"})
        return CategoryColumn(**fields, pools_rare=bool(item.pooled))
    return None


def as_input(column: Column) -> Input:
    if isinstance(column, CategoryColumn):
        return Category(**column.model_dump(exclude={"pools_rare"}), pooled=(OTHER,) * column.pools_rare)
    if column.type == "boolean":
        return Boolean(**column.model_dump(exclude={"decimal"}))
    return Number(**column.model_dump())


def summarise_dataset(
    frame: Frame, label: Reading, shared: Sequence[str], estimator: EstimatorName, features: Features, limits: Limits
) -> tuple[Summary, list[Notice]]:
    holding, notices = read_holding(frame, label, features, limits)
    shared = own_names(holding, shared)
    try:
        summary, pooling = summarise(holding, estimator, shared)
    except Exposure:  # these rows are here already, so there is no reason to refuse them
        summary, pooling = summarise(holding, estimator, shared, least=1)
    return summary, notices + pooling
