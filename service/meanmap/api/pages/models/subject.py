"""The model that a page is about, and what this visitor can do with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from sqlalchemy.orm import Session

from meanmap.api.pages.models.supervision import tells
from meanmap.api.pages.shell.visits import Visit
from meanmap.api.routes.models import Model
from meanmap.app.serving.aliases import list_aliases, resolve
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_outline
from meanmap.app.storage.summaries import Filter, Summary, list_summaries, summaries_of
from meanmap.core.problems import Conflict

_MOST_FIELDS = 1000  # in the form for one row
_MOST_ALIASES, _MOST_EARLIER = 5, 10


@dataclass(frozen=True)
class Tab:
    label: str
    makes: Kind | None = None  # the kind of result, if its form starts a job


_TABS = {
    "": Tab("Report"),
    "try": Tab("Try a row"),
    "score": Tab("Score a file", Kind.BATCH_PREDICTION),
    "groups": Tab("Groups", Kind.GROUP_ESTIMATE),
    "sources": Tab("Sources"),
    "labels": Tab("Suspect labels", Kind.LABEL_AUDIT),
    "compare": Tab("Compare", Kind.EVALUATION),
    "aliases": Tab("Aliases"),
}
TAB_OF = {tab.makes: path for path, tab in _TABS.items() if tab.makes}


@dataclass(frozen=True)
class Subject:
    model: Model  # without its inline totals and large matrices
    tab: str  # the one that is open
    tabs: dict[str, str]  # the label of each that is offered
    aliases: list[str]
    earlier: list[Summary]  # the latest results of the open tab's kind
    rivals: dict[str, Summary]  # the models that those compare it with

    @classmethod
    def of(cls, visit: Visit, reference: str, tab: str = "") -> Self:
        """Refuses a tab that does not apply to the model."""
        with visit.transaction() as session:
            model = Model.of(find_outline(session, Kind.MODEL, resolve(session, reference)))
            obstacles = dict(_obstacles(model))
            if tab in obstacles:
                raise Conflict("not_applicable", obstacles[tab])
            tabs = {
                path: each.label
                for path, each in _TABS.items()
                if path not in obstacles and (visit.may_write or not each.makes or _results(session, model, each, 1))
            }
            aliases = [each.name for each in list_aliases(session, _MOST_ALIASES, model=model.id)[0]]
            earlier = _results(session, model, _TABS[tab], _MOST_EARLIER)
            rivals = summaries_of(session, [each.against for each in earlier if each.against])
        return cls(model, tab, tabs, aliases, earlier, rivals)

    @property
    def path(self) -> str:
        """By id, so that a form acts on the model that was shown even if an alias has moved since."""
        return f"/console/models/{self.model.id}"

    @property
    def title(self) -> str:
        return self.model.name or self.model.id

    @property
    def can_match_totals(self) -> bool:
        return tells(self.model) == "totals" and bool(self.model.has_probabilities)


def _obstacles(model: Model) -> Iterator[tuple[str, str]]:
    """The tabs that do not apply, each with the reason."""
    if model.status != "succeeded":
        reason = f"This model cannot be used, because its fit has not succeeded. Its status is `{model.status}`."
        yield from ((path, reason) for path in _TABS if path)
        return
    if len(model.inputs or ()) > _MOST_FIELDS:
        yield "try", f"This model reads over {_MOST_FIELDS:,} columns, too many for a form. Score a file instead."
    if tells(model) in (None, "sums"):
        yield "groups", "Group estimates need a model that was fitted here to labels or to the totals of bags."
    elif tells(model) == "totals" and not model.has_probabilities:
        yield "groups", "Group estimates from totals need probabilities. Fit the model again with the logistic loss."
    if not (model.statistic and "sources" in (model.diagnostics or {})):
        yield "sources", "This model was not fitted here to the votes of several sources, so there are none to rate."
    if tells(model) != "labels":
        yield "labels", "This model was not fitted here to a label on each row, so there are no labels to doubt."


def _results(session: Session, model: Model, tab: Tab, most: int) -> list[Summary]:
    return list_summaries(session, tab.makes, Filter(model=model.id, limit=most))[0] if tab.makes else []
