"""Step 1 as it is stored with a statistic, so that later models can start from it."""

import orjson
from sqlalchemy.orm import Session

from meanmap.app.arrays import pack, unpack
from meanmap.app.storage.resources import document
from meanmap.core.problems import Conflict, Notice
from meanmap.features.encoder import Encoder
from meanmap.learn.estimate import Estimate, Targets

VERSION = 1
_EXTRA = "extra:"


def estimate_documents(encoder: Encoder, estimate: Estimate) -> dict[str, bytes]:
    head = {
        "version": VERSION,
        "encoder": encoder.to_json(),
        "suggested_l2": estimate.suggested_l2,
        "estimator": estimate.estimator,
        "diagnostics": estimate.diagnostics,
        "warnings": [warning.model_dump() for warning in estimate.warnings],
    }
    arrays = {
        "operator": estimate.operator,
        "transition": estimate.transition,
        **(vars(estimate.targets) if estimate.targets else {}),
        **{_EXTRA + name: array for name, array in estimate.extras.items()},
    }
    return {
        "estimate": orjson.dumps(head, option=orjson.OPT_SERIALIZE_NUMPY),
        "estimate_arrays": pack({name: array for name, array in arrays.items() if array is not None}),
    }


def load_estimate(session: Session, statistic_id: str) -> tuple[Encoder, Estimate]:
    head = orjson.loads(document(session, statistic_id, "estimate"))
    if head["version"] > VERSION:
        raise Conflict("format_too_new", f"{statistic_id} was made by a newer meanmap. Upgrade this one.")
    arrays = unpack(document(session, statistic_id, "estimate_arrays"))
    targets = Targets(arrays["table"], arrays.get("slopes"), arrays.get("group_weights")) if "table" in arrays else None
    estimate = Estimate(
        operator=arrays["operator"],
        targets=targets,
        suggested_l2=head["suggested_l2"],
        estimator=head["estimator"],
        transition=arrays.get("transition"),
        extras={name.removeprefix(_EXTRA): array for name, array in arrays.items() if name.startswith(_EXTRA)},
        diagnostics=head["diagnostics"],
        warnings=tuple(Notice(**warning) for warning in head["warnings"]),
    )
    return Encoder.from_json(head["encoder"]), estimate
