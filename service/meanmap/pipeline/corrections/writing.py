"""Where checked labels go. The supervision names the column, so that later rounds add to the same one."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.classes import ClassIndex
from meanmap.core.names import match
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.corrections.request import Corrections, read_corrections
from meanmap.pipeline.corrections.targets import by_key, by_row_number
from meanmap.supervision.descriptor import DatasetDescriptor, Descriptor
from meanmap.tables.datasets import FrameTable
from meanmap.tables.editing import edited
from meanmap.tables.ingest import Written
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile


@dataclass(frozen=True)
class Corrected:
    copy: Written
    supervision: DatasetDescriptor
    column: str  # that the labels went in
    rows: int  # that got one
    warnings: tuple[Notice, ...]


def correct(table: FrameTable, descriptor: Descriptor, request: Corrections, folder: Path) -> Corrected:
    frame, random = table.frame, request.random
    if not isinstance(descriptor, DatasetDescriptor):
        raise _of_no_use(descriptor)
    name = descriptor.checked_column(random=random) or _new_name(frame.profile, random)
    if (supervision := descriptor.with_checked_labels(name, random=random)) is None:
        raise _of_no_use(descriptor)
    checked = read_corrections(
        request, table.datasets, ClassIndex(BoundTable.of(table, descriptor).supervision.classes)
    )
    true_classes, warnings = (
        (by_row_number(frame, checked), ()) if request.key is None else by_key(frame, request.key, checked)
    )
    column, counts = _spelt(frame.profile, name), list[int]()
    other = descriptor.checked_column(random=not random)
    other = other and _spelt(frame.profile, other)

    def edits(part: pa.Table, first_row: int) -> dict[str, pa.Array]:
        classes = true_classes(part, first_row)
        counts.append(len(classes) - classes.null_count)
        if other is None or other == column:
            return {column: classes}
        # The latest check of a row holds, in whichever column the earlier one stands.
        [cells] = columns_of(part, [other])
        return {column: classes, other: pc.if_else(cells.dialect.are_gaps(cells.distinct)[cells.codes], None, classes)}

    copy = edited(frame, edits, folder)
    return Corrected(copy, supervision, column, sum(counts), (*checked.warnings, *warnings))


def _spelt(profile: Profile, name: str) -> str:
    return match([name], profile.by_name).get(name, name)


def _new_name(profile: Profile, random: bool) -> str:
    name = "audited_label" if random else "checked_label"
    while any(match([name], [each]) for each in profile.by_name):
        name += "_"
    return name


def _of_no_use(descriptor: Descriptor) -> Refusal:
    if isinstance(descriptor, DatasetDescriptor) and descriptor.for_label_audit() is not None:
        reason = (
            "Its description of the noise would no longer hold once some labels were corrected. "
            "Send `supervision` of the kind 'unknown_noise', which keeps the checked labels apart."
        )
    else:
        reason = "It has no label on each row to correct. Use the checked rows to evaluate the model."
    detail = f"Supervision of the kind '{descriptor.kind}' takes no corrections. {reason}"
    return Refusal("cannot_correct", detail, pointer("supervision", "kind"))
