"""Made-up exports of labelling tools, and the other ways in which JSON holds a table."""

import io
import json
import zipfile

import pandas as pd
import pytest

from meanmap.core.limits import Limits
from meanmap.core.tally import Reading
from meanmap.tables import ReadOptions
from tests.tables.support import parquet, read, refusal

PATH = "annotations.result.value.choices"


def annotation(worker, *choices):
    return {"completed_by": worker, "result": [{"value": {"choices": list(choices)}}] if choices else []}


TASKS = [
    {"id": 1, "data": {"text": "fine"}, "annotations": [annotation(7, "Pos"), annotation(8, "Neg")]},
    {"id": 2, "data": {"text": "skipped"}, "annotations": [annotation(7)]},
    {"id": 3, "data": {"text": "new"}, "annotations": []},
    {"id": 4, "data": {"text": "poor"}, "annotations": [annotation(9, "Neg")]},
]
FLAT = pd.json_normalize(TASKS)


@pytest.mark.parametrize(
    "content",
    [
        TASKS,
        json.dumps(TASKS, indent=1),
        "\n".join(map(json.dumps, TASKS)),
        parquet(**pd.DataFrame(TASKS).to_dict("list")),
        FLAT.assign(annotations=FLAT.annotations.map(json.dumps)).to_csv(index=False),
        FLAT.to_csv(index=False),
    ],
    ids=["request", "array", "lines", "parquet", "json in csv", "python in csv"],
)
def test_a_path_gives_a_row_for_each_vote(content, monkeypatch):
    monkeypatch.setattr("meanmap.tables.formats.json._TABLE_CELLS", 6)
    dataset = read(content, explode=PATH)
    assert set(dataset.types) == {"id", "data.text", "annotations.completed_by", PATH}
    assert dataset.text("data.text") == ["fine", "fine", "skipped", "new", "poor"]
    assert dataset.numbers("annotations.completed_by") == [7, 8, 7, None, 9]
    assert dataset.text(PATH) == ["Pos", "Neg", "", "", "Neg"]


def test_lists_side_by_side_are_paired():
    rows = [{"n": 1, "label": ["a", "b"], "user": [7, 8]}, {"n": 2, "label": ["b"], "user": [8]}]
    for content in (rows, pd.DataFrame(rows).to_csv(index=False), "n,label,user\n1,['a' 'b'],[7 8]\n2,['b'],[8]\n"):
        dataset = read(content, explode=["label", "user"])
        assert list(zip(dataset.text("label"), dataset.text("user"), strict=True)) == [
            ("a", "7"),
            ("b", "8"),
            ("b", "8"),
        ]
        assert dataset.frame.tally(Reading("user", "label")).values == ([7, 8],)
    assert "row 1" in refusal([rows[0], rows[1] | {"user": [7, 8]}], explode=["label", "user"]).detail


def test_a_wrong_path_is_refused_and_the_right_one_named():
    assert "Did you mean 'annotations.result'" in refusal(TASKS, explode="annotations.reslt").detail
    with pytest.raises(Exception, match=f"`explode`: '{PATH}'"):
        read(TASKS).profile.column("annotations[0].result[0].value.choices[0]")


def test_exploding_keeps_to_the_limit_on_expansion():
    rows = [{"text": "x" * 10_000, "votes": [1] * 1000}]
    for limits in (Limits(max_expanded_bytes=10**6), Limits(max_body_bytes=10**6, max_expansion_ratio=10)):
        assert refusal(rows, limits, explode="votes").code == "expanded_too_large"


SPLIT = {"columns": ["a", "b"], "data": [[1, "x"], [2, "y"]]}
LINES = '{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}'


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"dataframe_split": SPLIT, "params": {"top": 1}}),
        json.dumps({"input_data": SPLIT | {"index": [0, 1]}}),
        json.dumps({"inputs": {"a": [1, 2], "b": ["x", "y"]}}),
        json.dumps({"columns": ["a", "b"], "rows": SPLIT["data"]}),
        json.dumps({"fields": [{"name": "a"}, {"name": "b"}], "values": SPLIT["data"]}),
        f"// exported 2026-01-01\n{LINES}",
        f"# made up, by a script\r\n\r\n{LINES}\n# end",
        LINES.replace("\n", "\n// a, b\n"),
        '// rows\n[\n {"a": 1, "b": "x"}, // first\n {"a": 2, "b": "y"}\n]',
    ],
)
def test_layouts_and_comments(text):
    dataset = read(text)
    assert (list(dataset.types), dataset.numbers("a"), dataset.text("b")) == (["a", "b"], [1, 2], ["x", "y"])
    matrix, _ = dataset.encoder().encode_file(text.encode(), ReadOptions(), Limits())
    assert matrix.to_array().tolist() == dataset.encoded(dataset.encoder()).tolist()


def test_a_comment_may_cross_a_block(monkeypatch):
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 25)
    assert read(LINES.replace("\n", '\n// not this one, which is long: {"a": 9}\n')).numbers("a") == [1, 2]


@pytest.mark.parametrize("above", ["Exported today", "/* 1 */", "-- rows, made up", "Here it is:\n```json"])
@pytest.mark.parametrize("rows", [LINES, json.dumps(TASKS, indent=2)], ids=["lines", "array"])
def test_other_text_above_json_is_refused_by_line(above, rows):
    problem = refusal(f"{above}\n{rows}")
    assert (problem.code, problem.places[0].line) == ("invalid_json", 1)


def test_a_table_with_json_in_its_cells_stays_a_table():
    assert read('meta\ty\n{"a": 1}\tno\n{"a": 2}\tyes\n').text("y") == ["no", "yes"]
    table = pd.DataFrame({"meta": [json.dumps([{"a": 1}], indent=0)] * 2, "y": [0, 1]})
    assert read(table.to_csv(index=False)).numbers("y") == [0, 1]


def test_a_saved_request_brings_its_options_unless_others_are_stated():
    request = json.dumps({"options": {"missing": [-1]}, "rows": [{"a": 1}, {"a": -1}]})
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("request.json", request)
    assert read(file.getvalue()).numbers("a") == [1, None]
    assert read(request, missing=[1]).numbers("a") == [None, -1]
    assert read('{"options": {"page": 1}, "rows": [{"a": -1}]}').numbers("a") == [-1]


def test_a_request_to_join_is_no_table():
    assert "join" in refusal('{"concat": ["ds_1", "ds_2"]}').detail


def test_rows_win_over_lists_beside_them():
    assert read('{"data": {"pages": [7, 8, 9]}, "users": [{"a": 1}, {"a": 2}]}').numbers("a") == [1, 2]
