"""`kind: annotators`: votes from any number of workers, rules or models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import CLASSES, ClassIndex, check_classes, class_key, settle_classes
from meanmap.core.label_values import doubts_about, marks_for_none
from meanmap.core.limits import Limits
from meanmap.core.matrix import Ints
from meanmap.core.names import listing, quote, suggestion
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table
from meanmap.supervision.annotators import ballots
from meanmap.supervision.annotators.ballots import Ballots, VoteTable
from meanmap.supervision.annotators.soft_labels import GivenProbabilities
from meanmap.supervision.annotators.spellings import VoteIndex, distinct_classes, of_other_names
from meanmap.supervision.annotators.supervision import HeldOutVotes, VoteSupervision
from meanmap.supervision.annotators.votes import Cast, Votes
from meanmap.supervision.base import Supervision
from meanmap.supervision.checked import Checkable, Checked

MOST_MATRIX_ENTRIES = 2**24  # sources × classes², of which EM holds several copies
_FEWEST_VOTES = 3  # for a class; fewer are mostly a slip of the keys


class Annotators(Checkable):
    """Several sources vote on each row's class. Each may be wrong in its own way, and may abstain."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "annotators", "columns": ["ann", "bo", "rule_7"], "abstain": [-1]}]}
    )
    in_words = "the votes of several sources"
    tells = "labels"

    kind: Literal["annotators"]
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """A column of votes for each source. Give this or `votes`."""
    votes: VoteTable | None = None
    abstain: list[ClassValue] | None = None
    """The values that mean no vote. An empty cell always does."""
    classes: list[ClassValue] | None = None
    """The classes in order; with two, the second is y = +1. A vote for any other is refused. By default they are all
    that got a vote, sorted. List them if one is only in the checked rows."""

    def named_datasets(self) -> list[str]:
        return [] if self.votes is None or self.votes.dataset is None else [self.votes.dataset]

    def for_label_audit(self) -> Self:
        return self

    def bind(self, table: Table, limits: Limits) -> VoteSupervision:
        return self._bind(table, limits, None)

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> Supervision:
        bound = self._bind(table, limits, classes)
        shared: dict[str, Any] = {"classes": classes, "tally": bound.tally, "set_aside": bound.set_aside}
        if self.audit_column is None:
            return HeldOutVotes(**shared, entry_groups=bound.entry_groups, warnings=bound.warnings, votes=bound.votes)
        true = np.append(bound.votes.checked.audited, -1)[bound.entry_groups]
        return GivenProbabilities(
            **shared, entry_groups=true, warnings=(self.audited_rows_only(),), probabilities=np.eye(len(classes))
        )

    def _bind(self, table: Table, limits: Limits, model_classes: list[ClassValue] | None) -> VoteSupervision:
        found = self._ballots(table)
        abstains = ClassIndex(self.abstain or ())
        voted = np.array([abstains.find(label) is None for label in found.labels], dtype=bool)
        if not (cast := np.flatnonzero(voted[found.codes])).size:
            detail = "There are no votes: every cell is empty or listed in `abstain`. Name the columns that hold them."
            raise Refusal("no_votes", detail, self._reading.place)
        labels = [label for label, counts in zip(found.labels, voted, strict=True) if counts]
        classes = model_classes or self._settle_classes(labels, found, limits)
        index = VoteIndex(classes)
        chosen = _class_indices(found, index)[found.codes[cast]]
        if (chosen < 0).any():
            raise _unknown_class(found, int(cast[chosen.argmin()]), index)
        _check_size(len(np.unique(found.sources[cast])), len(classes), self._reading)

        checked = _by_item(self.read_checked(table, found.tally, index, abstains), found, index)
        single = Cast(found.items[cast], found.sources[cast], chosen, found.copies[cast])
        votes, groups = Votes.grouped(single, found.names, len(classes), checked)
        if self.audit_column is not None and not (checked.audited >= 0).any():
            raise self.empty_audit()
        entry_groups = np.where(found.carriers, np.append(groups, -1)[found.entry_items], -1)
        bound = VoteSupervision(
            classes=classes,
            tally=found.tally,
            entry_groups=entry_groups,
            entry_arrays=checked[found.entry_items].arrays,
            set_aside=found.set_aside,
            item_key=None if self.votes is None else found.tally.readings[0].column,
            votes=votes,
            unvoted=(entry_groups < 0) & (found.carriers | (found.entry_items < 0)),
        )
        doubts = (
            ()
            if self.classes or model_classes
            else _doubts(bound, self._column_of(found, marks_for_none(classes) or labels))
        )
        return replace(bound, warnings=(*found.warnings, *_of_silence(bound, found.names), *doubts))

    @property
    def _reading(self) -> Reading:
        """Where the votes are, for a message."""
        if self.votes is not None:
            return Reading(self.votes.label, "label", pointer("supervision", "votes", "label"))
        return Reading((self.columns or [""])[0], "label", pointer("supervision", "columns"))

    def _column_of(self, found: Ballots, labels: Sequence[ClassValue]) -> str:
        """The one that has the most of these, for a message."""
        if self.votes is not None:
            return self.votes.label
        wanted = _class_indices(found, ClassIndex(labels))[found.codes] >= 0
        pairs = np.unique(found.sources[wanted] * len(found.labels) + found.codes[wanted])
        return found.names[np.bincount(pairs // len(found.labels), minlength=1).argmax()]

    def _ballots(self, table: Table) -> Ballots:
        if self.columns is not None and self.votes is None:
            return ballots.wide(table, self.columns, self.checked_readings)
        if self.columns is None and self.votes is not None:
            return ballots.long(table, self.votes, self.checked_readings, weighted=self.weight_column is not None)
        detail = "Give either `columns`, with a column for each source, or `votes`, for a table with a row per vote."
        raise Refusal("conflicting_fields" if self.votes else "votes_required", detail, pointer("supervision"))

    def _settle_classes(self, labels: Sequence[ClassValue], found: Ballots, limits: Limits) -> list[ClassValue]:
        distinct = distinct_classes(labels)
        if self.classes is not None:
            check_classes(self.classes, limits, CLASSES)
            listed = VoteIndex(self.classes)
            if any(listed.find(label) is None for label in distinct):
                return self.classes  # the vote is refused later, with its row
            checked = found.tally.values[len(found.tally.values) - len(self.checked_readings) :]
            seen = {listed.find(label) for label in {*distinct}.union(*checked) if label is not None}
            if unseen := [key for at, key in enumerate(listed.keys) if at not in seen]:
                detail = f"No vote or checked row is for {listing(unseen)}. Leave that out of `classes`, or add rows."
                raise Refusal("unknown_class", detail, CLASSES)
            if None in map(ClassIndex(distinct).find, self.classes):
                return self.classes
        elif len(distinct) == 1:
            detail = (
                f"Every vote is for {listing(distinct)}, and a classifier needs two classes. Add a source for another; "
                "or list both in `classes`, with some checked rows of each; or use the kind `positive_unlabeled`."
            )
            raise Refusal("one_class", detail, self._reading.place)
        reading = replace(self._reading, column=self._column_of(found, labels))
        return settle_classes(distinct, self.classes, reading, limits)


def _class_indices(found: Ballots, index: ClassIndex) -> Ints:
    places = (index.find(label) for label in found.labels)
    return np.array([-1 if place is None else place for place in places], dtype=np.int64)


def _unknown_class(found: Ballots, vote: int, index: ClassIndex) -> Refusal:
    label, place = class_key(found.labels[found.codes[vote]]), found.locate(vote)
    detail = (
        f"Row {place.row} has the vote {quote(label)} in column {quote(place.column)}, and there is no such class. "
        f"{suggestion(label, index.keys)} If it means no vote, list it in `abstain`."
    )
    return Refusal("unknown_class", detail, place)


def _check_size(sources: int, classes: int, reading: Reading) -> None:
    if (entries := sources * classes**2) > MOST_MATRIX_ENTRIES:
        detail = (
            f"{sources:,} sources and {classes:,} classes need {entries:,} matrix entries, and the limit is "
            f"{MOST_MATRIX_ENTRIES:,}. Merge some classes, or give the sources with the fewest votes one name."
        )
        raise Refusal("too_many_sources", detail, reading.place)


def _by_item(by_entry: Checked, found: Ballots, index: ClassIndex) -> Checked:
    """A true class may stand in any of an item's rows."""
    items, own = found.entry_items, found.entry_items >= 0
    both = np.full((2, items.max(initial=0) + 1), -1)
    for by_item, classes in zip(both, (by_entry.audited, by_entry.rechecked), strict=True):
        np.maximum.at(by_item, items[own], classes[own])
    checked = Checked(*both)
    if (clashes := own & (by_entry.classes >= 0) & (by_entry.classes != checked.classes[items])).any():
        entry = int(clashes.argmax())
        one, other = (quote(index.keys[each]) for each in (by_entry.classes[entry], checked.classes[items[entry]]))
        detail = (
            f"The item {quote(found.tally.values[0][entry])} has the true class {one} in one row and {other} in "
            "another. Correct the one that is wrong."
        )
        raise Refusal("conflicting_labels", detail, found.tally.readings[-1].place)
    return checked


def _of_silence(bound: VoteSupervision, sources: Sequence[str]) -> Iterator[Notice]:
    if left_out := bound.tally.counts[bound.unvoted].sum():
        detail = f"Left out {left_out:,.0f} of {left_out + bound.group_weights.sum():,.0f} rows, which have no vote."
        yield Notice(code="unlabelled_rows", detail=detail)
    if silent := sorted({*sources} - {*bound.votes.sources}):
        yield Notice(code="silent_sources", detail=f"These sources cast no vote: {listing(silent)}.")


def _doubts(bound: VoteSupervision, column: str) -> tuple[Notice, ...]:
    """Of whether all that was voted for are classes."""
    votes = bound.votes.by_source(bound.group_weights).sum(axis=0)
    rare = [class_key(bound.classes[each]) for each in np.flatnonzero(votes < _FEWEST_VOTES)]
    detail = (
        f"Hardly any vote is for {listing(rare)}. If that is a misspelling, correct it; if it means no vote, list it "
        "in `abstain`; if it is a class, list all the classes in `classes`."
    )
    of_rare = (Notice(code="rare_class", detail=detail),) if rare else ()
    return (
        doubts_about(bound.classes, column, votes.sum(), abstain=True)
        or of_other_names(bound.votes, bound.group_weights, bound.classes)
        or of_rare
    )
