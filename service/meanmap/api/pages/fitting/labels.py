"""Questions for rows that each have a label, or several."""

from meanmap.api.pages.fitting.interview import Interview, Table, given
from meanmap.api.pages.fitting.totals import two_classes
from meanmap.core.names import match
from meanmap.store.records import Json

_MOST_VALUES = 100  # a form with a field for each is of no use beyond this


def clean(ask: Interview, rows: Table) -> Json:
    return {"kind": "labels", "column": _label_column(ask, rows)}


def noisy(ask: Interview, rows: Table) -> Json:
    column = _label_column(ask, rows)
    ask.pause()
    unknown = ("unknown", "No, estimate it", "Some checked rows make the estimate much more certain.")
    ask.radios("rates", "Do you know how often a label is wrong?", [unknown, ("known", "Yes")], guess="unknown")
    with ask.under("rates", "unknown"):
        checked = _checked_rows(ask, [other for other in rows.columns if other != column])
    with ask.under("rates", "known") as known, ask.side_by_side():
        rates = {
            value: ask.percent(f"rate{number}", f"Truly “{value}”", "% that are labelled otherwise")
            for number, value in enumerate(_values(ask, rows, column, "rates"))
        }
    if not known:
        return {"kind": "unknown_noise", "column": column} | checked
    if not given(rates):
        ask.object_to("rates", "Give the rate of at least one class. A class that is left empty is never mislabelled.")
    return {"kind": "noise_rates", "column": column, "rates": given(rates)}


def positives_only(ask: Interview, rows: Table) -> Json:
    column = ask.one_of("column", "Column that marks the known positives", rows.columns)
    ask.pause()
    values = _values(ask, rows, column, "positive")
    hint = "Any other value, or an empty cell, means that the row is not labelled."
    positive = ask.one_of(
        "positive", "Value that marks one", values, hint, guess=None if values[1:] else "".join(values)
    )
    designs = [
        ("single_sample", "From these same rows", "Some of the positives among them happened to be marked."),
        ("case_control", "Separately", "The other rows are a sample of everyone, positives included."),
    ]
    design = ask.radios("design", "How were the positives found?", designs)
    hint = "Count them whether they are marked or not. If you leave it empty, it is estimated."
    prior = ask.percent("prior", "Share of everyone who is truly positive (%)", hint)
    return {"kind": "positive_unlabeled", "column": column, "positive": positive, "design": design, "prior": prior}


def soft(ask: Interview, rows: Table) -> Json:
    layouts = [("each", "A column for each class"), ("one", "One column, for one of two classes")]
    ask.radios("layout", "How the probabilities are given", layouts, "They run from 0 to 1.")
    with ask.under("layout", "each"):
        columns = ask.named_columns(
            "columns", "Columns of probabilities", rows.columns, "You can give each class a name."
        )
        if len(columns) == 1:
            ask.object_to("columns", "Tick a column for every class, or choose “One column”.")
    with ask.under("layout", "one") as one:
        column = ask.one_of("column", "Column of probabilities", rows.columns)
        classes = two_classes(ask, "probability", column)
    return {"kind": "soft_labels"} | ({"column": column, "classes": classes} if one else {"columns": columns})


def votes_in_columns(ask: Interview, rows: Table) -> Json:
    hint = "Tick one for each person, rule or model. An empty cell is no vote."
    return _votes(ask, rows, {"columns": ask.some_of("columns", "Columns of votes", rows.columns, hint)})


def votes_in_rows(ask: Interview, rows: Table) -> Json:
    return _votes(ask, rows, {"votes": _vote_table(ask, rows, rows.columns, None)})


def votes_in_a_second_file(ask: Interview, rows: Table) -> Json:
    found = ask.tables(
        "votes", "The file of votes", "It has a row for each vote: the item, the annotator and the label.", rows
    )
    ask.pause()
    shared = list(found[0].shared_with(rows))
    votes = _vote_table(ask, found[0], shared, shared[0] if len(shared) == 1 else None)
    return _votes(ask, rows, {"votes": {"dataset": found[0].id} | votes})


def _vote_table(ask: Interview, table: Table, keys: list[str], guess: str | None) -> Json:
    hint = "It says what a vote is for." + ("" if keys is table.columns else " Both files must have this column.")
    return {
        "key": ask.one_of("key", "Column that names the item", keys, hint, guess=guess, at="votes/key"),
        "annotator": ask.one_of("annotator", "Column that names the annotator", table.columns, at="votes/annotator"),
        "label": ask.one_of("label", "Column of votes", table.columns, at="votes/label"),
    }


def _votes(ask: Interview, rows: Table, where: Json) -> Json:
    abstain = ask.lines("abstain", "Values that mean no vote", "Such as -1 or “skip”.")
    return {"kind": "annotators"} | where | {"abstain": abstain} | _checked_rows(ask, rows.columns)


def _label_column(ask: Interview, rows: Table) -> str:
    return ask.one_of("column", "Column of labels", rows.columns, "Rows where it is empty are left out.")


def _checked_rows(ask: Interview, columns: list[str]) -> Json:
    audit = "A column with the true class of some rows, which is empty elsewhere."
    recheck = "The same, for rows that were picked in another way, such as for looking wrong."
    return {
        "audit_column": ask.one_of("audit_column", "Rows checked at random", columns, audit, optional=True),
        "recheck_column": ask.one_of("recheck_column", "Other checked rows", columns, recheck, optional=True),
    }


def _values(ask: Interview, rows: Table, column: str, question: str) -> list[str]:
    found = match([column], rows.columns)
    levels = rows.profile.column(found[column]).levels if found else None
    if levels is None or len(levels.counts) > _MOST_VALUES:
        ask.object_to(question, f"The column has more than {_MOST_VALUES} values. Check that it holds the labels.")
        return []
    return [levels.shown(level) for level in sorted(levels.counts)]
