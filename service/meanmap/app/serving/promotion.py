"""Whether an evaluation shows that a model is no worse than the one that it would replace."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.lineage import was_fitted_to
from meanmap.app.storage.resources import find_succeeded
from meanmap.core.problems import Conflict, pointer

_PLACE = pointer("evaluation")


@dataclass(frozen=True)
class NoWorse:
    evaluation: str
    margin: float | None = None  # if given, the whole interval must lie within it; else only its nearer end within 0

    def check(self, session: Session, new: str, present: str | None) -> None:
        """Call it with the alias locked. Models and finished evaluations never change, so the answer then holds."""
        evaluation = find_succeeded(session, Kind.EVALUATION, self.evaluation, _PLACE)
        asked = evaluation.request
        if present is None:
            detail = "The alias does not exist yet, so there is no model to be worse than. Leave out `evaluation`."
            raise Conflict("not_compared", detail, _PLACE)
        if {asked["model"], asked.get("against")} != {new, present}:
            detail = (
                f"{evaluation.id} does not compare {new} with {present}, which the alias points at now. "
                "Evaluate the new model with the alias as `against`."
            )
            raise Conflict("not_compared", detail, _PLACE)
        if was_fitted_to(session, new, asked["dataset"]):
            detail = f"{new} was fitted to the dataset of {evaluation.id}. Compare them on rows that it has not seen."
            raise Conflict("not_compared", detail, _PLACE)
        difference = evaluation.result["comparison"]["log_loss_difference"]
        if difference["low"] is None:
            raise Conflict("not_compared", f"{evaluation.id} has too few rows or bags to tell. Use more.", _PLACE)
        low, high = sorted(difference[end] * (1 if asked["model"] == new else -1) for end in ("low", "high"))
        found = f"In {evaluation.id}, the log-loss of {new} less that of {present} is between {low:.3g} and {high:.3g}"
        if self.margin is None and low > 0:
            raise Conflict("worse_model", f"{found}, so it is worse. The alias was not moved.", _PLACE)
        if self.margin is not None and high > self.margin:
            detail = f"{found}, so it may be worse by more than the margin of {self.margin:g}. The alias was not moved."
            raise Conflict("worse_model", detail, _PLACE)
