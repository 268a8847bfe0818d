"""Made-up files whose rows are short, or whose header, separator or signs are open to doubt."""

import csv
import io

import pytest

from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.core.tally import Reading
from meanmap.tables import ReadOptions
from tests.tables.support import column, read, refusal


def batch(numbers, note, quoting=csv.QUOTE_ALL, separator=","):
    """As Mechanical Turk writes it: no row has a cell for the last two columns."""
    writer = csv.writer(text := io.StringIO(), quoting=quoting, delimiter=separator)
    writer.writerow(["HITId", "Note", *(f"C{n}" for n in range(numbers)), "Text", "Label", "Approve", "Reject"])
    for row in range(12):
        writer.writerow([f"H{row}", note, *range(row, row + numbers), f"sample text {row}", ["no", "yes"][row % 2]])
    return text.getvalue()


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize(("note", "separator"), [("Batch:1;", ","), ("a|b|c", ","), ("a, b", "\t"), ("a|b", ";")])
@pytest.mark.parametrize("numbers", [0, 10])
def test_rows_that_all_omit_the_last_cells(numbers, note, separator, quoting):
    dataset = read(batch(numbers, note, quoting, separator))
    assert (dataset.read_as.separator, len(dataset.types), list(dataset.warnings)) == (
        separator,
        6 + numbers,
        ["cells_omitted"],
    )
    assert (dataset.text("Label"), dataset.text("Reject")) == (["no", "yes"] * 6, [""] * 12)


def test_two_such_files_joined():
    assert read(batch(1, "x") * 2).numbers("C0") == [*range(12)] * 2


def test_rows_of_several_lengths_need_the_option():
    text = batch(1, "x") + '"H12","x","12","more","no","x"\n'
    assert "Line 14" in (detail := refusal(text).detail) and "`pad_rows`" in detail
    assert read(text, pad_rows=True).text("Approve") == [""] * 12 + ["x"]
    assert read('[["a", "b", "c"], [1, 2, 3], [4, 5], [6, 7, 8], [9, 1, 2]]', pad_rows=True).numbers("c") == [
        3,
        None,
        8,
        2,
    ]


def test_a_prediction_may_not_omit_an_input():
    encoder = read("a,b,c\n1,2,3\n4,5,7\n").encoder()
    assert len(encoder.encode_file(b"a,b,c,note\n1,2,3\n4,5,6\n", ReadOptions(), Limits())[0]) == 2
    with pytest.raises(Refusal, match="Line 2 has 2 cells"):
        encoder.encode_file(b"a,b,c\n1,2\n4,5\n", ReadOptions(), Limits())


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("name,price, EUR,n\na,1,2\nb,3,4\n", "Line 2 has 3 cells"),
        ("sepal length width\n1 2\n3 4\n5 6\n" + "7 8\n" * 9, "Line 2 has 2 cells"),
        ("Orders,by,shop\nshop,n\na,1\nb,2\n", "Line 2 has 2 cells"),
        ("review\ngood value, came early\npoor fit, sent back\nvery good, will keep\n", "`header_row`"),
        ("text\nred,pos\nblue,neg\ngreen,pos\ngrey,neg\n", "`header_row`"),
        ("text,\nred,pos\nblue,neg\ngreen,pos\ngrey,neg\n", "`header_row`"),
        (",age\nAnn,34\nBob,unknown\nCy,51\nDi,28\nEd,44\n", "`header_row`"),
        ("id,tags|more,a,b\n" + "".join(f"r{n},x|y,{n},1\n" for n in range(5)), "`separator`"),
        ("GEO,NAME,B1\nGeography,Area,Total\n" + "".join(f"14US{n},Tract {n},{n}\n" for n in range(8)), "`data_row`"),
    ],
)
def test_weak_evidence_is_refused(content, named):
    assert named in refusal(content).detail


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Reviews\ntext,label\nred,pos\nblue,neg\ngreen,pos\ngrey,neg\n", ["text", "label"]),
        ("Reviews\nid,text\nr1,red\nr2,blue\n", ["id", "text"]),
        ("Reviews\nname,text\nAnn,too small\nBo,came late\n", ["name", "text"]),
        ("Reviews\n\nname,city\nAnn,Lyon\nBo,Oslo\n", ["name", "city"]),
        ("Reviews,\nname,city\nAnn,Lyon\nBo,Oslo\n", ["name", "city"]),
        ("Sales, north, 2024\nprice, EUR;n\n1,5;2\n2,5;3\n3,5;4\n", ["price, EUR", "n"]),
        (
            "id,name,age\nr0,Ann Lee,unknown\n" + "".join(f"r{n},Bo {n}x,{n}\n" for n in range(1, 8)),
            ["id", "name", "age"],
        ),
        (",Report\nname,age\nAnn,34\nBo,51\n", ["name", "age"]),
        ("x,y,z,w\tn\n" + "1,2,3,4\t5\n" * 4, ["x,y,z,w", "n"]),
        ("ward,yes,no\nA,*,<10\nB,3,4\nC,5,6\nD,7,8\n", ["ward", "yes", "no"]),
    ],
)
def test_strong_evidence_is_enough(content, names):
    assert list(read(content).types) == names


@pytest.mark.parametrize("note", ["Reviews, by shop\n", "Exported,2024-01-31\nRows,10\n\n", ""])
def test_a_note_as_wide_as_a_table_of_words_is_pointed_out(note):
    rows = "".join(f"{name} liked it,{label}\n" for name, label in zip("ABCDEFGHIJ", "ab" * 5, strict=True))
    assert ("header_assumed" in read(f"{note}text,label\n{rows}").warnings) == bool(note)


INCOMES = [41000, 52000, 63000, 38000]


@pytest.mark.parametrize(("low", "high", "separator"), [("2,500-", "250,000+", ","), ("2500-", "$250000+", ";")])
def test_top_and_bottom_codes_count_as_their_numbers(low, high, separator):
    content = column(*INCOMES, low, high, separator=separator)
    dataset = read(content)
    assert dataset.numbers("x") == [*INCOMES, 2500, 250_000]
    assert dataset.text("x")[-2:] == [low, high] and high in dataset.warnings["bounds_assumed"]
    encoder = dataset.encoder("n")
    assert encoder.encode_file(content.encode(), ReadOptions(), Limits())[0].dense == pytest.approx(
        dataset.encoded(encoder)[:, :1]
    )

    alone = [encoder.encode_records([{"x": cell}]) for cell in (high, 250_000, low, -2500)]
    alone += [encoder.encode_file(column(cell).encode(), ReadOptions(), Limits()) for cell in (high, low)]
    assert [x.dense[0, 0] for x, _ in alone] == pytest.approx([alone[n][0].dense[0, 0] for n in (1, 1, 3, 3, 1, 3)])
    assert [any(each.code == "negative_assumed" for each in found) for _, found in alone] == [0, 0, 1, 0, 0, 1]


def test_a_bottom_code_alone_could_be_negative():
    content = column(*INCOMES, "2,500-")
    assert (refusal(content).code, "`bounds`" in refusal(content).detail) == ("ambiguous_sign", True)
    options = [{"bounds": True}, {"bounds": {"x": False}}, {"missing": {"x": ["2,500-"]}}]
    assert [read(content, **each).numbers("x")[-1] for each in options] == [2500, -2500, None]
    refund = read(column(*INCOMES, "2,517-"))
    assert refund.numbers("x")[-1] == -2517 and "`bounds`" in refund.warnings["negative_assumed"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [([50, "20-", "30-"], [50, -20, -30]), ([5, "20-"], [5, -20]), ([50, "12.50-"], [50, -12.5]), ([5, "3-"], [5, -3])],
)
def test_an_accountants_minus_stays_one(cells, numbers):
    dataset = read(column(*cells))
    assert (dataset.numbers("x"), dataset.warnings) == (numbers, {})


def test_missing_for_one_column():
    dataset = read("b,label\n-1,0\n2,-1\n-1,1.0\nNA,-1.0\n", missing={"Label": -1})
    assert dataset.numbers("b") == [-1, 2, -1, None]
    assert dataset.frame.tally(Reading("label", "label")).values == ([0, 1, None],)
    assert refusal("a\n1\n", missing={"b": []}).code == "unknown_column"
