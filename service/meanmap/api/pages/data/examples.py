"""The made-up files that ship with the service, each with the answers that fit a model to it."""

from dataclasses import dataclass, field
from pathlib import Path

from fastapi import Response

from meanmap.api.pages.shell.addresses import address_of, with_query
from meanmap.api.pages.shell.forms import Posted
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.data.datasets import Description, create_from_file
from meanmap.app.data.reading import File
from meanmap.core.problems import NotFound
from meanmap.core.validation_errors import validated
from meanmap.store.records import Json

router = console_router("/examples")

_PACKAGED = Path(__file__).parents[3] / "examples"
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else _PACKAGED.parents[2] / "examples"  # a wheel, or a checkout


@dataclass(frozen=True)
class Example:
    title: str
    about: str
    file: str
    situation: str
    answers: Json
    others: dict[str, list[str]] = field(default_factory=dict)  # further files, by the question that they answer
    options: Json = field(default_factory=dict)


_CHOICES = "annotations.result.value.choices"
_REPORTS = ["by_device_region.csv", "by_campaign_region.csv", "by_campaign_device.csv"]

EXAMPLES = {
    "voters": Example(
        "Voters and precinct results",
        "Who voted for a measure, from each precinct's totals alone.",
        "voters.csv",
        "totals",
        {"layout": "counts", "counts": ["votes_for", "votes_against"], "counts_name1": "yes", "counts_name2": "no"},
        {"totals": ["results.csv"]},
    ),
    "precincts": Example(
        "Precincts by age",
        "How each age group voted, from one row for each precinct.",
        "precincts.csv",
        "groups",
        {"bag_column": "precinct", "groups": "counts", "group_counts": ["young", "middle", "old"]}
        | {"layout": "counts", "counts": ["yes", "no"]},
    ),
    "clicks": Example(
        "Ad reports",
        "Which clicks convert, from three reports that overlap.",
        "clicks.csv",
        "reports",
        {f"{name}{at}": column for at in range(3) for name, column in (("counts", "conversions"), ("rows", "clicks"))}
        | {"count_noise_sd": "5"},
        {"reports": _REPORTS},
    ),
    "tickets": Example(
        "Support tickets",
        "The topic of a ticket, from annotators who disagree.",
        "tickets.json",
        "vote_rows",
        {"key": "id", "annotator": "annotations.completed_by", "label": _CHOICES},
        options={"explode": _CHOICES},
    ),
    "customers": Example(
        "Customers who left",
        "Who will leave, from noisy labels and a few checked rows.",
        "customers_audited.csv",
        "noisy",
        {"column": "churned", "audit_column": "checked"},
    ),
    "claims": Example(
        "Insurance claims",
        "Which claims are fraud, when only some were caught.",
        "claims.csv",
        "positives",
        {"column": "fraud", "design": "single_sample", "prior": "20"},
    ),
}


@router.post("")
def open_example(visit: Visiting, form: Posted) -> Response:
    if (example := EXAMPLES.get(form.text("example"))) is None:
        raise NotFound("not_found", "There is no such example.")
    others = {question: [_upload(visit, name, {}) for name in names] for question, names in example.others.items()}
    rows = _upload(visit, example.file, example.options)
    return visit.redirect(
        with_query(f"{address_of(rows)}/fit/{example.situation}", **others, **example.answers, step=2)
    )


def _upload(visit: Visit, name: str, options: Json) -> str:
    description = {"name": f"{Path(name).stem} (made up)", "metadata": {"made_up": True}, "options": options}
    return create_from_file(
        visit.workspace, File(_FOLDER / name, name), None, validated(Description, description), None
    )
