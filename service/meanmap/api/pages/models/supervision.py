"""What a model's supervision says, and whether it can describe the rows of another dataset."""

from meanmap.api.routes.models import Model
from meanmap.supervision.registry import DESCRIPTORS


def tells(model: Model) -> str | None:
    """What it says of the model's rows. None if the model has no rows here."""
    return DESCRIPTORS[model.supervision["kind"]].tells if model.supervision and model.dataset else None


def can_describe(model: Model, dataset: str | None) -> bool:
    """Totals that were written into a request are those of its own bags alone."""
    in_a_table = bool((model.supervision or {}).keys() & {"totals", "proportion_column"})
    return tells(model) not in (None, "sums") and (tells(model) != "totals" or in_a_table or dataset == model.dataset)


def second_table(model: Model) -> str | None:
    """The field that names another dataset: that of the totals, or of the votes."""
    supervision = model.supervision or {}
    return next((name for name in ("totals", "votes") if (supervision.get(name) or {}).get("dataset")), None)
