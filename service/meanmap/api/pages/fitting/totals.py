"""Questions for rows that have no labels, of which only totals are known."""

from meanmap.api.pages.fitting.interview import Interview, Table, given
from meanmap.store.records import Json

_KEY_COLUMNS = 4  # as in state, county, precinct and split
_CLASS_COLUMNS = (
    "Tick one for each class. If you tick only one, the other rows make a second class. You can give each class a name."
)


def in_a_second_file(ask: Interview, rows: Table) -> Json:
    found = ask.tables("totals", "The file of totals", "It has the results of each precinct or campaign.", rows)
    ask.pause()
    table = found[0]
    ask.section("Which bag is each row in?", "A bag is a set of rows with a known total, such as a precinct.")
    bag_column, key = _keys(ask, rows, table)

    ask.section("Where are the totals?")
    long = ("long", "A row for each bag and class", "One column names the class, and another counts it.")
    totals, classes = _class_totals(ask, table, long)
    with ask.under("layout", "long"):
        with ask.side_by_side():
            totals["class_column"] = ask.one_of(
                "class_column", "Column of classes", table.columns, at="totals/class_column"
            )
            totals["count_column"] = ask.one_of(
                "count_column", "Column of counts", table.columns, at="totals/count_column"
            )
        hint = "Such as “Total” or “Registered voters”."
        totals["ignore"] = ask.lines("ignore", "Values that are not classes", hint, at="totals/ignore")
    totals = {"dataset": table.id, "key": None if key == bag_column else key} | totals
    return {"kind": "proportions", "bag_column": bag_column, "totals": given(totals)} | _adjustments(ask, classes)


def by_group(ask: Interview, rows: Table) -> Json:
    ask.section("Who is in each bag?", "A bag is a set of people with a known total. Here each row is one.")
    hint = "Without one, the rows are numbered."
    bag = ask.some_of("bag_column", "Columns that name the bag", rows.columns, hint, optional=True)
    measures = [("counts", "A column of counts for each group"), ("proportions", "A column of shares for each group")]
    ask.radios("groups", "How the groups are given", measures)
    groups: Json = {}
    for measure, noun in (("counts", "count"), ("proportions", "hold the share of")):
        with ask.under("groups", measure):
            label, hint = f"Columns that {noun} each group", "Such as age bands. You can give each group a name."
            groups[measure] = ask.named_columns(f"group_{measure}", label, rows.columns, hint, at=f"groups/{measure}")
    hint = "Needed with shares or with a single group. Those who are in no group then make one more."
    groups["size"] = ask.one_of(
        "size", "Column that counts everyone", rows.columns, hint, optional=True, at="groups/size"
    )

    ask.section("What were the results?")
    totals, classes = _class_totals(ask, rows)
    supervision = {"kind": "proportions", "bag_column": _one_or_several(bag) or "row", "groups": given(groups)}
    return supervision | {"totals": given(totals)} | _adjustments(ask, classes)


def repeated_on_rows(ask: Interview, rows: Table) -> Json:
    bag = ask.some_of("bag_column", "Columns that name the bag", rows.columns, "Such as the precinct or the campaign.")
    hint = "It runs from 0 to 1, and is the same on every row of a bag."
    share = ask.one_of("proportion_column", "Column of the bag's share", rows.columns, hint)
    supervision = {"kind": "proportions", "bag_column": _one_or_several(bag), "proportion_column": share}
    return supervision | {"classes": two_classes(ask, "share", share)}


def overlapping_reports(ask: Interview, rows: Table) -> Json:
    hint = "Each counts the same rows, broken down in its own way. Add them one at a time."
    tables = ask.tables("reports", "Add a report", hint, rows, several=True)
    ask.pause()
    reports = []
    for number, table in enumerate(tables):
        ask.section(table.title)
        at, shared = f"reports/{number}", list(table.shared_with(rows))
        hint = "The rows must have these columns too." if shared else "It shares no column with the rows."
        key = ask.some_of(f"key{number}", "It is broken down by", shared, hint, guess=shared, at=f"{at}/key")
        others = [column for column in table.columns if column not in shared]
        hint = "Such as conversions. With more than two classes, tick one for each."
        counts = ask.some_of(f"counts{number}", "Columns that count the outcome", others, hint, at=f"{at}/counts")
        hint = "Such as clicks. With it, the uploaded rows may be a sample of those that were counted."
        size = ask.one_of(f"rows{number}", "Column that counts all rows", others, hint, optional=True, at=f"{at}/rows")
        by_class = {column: column for column in counts} if counts[1:] else "".join(counts)
        reports.append(given({"dataset": table.id, "key": key, "counts": by_class, "rows": size}))
        ask.fields[f"/supervision/{at}"] = f"counts{number}"
    single = [str(report["counts"]) for report in reports if isinstance(report.get("counts"), str)]
    classes = ["other", single[0]] if len(single) == len(reports) else None
    ask.section("Withheld, scaled or noisy counts", folded=True)
    return {"kind": "marginals", "reports": reports, "classes": classes} | _units(ask)


def two_classes(ask: Interview, measure: str, column: str) -> list[str]:
    """Their names, where one column speaks of the second alone."""
    with ask.side_by_side():
        second = ask.text("second", f"Name of the class with this {measure}", "By default, the column's.", at="classes")
        first = ask.text("first", "Name of the other class", "By default, “other”.")
    return [first or "other", second or column]


def _keys(ask: Interview, rows: Table, totals: Table) -> tuple[str | list[str], str | list[str]]:
    """A column that both files have is offered only if it is the sole one: two may share a name by chance."""
    shared = rows.shared_with(totals)
    guess = next(iter(shared.items())) if len(shared) == 1 else (None, None)
    pairs = [_key_pair(ask, rows, totals, 0, guess)]
    ask.section("A bag is named by several columns", "Such as a county and a precinct. Add the others.", folded=True)
    pairs += [_key_pair(ask, rows, totals, number, (None, None)) for number in range(1, _KEY_COLUMNS)]
    ours, theirs = ([pair[side] for pair in pairs if all(pair)] for side in (0, 1))
    return _one_or_several(ours), _one_or_several(theirs)


def _key_pair(
    ask: Interview, rows: Table, totals: Table, number: int, guess: tuple[str | None, str | None]
) -> tuple[str, str]:
    ours, theirs, more = f"bag_column{number}", f"key{number}", number > 0
    with ask.side_by_side():
        pair = (
            ask.one_of(ours, "Bag column of the rows", rows.columns, optional=more, guess=guess[0], at="bag_column"),
            ask.one_of(
                theirs, "Bag column of the totals", totals.columns, optional=more, guess=guess[1], at="totals/key"
            ),
        )
    if more and any(pair) and not all(pair):
        ask.object_to(theirs if pair[0] else ours, "Pick the matching column in both files, or in neither.")
    return pair


def _class_totals(ask: Interview, table: Table, *layouts: tuple[str, ...]) -> tuple[Json, str | None]:
    """The fields of `totals`; and if a single column is ticked, the name of its class."""
    wide = [("counts", "A column of counts for each class"), ("proportions", "A column of shares for each class")]
    ask.radios("layout", "How the totals are given", [*wide, *layouts], at="totals")
    totals: Json = {}
    single = None
    for measure, label in (("counts", "Columns of counts"), ("proportions", "Columns of shares, from 0 to 1")):
        with ask.under("layout", measure):
            columns = ask.named_columns(measure, label, table.columns, _CLASS_COLUMNS, at=f"totals/{measure}")
        if len(columns) == 1:
            ((single, totals[measure]),) = columns.items()
        else:
            totals[measure] = columns
    return totals, single


def _adjustments(ask: Interview, single: str | None) -> Json:
    hint = "Such as “did not vote”. Give it if the totals leave out some of a bag's rows."
    rest = ask.text("rest_class", "Name for the rows that are not counted", hint)
    ask.section("Withheld, scaled or noisy counts, and small classes", folded=True)
    units = _units(ask)
    hint = "Classes with less than this percentage of the whole become one class, “other”."
    small = ask.percent("pool", "Merge small classes (%)", hint)
    classes: Json = {"classes": [rest or "other", single]} if single else {"rest_class": rest}
    return classes | units | {"pool": {"below": small} if small else None}


def _units(ask: Interview) -> Json:
    withheld = "A count that is empty, or a mark such as <5 or *, then means fewer than this."
    scale, noise = "If the counts are scaled, the value that stands for one row.", "Its standard deviation."
    return {
        "withheld_below": ask.number("withheld_below", "Counts are withheld below", withheld),
        "count_scale": ask.number("count_scale", "One row counts as", scale),
        "count_noise_sd": ask.number("count_noise_sd", "Noise added for privacy", noise),
    }


def _one_or_several(columns: list[str]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else columns
