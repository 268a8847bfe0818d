"""The supervision of a held-out dataset, read in a model's classes. It may lack some, or spell them otherwise."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table
from meanmap.learn.supervision.base import Descriptor
from meanmap.learn.supervision.label_signal import KnownNoise, LabelSignal
from meanmap.learn.supervision.labelled import left_out
from meanmap.learn.supervision.labels import Labels
from meanmap.learn.supervision.positive_unlabeled import PositiveUnlabeled
from meanmap.learn.supervision.proportions import BagSignal, Proportions
from meanmap.learn.supervision.stated_noise import StatedNoise
from meanmap.learn.supervision.unknown_noise import UnknownNoise

_CLASSES = pointer("supervision", "classes")


class UncorrectedLabels(KnownNoise):
    """Labels whose noise is not known, so that agreement with them is all that can be measured."""


def bind_held_out(
    supervision: Descriptor, table: Table, limits: Limits, classes: list[ClassValue]
) -> LabelSignal | BagSignal:
    """A signal over the model's classes. Those of bags may be in another order."""
    match supervision:
        case Labels():
            return _labels(KnownNoise, supervision.reading, table, classes)
        case StatedNoise():
            own = _with_the_rest(supervision.classes or [], classes)
            order = np.argsort(class_order(own, classes))
            transition = supervision.transition(own)[np.ix_(order, order)]
            return _labels(KnownNoise, supervision.reading, table, classes, transition)
        case UnknownNoise(audit_column=str(column)):
            return _audited(Reading(column, "label", pointer("supervision", "audit_column")), table, classes)
        case UnknownNoise():
            return _labels(UncorrectedLabels, supervision.reading, table, classes)
        case PositiveUnlabeled():
            if len(classes) > 2:
                detail = f"Positives and unlabelled rows describe two classes, and the model has {len(classes)}."
                raise Refusal("wrong_classes", f"{detail} Send labels or totals.", pointer("supervision", "kind"))
            class_order([supervision.positive], classes, pointer("supervision", "positive"))
            return supervision.model_copy(update={"classes": classes}).bind(table, limits)
        case Proportions():
            # One number a bag is the share of the second class, which is 1 if the classes are 0 and 1.
            numbered = {class_key(value) for value in classes} == {"0", "1"}
            own = _with_the_rest(supervision.classes or ([0, 1] if numbered else []), classes)
            return supervision.model_copy(update={"classes": own}).bind(table, limits)
    detail = "This kind of supervision says nothing of which rows are in which class. Send labels, or bag totals."
    raise Refusal("cannot_evaluate", detail, pointer("supervision", "kind"))


def class_order(names: Sequence[ClassValue], classes: list[ClassValue], place: Place = _CLASSES) -> list[int]:
    """The place of each name among the model's classes."""
    index, order = ClassIndex(classes), []
    for name in names:
        if (found := index.find(name)) is None:
            detail = (
                f"The model has no class {quote(class_key(name))}, only {listing(index.keys)}. "
                "Write the classes as the model does, or leave out the rows of any other."
            )
            raise Refusal("unknown_class", detail, place)
        order.append(found)
    return order


def _with_the_rest(named: Sequence[ClassValue], classes: list[ClassValue]) -> list[ClassValue]:
    order = class_order(named, classes)
    if len(set(order)) < len(order):
        raise Refusal("duplicate_class", "A class is listed twice. Drop one.", _CLASSES)
    return [classes[at] for at in dict.fromkeys([*order, *range(len(classes))])]


def _labels(
    kind: type[KnownNoise],
    reading: Reading,
    table: Table,
    classes: list[ClassValue],
    transition: Floats | None = None,
    left_out_warning: Notice | None = None,
) -> KnownNoise:
    tally = table.tally(reading)
    labelled = np.array([value is not None for value in tally.values[0]])
    if not labelled.any():
        detail = f"The column {quote(reading.column)} is empty. Name the one that holds the labels."
        raise Refusal("no_labels", detail, reading.place)
    groups = np.full(len(labelled), -1)
    groups[labelled] = class_order([value for value in tally.values[0] if value is not None], classes, reading.place)
    warnings = tally.warnings + ((left_out_warning,) if left_out_warning else left_out(tally, groups))
    return kind(classes=classes, tally=tally, entry_groups=groups, warnings=warnings, transition=transition)


def _audited(reading: Reading, table: Table, classes: list[ClassValue]) -> KnownNoise:
    """Rates counted from the audit would add about as much error as the other rows remove, and an assumption."""
    detail = (
        f"Only the rows with a true class in {quote(reading.column)} are used. "
        "The figures hold for all the rows if those were picked at random."
    )
    return _labels(KnownNoise, reading, table, classes, None, Notice(code="audited_rows_only", detail=detail))
