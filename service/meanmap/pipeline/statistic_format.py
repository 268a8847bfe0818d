"""Step 1 as it is stored with a statistic, so that later models can start from it."""

from collections.abc import Callable

import orjson

from meanmap.core.problems import Conflict, Notice
from meanmap.features.encoder import Encoder
from meanmap.optim.estimate import Estimate, Targets
from meanmap.pipeline.arrays import pack, unpack
from meanmap.pipeline.steps import Earlier

VERSION = 1
_EXTRA = "extra:"
_TARGETS = {"table": "table", "coefficients": "slopes", "group_weights": "group_weights"}  # as they are stored


def statistic_documents(encoder: Encoder, estimate: Estimate) -> dict[str, bytes]:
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
        **({name: getattr(targets, own) for own, name in _TARGETS.items()} if (targets := estimate.targets) else {}),
        **{_EXTRA + name: array for name, array in estimate.extras.items()},
    }
    return {
        "estimate": orjson.dumps(head, option=orjson.OPT_SERIALIZE_NUMPY),
        "estimate_arrays": pack({name: array for name, array in arrays.items() if array is not None}),
    }


def read_statistic(document: Callable[[str], bytes], name: str) -> Earlier:
    """From a function that gives each of the statistic's documents."""
    head = orjson.loads(document("estimate"))
    if head["version"] > VERSION:
        raise Conflict("format_too_new", f"{name} was made by a newer meanmap. Upgrade this one.")
    arrays = unpack(document("estimate_arrays"))
    targets = {own: arrays[stored] for own, stored in _TARGETS.items() if stored in arrays}
    estimate = Estimate(
        operator=arrays["operator"],
        targets=Targets(**targets) if targets else None,
        suggested_l2=head["suggested_l2"],
        estimator=head["estimator"],
        transition=arrays.get("transition"),
        extras={name.removeprefix(_EXTRA): array for name, array in arrays.items() if name.startswith(_EXTRA)},
        diagnostics=head["diagnostics"],
        warnings=tuple(Notice(**warning) for warning in head["warnings"]),
    )
    return Earlier(Encoder.from_json(head["encoder"]), estimate)
