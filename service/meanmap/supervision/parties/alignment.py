"""Bringing the parties' summaries into one encoding.

Each party has standardised its own numbers and pooled its own rare levels. A shared number takes the mean and spread of
all the parties' rows, and a shared category keeps the levels that every party can tell apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import fold, listing, match, quote, suggestion
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.supervision.parties.blocks import OTHER
from meanmap.supervision.parties.columns import CategoryColumn, Column, NumberColumn, positions, restatement
from meanmap.supervision.parties.summary import Signature, Summary

MOST_FEATURES_IN_ALL = 3000


@dataclass(frozen=True)
class Party:
    """One party's sums over G groups of rows. Its w features are the shared ones, the constant and its own."""

    places: Ints  # (w,), of its features among all d
    labels: Ints  # (G,)
    blocks: Sequence[Signature | None]  # (G,)
    sums: Floats  # (G, w); the last is the constant's, which counts the rows
    gram: Floats | None  # (w, w)

    @property
    def rows(self) -> float:
        return float(self.sums[:, -1].sum())

    def by_class(self) -> Floats:
        """(K, w). Every party has every class."""
        totals = np.zeros((self.labels.max() + 1, len(self.places)))
        np.add.at(totals, self.labels, self.sums)
        return totals


@dataclass(frozen=True)
class Alignment:
    columns: Sequence[Column]
    shared: Ints  # the places of the shared features; the constant is the last
    parties: Sequence[Party]

    @property
    def width(self) -> int:
        return int(self.shared[-1]) + 1


def match_shared(shared: Sequence[str], held: Sequence[Sequence[str]], places: Sequence[Place]) -> list[dict[str, str]]:
    """What each party calls each shared column. Refuses unless every other name is at one party alone."""
    if len(folded := set(map(fold, shared))) < len(shared):
        raise Refusal("repeated_column", "A shared column is named twice. Drop one.", pointer("supervision", "shared"))
    spellings, owners = [], dict[str, int]()
    for number, (names, place) in enumerate(zip(held, places, strict=True)):
        spellings.append(own := match(shared, names))
        for at, name in enumerate(shared):
            if name not in own:
                detail = f"Party {number} has no feature {quote(name)} to share. {suggestion(name, names)}"
                raise Refusal("shared_column_missing", detail, pointer("supervision", "shared", at), place)
        for name in (name for name in names if name not in own.values()):
            if fold(name) in folded:
                detail = f"Party {number} has the column {quote(name)} and a shared one spelt alike. Rename one."
                raise Refusal("repeated_column", detail, place.model_copy(update={"column": name}))
            if (owner := owners.setdefault(fold(name), number)) != number:
                detail = (
                    f"Parties {owner} and {number} both have the column {quote(name)}. "
                    "List it in `shared` if every party has it. Otherwise rename it or leave it out."
                )
                raise Refusal("repeated_column", detail, place.model_copy(update={"column": name}))
    return spellings


def check_types(name: str, types: Sequence[str]) -> None:
    if len(distinct := dict.fromkeys(types)) > 1:
        detail = f"The parties give the shared column {quote(name)} the types {listing(distinct)}. Give it one type."
        raise Refusal("shared_types_differ", detail, Place(pointer="/supervision/shared", column=name))


def align(
    summaries: Sequence[Summary], shared: Sequence[str], labels: Sequence[Ints], places: Sequence[Place]
) -> Alignment:
    """`labels` has the class of each group of each summary."""
    spellings = match_shared(shared, [[column.name for column in each.columns] for each in summaries], places)
    names = [spellings[0][name] for name in shared]
    renamings = [dict(zip((own[name] for name in shared), names, strict=True)) for own in spellings]
    held = [_renamed(each.columns, renaming) for each, renaming in zip(summaries, renamings, strict=True)]
    weights = np.array([each.counts.sum() for each in summaries])
    common = [_merge([own[name] for own in held], weights / weights.sum()) for name in names]
    private = [[column for name, column in own.items() if name not in names] for own in held]
    columns = [*common, *(column for own in private for column in own)]
    everywhere = positions(columns)
    if len(everywhere) - 1 > MOST_FEATURES_IN_ALL:
        detail = f"The parties have {len(everywhere) - 1:,} features, and {MOST_FEATURES_IN_ALL:,} is the most."
        raise Refusal("too_many_features", detail + " Exclude some columns.", pointer("supervision"))

    def party(number: int) -> Party:
        summary, target = summaries[number], [*common, *private[number]]
        restate, gram = restatement(list(held[number].values()), target), summary.gram
        return Party(
            places=np.array([everywhere[feature] for feature in positions(target)]),
            labels=labels[number],
            blocks=_blocks(summary, [spellings[number][name] for name in shared], common, places[number]),
            sums=summary.sums @ restate,
            gram=None if gram is None else restate.T @ gram @ restate,
        )

    shared_places = np.array([everywhere[feature] for feature in positions(common)])
    return Alignment(columns, shared_places, [party(number) for number in range(len(summaries))])


def _renamed(columns: Sequence[Column], names: Mapping[str, str]) -> dict[str, Column]:
    renamed = (column.model_copy(update={"name": names.get(column.name, column.name)}) for column in columns)
    return {column.name: column for column in renamed}


def _merge(versions: Sequence[Column], weights: Floats) -> Column:
    first = versions[0]
    check_types(first.name, [column.type for column in versions])
    spellings = [spelling for column in versions for spelling in column.missing or ()]
    changes: dict[str, object] = {
        "flags_missing": any(column.flags_missing for column in versions),
        "missing": None if all(column.missing is None for column in versions) else tuple(dict.fromkeys(spellings)),
    }
    if numbers := [column for column in versions if isinstance(column, NumberColumn)]:
        centres, scales = np.array([(column.centre, column.scale) for column in numbers]).T
        centre = centres[0] + weights @ (centres - centres[0])
        scale = np.sqrt(weights @ (scales**2 + (centres - centre) ** 2))
        return first.model_copy(update=changes | {"centre": float(centre), "scale": max(float(scale), scales.min())})
    categories = [column for column in versions if isinstance(column, CategoryColumn)]
    levels = {fold(level): level for column in categories for level in column.levels}
    pooling = [set(map(fold, column.levels)) for column in categories if column.pools_rare]
    kept = tuple(level for key, level in levels.items() if all(key in named for named in pooling))
    return first.model_copy(update=changes | {"levels": kept, "pools_rare": bool(pooling)})


def _blocks(summary: Summary, shared: Sequence[str], common: Sequence[Column], place: Place) -> list[Signature | None]:
    """With the bins in the order of `shared`, and the levels that another party has pooled pooled here too."""
    if summary.estimator != "rados":
        return [None] * len(summary.groups)
    if sorted(summary.shared) != sorted(shared):
        cut = listing(summary.shared) or "no column"
        detail = f"This summary's blocks are cut by {cut}. Give `shared` and every party's --shared the same columns."
        raise Refusal("shared_columns_differ", detail, place)
    order = [summary.shared.index(name) for name in shared]
    known = [{None, *map(fold, column.levels)} if isinstance(column, CategoryColumn) else None for column in common]

    def restated(block: Signature) -> Signature:
        pairs = zip(order, known, strict=True)
        return tuple(block[at] if levels is None or block[at] in levels else OTHER for at, levels in pairs)

    return [None if group.block is None else restated(group.block) for group in summary.groups]
