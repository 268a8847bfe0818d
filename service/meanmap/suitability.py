"""Whether an architecture suits the columns and the supervision, which is known before any job."""

from collections import Counter
from collections.abc import Mapping

from meanmap.core.names import quote
from meanmap.core.problems import Refusal, pointer
from meanmap.features.encoder import Encoder
from meanmap.features.transformers import TRANSFORMERS
from meanmap.models.learner import Learner
from meanmap.models.registry import LEARNERS
from meanmap.supervision.base import Supervision, UnitSupervision
from meanmap.tables.options import ColumnType


def check_suits(learner: Learner, supervision: Supervision | None, types: Mapping[str, ColumnType] | None) -> None:
    """Refuse it, naming those that would do. `types` are of the feature columns. Either may be unknown as yet."""
    if (fault := _fault(learner, supervision, types)) is None:
        return
    others = [name for name, each in LEARNERS.items() if _fault(each(name=name), supervision, types) is None]
    remedy = (
        f"Use {' or '.join(map(quote, others))}."
        if others
        else "No other architecture suits them either, so add other columns."
    )
    detail = f"The architecture {quote(learner.name)} {fault} {remedy}"
    raise Refusal("incompatible_architecture", detail, pointer("architecture"))


def _fault(learner: Learner, supervision: Supervision | None, types: Mapping[str, ColumnType] | None) -> str | None:
    if supervision is not None and not _learns_from(learner, supervision):
        return "cannot learn from this supervision, which gives sums over the rows and says nothing of any one of them."
    if types is not None and not learner.reads(types):
        counts = ", ".join(f"{count:,} of type {quote(kind)}" for kind, count in Counter(types.values()).items())
        return f"needs {learner.needs}, and the feature columns are {counts}."
    return None


def _learns_from(learner: Learner, supervision: Supervision) -> bool:
    if learner.learns_from_sums:
        return True
    methods = supervision.methods()
    return isinstance(supervision, UnitSupervision) and any(learner.linear or not each.linear_only for each in methods)


def suits_encoder(learner: Learner, encoder: Encoder) -> bool:
    """Whether it can take over an encoder that was fitted for another architecture."""
    types = {item.name: item.type for item in encoder.inputs}
    if len(learner.reads(types)) < len(types):
        return False
    special = {kind for each in LEARNERS.values() for kind in each.transformers.values()} - {*TRANSFORMERS.values()}
    wanted = {learner.transformers[kind] for kind in types.values()}
    return special & wanted == special & {type(item) for item in encoder.inputs}
