"""Votes as a file holds them, in a column for each source or in a row for each vote."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.keys import check_distinct, match_keys

_COLUMNS_A_VOTE_COSTS = 50  # a vote is handled as Python objects, at about this many times the cost of a cell


class VoteTable(Spec):
    """A table with a row for each vote."""

    dataset: str | None = None
    """Leave it out if the uploaded rows are themselves one per vote. They are then merged by `key`."""
    key: str
    """The column that says which item a vote is for. With `dataset`, both tables have it."""
    annotator: str
    label: str


@dataclass(frozen=True)
class Ballots:
    """An item is what gets votes and becomes one row of the fit."""

    tally: Tally  # of the rows that have the features
    entry_items: Ints  # the item of each of its entries, or −1
    carriers: Mask  # by entry: those whose rows stand for their item. The others repeat it.
    names: list[str]  # of the sources
    labels: list[ClassValue]  # the distinct ones, as written
    # For each vote: its item, its source, its label, and how many times the file has it.
    items: Ints
    sources: Ints
    codes: Ints
    copies: Floats
    locate: Callable[[int], Place]  # a vote
    set_aside: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()


def wide(table: Table, columns: Sequence[str], others: Sequence[Reading]) -> Ballots:
    """Each distinct combination of the cells is an item. `others` are further columns to tally."""
    readings = [
        Reading(name, "label", pointer("supervision", "columns", at), of_classes=True)
        for at, name in enumerate(columns)
    ]
    table.expect_to_read(len(readings) * 10)
    tally = table.tally(*readings, *others)
    check_distinct(tally.readings)
    entries = len(tally.counts)
    labels, codes = _coded([value for values in tally.values[: len(readings)] for value in values])
    sources, items = np.divmod(cast := np.flatnonzero(codes >= 0), entries)
    return Ballots(
        tally,
        np.arange(entries),
        np.ones(entries, dtype=bool),
        [reading.column for reading in tally.readings[: len(readings)]],
        labels,
        items,
        sources,
        codes[cast],
        np.ones(len(cast)),
        lambda vote: table.locate(tally, int(items[vote]), int(sources[vote])),
    )


def long(table: Table, form: VoteTable, others: Sequence[Reading], *, weighted: bool) -> Ballots:
    key = Reading(form.key, "key", pointer("supervision", "votes", "key"))
    annotator = Reading(form.annotator, "key", pointer("supervision", "votes", "annotator"))
    label = Reading(form.label, "label", pointer("supervision", "votes", "label"), of_classes=True)
    merged = form.dataset is None
    theirs = table if form.dataset is None else table.other(form.dataset, pointer("supervision", "votes", "dataset"))
    theirs.expect_to_read(_COLUMNS_A_VOTE_COSTS)
    votes = theirs.tally(key, annotator, label, *(others if merged else ()))
    tally = votes if merged else table.tally(key, *others)
    check_distinct(votes.readings)
    check_distinct(tally.readings)
    (keys, vote_keys), (names, sources), (labels, codes) = map(_coded, votes.values[:3])

    def refuse(wrong: Mask, reading: int, code: str, detail: Callable[[int], str]) -> None:
        if (wrong := wrong & (codes >= 0)).any():
            place = theirs.locate(votes, entry := int(wrong.argmax()), reading)
            raise Refusal(code, f"Row {place.row} of the votes {detail(entry)}", place)

    refuse(vote_keys < 0, 0, "missing_key", lambda _: f"has no {quote(form.key)}. Say which item it is for.")
    refuse(sources < 0, 1, "missing_annotator", lambda _: f"has no {quote(form.annotator)}. Say whose vote it is.")
    if merged:
        items, entry_items, carriers = vote_keys, vote_keys, _one_entry_each(vote_keys, votes.counts)
        set_aside = tuple(table.not_of_items(votes.readings[0], [str(each) for each in keys]))
        set_aside = tuple(each for each in set_aside if each not in {reading.column for reading in votes.readings})
        warnings = _of_columns_left_out(set_aside, form.key)
    else:
        own_keys, entry_items = _coded(tally.values[0])
        # An item whose weight is 0 is in no entry, and yet its votes are no mistake.
        weightless = sorted({*table.unweighted().tally(key).values[0]} - {*own_keys, None}, key=str) if weighted else []
        match = match_keys([str(each) for each in keys], [str(each) for each in (*own_keys, *weightless)], noun="item")
        items, carriers, set_aside, warnings = (
            np.append(match.bags, -1)[vote_keys],
            entry_items >= 0,
            (),
            match.warnings,
        )
        refuse(
            items < 0,
            0,
            "unknown_item",
            lambda entry: (
                f"is for the item {quote(votes.values[0][entry])}, which no row of the dataset has as its "
                f"{quote(form.key)}. Add that row, or leave out its votes."
            ),
        )
    cast = np.flatnonzero((codes >= 0) & (items <= entry_items.max(initial=-1)))
    return Ballots(
        tally,
        entry_items,
        carriers,
        [str(name) for name in names],
        labels,
        items[cast],
        sources[cast],
        codes[cast],
        votes.counts[cast],
        lambda vote: theirs.locate(votes, int(cast[vote]), 2),
        set_aside,
        (*warnings, *_of_names_alike(names, form.annotator), *(() if merged else votes.warnings)),
    )


def _coded(values: Sequence[ClassValue | None]) -> tuple[list[ClassValue], Ints]:
    """The distinct values, and each one's place among them or −1. `True` and 1 are distinct."""
    places: dict[tuple[type, ClassValue], int] = {}
    codes = (-1 if value is None else places.setdefault((type(value), value), len(places)) for value in values)
    found = np.fromiter(codes, np.int64, len(values))
    return [value for _, value in places], found


def _one_entry_each(items: Ints, counts: Floats) -> Mask:
    """For each item, the entry of fewest rows, which is one row unless the file repeats all of the item's."""
    order = np.lexsort((counts, items))
    chosen = np.zeros(len(items), dtype=bool)
    chosen[order[np.unique(items[order], return_index=True)[1]]] = True
    return chosen & (items >= 0)


def _of_columns_left_out(columns: Sequence[str], key: str) -> tuple[Notice, ...]:
    detail = (
        f"Left out of the features, as they are ids or differ among the rows of one {quote(key)}: {listing(columns)}."
    )
    return (Notice(code="columns_of_votes", detail=detail),) if columns else ()


def _of_names_alike(names: Sequence[ClassValue], column: str) -> tuple[Notice, ...]:
    """Unlike a feature's levels, ids are never merged, since two people's may differ only in case."""
    spellings = defaultdict(list)
    for name in map(str, names):
        spellings[fold(name)].append(name)
    if not (alike := next((each for each in spellings.values() if len(each) > 1), None)):
        return ()
    detail = (
        f"Column {quote(column)} has {listing(alike)}, which count as different sources. "
        "If they are one source, spell its name in one way."
    )
    return (Notice(code="annotators_alike", detail=detail),)
