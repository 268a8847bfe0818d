"""What a user may know about the labels, in their own words, and the request that their answers make."""

from collections.abc import Callable
from dataclasses import dataclass

from meanmap.api.pages.fitting import labels, totals
from meanmap.api.pages.fitting.interview import Interview, Option, Table, given
from meanmap.store.records import Json

_NO_LABELS, _VOTES, _LABELS = (
    "The rows have no labels",
    "Several people or rules labelled the rows",
    "Each row has one label",
)


@dataclass(frozen=True)
class Situation:
    family: str
    title: str
    example: str
    supervision: Callable[[Interview, Table], Json]
    has_features: bool = True  # false if the supervision itself settles what the model reads
    has_items: bool = False  # whether rows that are about one thing can be held out together


SITUATIONS = {
    "totals": Situation(
        _NO_LABELS,
        "Totals are in a second file",
        "This file has a row for each voter, and another has the results of each precinct.",
        totals.in_a_second_file,
    ),
    "groups": Situation(
        _NO_LABELS,
        "Each row is a place, with its groups and results",
        "A row for each precinct has its people by age or race, and its votes.",
        totals.by_group,
        has_features=False,
    ),
    "reports": Situation(
        _NO_LABELS,
        "Several reports overlap",
        "Ad reports count the same conversions by campaign and device, and again by region.",
        totals.overlapping_reports,
        has_features=False,
    ),
    "shares": Situation(
        _NO_LABELS,
        "Each row repeats a share",
        "Every voter's row has the share of their precinct that voted yes.",
        totals.repeated_on_rows,
    ),
    "vote_columns": Situation(
        _VOTES,
        "A column for each annotator",
        "Each person, rule or model has its own column of labels.",
        labels.votes_in_columns,
        has_items=True,
    ),
    "vote_rows": Situation(
        _VOTES,
        "A row for each vote",
        "An item appears once for each person who labelled it, as crowd tools export it.",
        labels.votes_in_rows,
    ),
    "vote_file": Situation(
        _VOTES,
        "Votes are in a second file",
        "This file has the items, and another has a row for each vote.",
        labels.votes_in_a_second_file,
        has_items=True,
    ),
    "noisy": Situation(
        _LABELS,
        "Some labels are wrong",
        "You may know how often, or have checked a few rows, or neither.",
        labels.noisy,
        has_items=True,
    ),
    "positives": Situation(
        _LABELS,
        "Only some positives are marked",
        "Some claims were caught as fraud, and nothing is known of the others.",
        labels.positives_only,
        has_items=True,
    ),
    "soft": Situation(
        _LABELS,
        "The labels are probabilities",
        "Another model gave each row a probability for each class.",
        labels.soft,
        has_items=True,
    ),
    "clean": Situation(_LABELS, "The labels are right", "Each row has its true class.", labels.clean, has_items=True),
    "own": Situation(
        "It was said before", "As it was uploaded", "This dataset came with a description of its labels.", lambda *_: {}
    ),
}

_FIND_THEIR_CLASSES = ("labels", "noise_rates", "unknown_noise", "annotators")

_ARCHITECTURES: list[tuple[str | None, Option]] = [  # each with the type of column that it needs
    (None, ("linear", "Linear", "The quickest and the easiest to explain.")),
    (None, ("auto", "Choose for me", "Linear, unless curves or trees do clearly better. It takes longer.")),
    (None, ("additive", "Curves", "A smooth curve for each number.")),
    (None, ("trees", "Trees", "Boosted trees, which find combinations of columns.")),
    (None, ("mlp", "Neural network", "It needs a worker that has PyTorch.")),
    ("image", ("resnet", "Network for images", "It needs a worker that has PyTorch.")),
    ("text", ("word_embedding", "Network of word vectors", "It needs a worker that has PyTorch.")),
    ("text", ("lstm", "Network that reads words in order", "It needs a worker that has PyTorch.")),
]


def interview(ask: Interview, situation: Situation, rows: Table) -> Json:
    """The body of `POST /v1/models`. It means nothing unless `ask.check()` then passes."""
    supervision, features, architecture = situation.supervision(ask, rows), {}, "linear"
    if situation.has_features:
        ask.section("What may the model learn from?", "It reads every column that is not used above.")
        hint = "Tick any that gives the answer away, or that you will not have when you make predictions."
        exclude = ask.some_of(
            "exclude", "Columns to leave out", rows.columns, hint, optional=True, at="/features/exclude"
        )
        features["exclude"], ask.fields["/features"] = exclude, "exclude"
        offered = [option for needs, option in _ARCHITECTURES if needs is None or rows.of_type(needs)]
        architecture = ask.radios("architecture", "Kind of model", offered, guess="linear", at="/architecture")

    ask.section("Name, weights and more", folded=True)
    name = ask.text("name", "Name of the model", "By default it is named after the dataset.", at="/name")
    if supervision and "groups" not in supervision:
        hint = "A row with the weight 3 counts as three rows."
        weights = ask.one_of("weight_column", "Column of weights", rows.of_type("number"), hint, optional=True)
        supervision["weight_column"] = weights
    if supervision.get("kind") in _FIND_THEIR_CLASSES:
        hint = "By default they are the values that occur. With a list, any other value is refused."
        supervision["classes"] = ask.lines("classes", "The classes", hint)
    if situation.has_items:
        hint = "If several rows are about one patient or customer, they are kept together when the model is checked."
        supervision["item_column"] = ask.one_of("item_column", "Column of subjects", rows.columns, hint, optional=True)
    if situation.has_features and (texts := rows.of_type("text")):
        hint = "This adds a pretrained sentence embedding, which the service downloads the first time."
        features["embed"] = ask.some_of(
            "embed", "Texts to read for meaning", texts, hint, optional=True, at="/features/embed"
        )
    request = {"dataset": rows.id, "name": name, "supervision": given(supervision), "features": given(features)}
    return given(request | {"architecture": None if architecture == "linear" else {"name": architecture}})
