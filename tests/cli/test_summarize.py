import json
import sys

import numpy as np
import pandas as pd
import pytest

from meanmap.cli.main import main

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "customer_id": [f"c{number}" for number in range(80)],
        "income": RANDOM.normal(40_000, 9000, 80).round(2),
        "town": ["Aa"] * 40 + ["Bb"] * 34 + ["Tiny"] * 3 + ["Wee"] * 3,
        "joined": pd.date_range("2020-01-01", periods=80).astype(str),
        "late": ["no", "yes", "no", ""] * 20,
    }
)


@pytest.fixture
def summarize(tmp_path, monkeypatch, capsys):
    def run(*arguments, frame=FRAME, **written):
        frame.to_csv(tmp_path / "rows.csv", index=False, **written)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["meanmap", "summarize", *arguments])
        main()
        return capsys.readouterr()

    return run


def test_it_writes_aggregates_and_says_what_it_left_out(summarize, tmp_path):
    out, warnings = summarize("rows.csv", "--column", "late", sep=";", decimal=",")
    summary, labelled = json.loads(out), FRAME[FRAME.late != ""]
    income, town = summary["columns"]
    assert (summary["format"], summary["version"]) == ("meanmap-summary", 1)
    assert (income["centre"], income["scale"]) == pytest.approx((labelled.income.mean(), labelled.income.std(ddof=0)))
    assert [(group["label"], group["rows"]) for group in summary["groups"]] == [("no", 40), ("yes", 20)]
    late_income = summary["groups"][1]["sums"][0] * income["scale"] + 20 * income["centre"]
    assert late_income == pytest.approx(FRAME.income[FRAME.late == "yes"].sum())
    assert town["pools_rare"] and not any(secret in out for secret in ("Tiny", "Wee", "c17", "2020-"))
    assert all(word in warnings for word in ("customer_id", "joined", "town", "20 of 80 rows"))
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_its_options_choose_columns_and_the_smallest_group(summarize, tmp_path):
    options = json.dumps({"missing": ["Wee"]})
    summarize("rows.csv", "--column", "late", "--include", "town", "--min-rows", "1", "--options", options, "-o", "s")
    [town] = json.loads((tmp_path / "s").read_text())["columns"]
    assert town["levels"] == ["Aa", "Bb", "Tiny"] and town["flags_missing"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv", "--column", "late"], "absent.csv: No such file"),
        (["rows.csv", "--column", "lat"], "Did you mean 'late'"),
        (["rows.csv", "--column", "late", "--shared", "twon"], "Did you mean 'town'"),
        (["rows.csv", "--column", "late", "--min-rows", "21"], "'yes' has 20 rows"),
        (["rows.csv", "--column", "late", "--min-rows", "0"], "--min-rows must"),
        (["rows.csv", "--column", "late", "--include", "joined"], "can be summarised"),
        (["rows.csv", "--column", "late", "--options", "{"], "--options"),
    ],
)
def test_a_refusal_is_one_sentence_and_no_file(summarize, tmp_path, arguments, words):
    with pytest.raises(SystemExit, match=words):
        summarize(*arguments, "-o", "summary.json")
    assert not (tmp_path / "summary.json").exists()
