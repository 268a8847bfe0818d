import csv
import io
import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pandas as pd
import pytest

from harness.processes import MEANMAP, environment, free_port, meanmap
from harness.service import ok
from tests.docs.markdown import ROOT
from tests.support.callers import KEY, MOST_ROWS
from tests.support.people import LABELS, customers

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def model(guarded):
    return guarded.fit(customers(), LABELS, l2=0.01)["id"]


@pytest.mark.parametrize(
    ("flags", "supervision"),
    [
        ("customers.csv --labels churned", {"kind": "labels", "column": "churned"}),
        ("customers.csv --labels churned --noisy", {"kind": "unknown_noise"}),
        ("customers.csv --labels churned --flip yes=0.3 --flip no=0.1", {"rates": {"yes": 0.3, "no": 0.1}}),
        ("customers.csv --labels churned --positive yes --design single_sample --prior 0.5", {"prior": 0.5}),
        ("voters.csv --bags precinct --totals results.csv --count votes_for", {"bag_column": "precinct"}),
        ('customers.csv --supervision {"kind":"labels","column":"plan"}', {"column": "plan"}),
        ("customers.csv --labels churned --weights tickets", {"kind": "labels", "weight_column": "tickets"}),
    ],
)
def test_flags_spell_the_supervision(guarded, run, flags, supervision):
    printed = run("fit", *flags.split(), "--request", '{"l2": 0.02}')
    made = ok(guarded.get(f"/v1/models/{printed.out.strip()}"))
    assert supervision.items() <= made["supervision"].items() and made["l2"] == 0.02
    assert f"Verdict: {made['verdict']['level']}." in printed.err
    assert printed.err.endswith(f"Report:  {guarded.mounted}/v1/models/{made['id']}/report\n")


def test_shares_in_a_column_and_json_from_a_file(guarded, run, tmp_path):
    frame = customers().sort_values("age").assign(bag=[row // 20 for row in range(400)])
    frame["rate"] = (frame.churned == "yes").groupby(frame.bag).transform("mean")
    frame.to_csv(rows := tmp_path / "rows.csv", index=False)
    (request := tmp_path / "request.json").write_text(json.dumps({"loss": "square"}))
    printed = run("fit", rows, "--bags", "bag", "--share", "rate", "--exclude", "churned", "--request", f"@{request}")
    made = ok(guarded.get(f"/v1/models/{printed.out.strip()}"))
    assert [each["name"] for each in made["inputs"]] == ["age", "spend", "plan"] and made["loss"] == "square"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("customers.csv --labels chruned", "Did you mean 'churned'?"),
        ("absent.csv --labels y", "absent.csv: No such file"),
        (". --labels y", "Is a directory"),
        ("customers.csv --bags plan", "--bags needs --totals"),
        ("customers.csv --bags plan --noisy", "--noisy goes with --labels"),
        ("customers.csv --labels churned --flip 0.3", "CLASS=RATE"),
        ("customers.csv --labels churned --flip yes=30%", "A rate is a number"),
        ("customers.csv --labels churned --flip yes=0.3 --flip yes=0.1", "'yes' is given twice"),
        ('customers.csv --labels churned --request {"dataset":"x"}', "Take it out of --request"),
    ],
)
def test_a_mistake_is_one_message(run, flags, said):
    with pytest.raises(SystemExit) as raised:
        run("fit", *flags.split())
    assert said in raised.value.code and "\n" not in raised.value.code


def test_an_unreliable_model_gets_no_alias(guarded, run, tmp_path):
    customers(seed=3).assign(churned=[row % 2 for row in range(400)]).to_csv(rows := tmp_path / "rows.csv", index=False)
    with pytest.raises(SystemExit, match="unreliable"):
        run("fit", rows, "--labels", "churned", "--alias", "hopeless")
    assert guarded.get("/v1/aliases/hopeless").status_code == 404


def test_predictions_keep_ids_as_written_and_defuse_formulas(guarded, run, model, tmp_path):
    frame = customers(2 * MOST_ROWS + 1, seed=1).drop(columns="churned")
    ids = [f"{row:05}" for row in range(len(frame))]
    frame.assign(id=ids, label='=HYPERLINK("x")', note="a,\nb").to_csv(rows := tmp_path / "rows.csv", index=False)
    printed = run("predict", model, rows, key=guarded.predict_key)
    header, *lines = csv.reader(io.StringIO(printed.out))
    assert header == ["id", "label", "note", "predicted_label", "score", "probability_no", "probability_yes"]
    assert [line[:3] for line in lines] == [[each, '\'=HYPERLINK("x")', "a,\nb"] for each in ids]
    assert [float(line[4]) for line in lines[-9:]] == pytest.approx(guarded.predict(model, frame[-9:])["scores"])
    assert printed.err == f"Scored 301 rows with {model}.\n"


def test_the_columns_are_those_of_a_batch_prediction(guarded, run, tmp_path):
    frame = customers().assign(plan=lambda rows: rows.plan.map({"basic": "=1+1", "plus": "b", "pro": "c"}))
    model = guarded.fit(frame, {"kind": "labels", "column": "plan"}, l2=0.01)
    batch = guarded.create("batch-predictions", model=model["id"], dataset=model["dataset"], keep=["age"])
    frame.to_parquet(rows := tmp_path / "rows.parquet")
    run("predict", model["id"], rows, "--keep", "AGE", "-o", output := tmp_path / "out.csv")
    theirs = pd.read_csv(io.BytesIO(guarded.get(f"/v1/datasets/{batch['output']}/content").content))
    pd.testing.assert_frame_equal(pd.read_csv(output), theirs)


def test_a_late_failure_leaves_the_output_as_it_was(run, model, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("age,spend,plan\n" + "30,80,pro\n" * 400 + "\x1b[2Jold,80,pro\n")
    (output := tmp_path / "out.csv").write_text("yesterday's")
    with pytest.raises(SystemExit, match="Row 400") as raised:
        run("predict", model, rows, "-o", output)
    assert output.read_text() == "yesterday's" and "\x1b" not in raised.value.code


def test_a_missing_key_names_the_variable(run, model):
    with pytest.raises(SystemExit, match="MEANMAP_API_KEY"):
        run("predict", model, "customers.csv", key="")


def test_no_service_is_a_clear_message():
    done = meanmap("fit", EXAMPLES / "customers.csv", "--labels", "churned", url=f"127.0.0.1:{free_port()}")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("meanmap: No service answers at") and done.stderr.count("\n") == 1


def test_a_terminal_shows_progress_while_the_output_stays_an_id(guarded):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [*MEANMAP, "fit", "/dev/stdin", "--labels", "churned"]
    rows, variables = customers().to_csv(index=False).encode(), environment(url=guarded.mounted, api_key=KEY)
    done = subprocess.run(command, input=rows, stdout=subprocess.PIPE, stderr=theirs, env=variables, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"uploading" in shown and b"fitting" in shown and b"%|" in shown
    assert done.stdout.startswith(b"mdl_") and len(done.stdout.split()) == 1


def test_evaluate_promotes_a_better_model_and_no_worse_one(guarded, run, model, tmp_path):
    poor = guarded.fit(customers(), LABELS, l2=10)["id"]
    ok(guarded.put("/v1/aliases/promoted", json={"model": poor}))
    customers(seed=1).to_csv(tmp_path / "later.csv", index=False)
    flags = (tmp_path / "later.csv", "--labels", "churned", "--against", "promoted", "--promote")
    printed = run("evaluate", model, *flags)
    assert json.loads(printed.out)["comparison"]["better"] == model and f"{model} is better" in printed.err
    with pytest.raises(SystemExit, match="so it is worse"):
        run("evaluate", poor, *flags)
    assert ok(guarded.get("/v1/aliases/promoted"))["model"] == model
