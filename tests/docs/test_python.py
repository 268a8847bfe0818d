import json
import subprocess
import sys

import pytest

from tests.docs.markdown import ROOT, blocks, run_page


@pytest.mark.faults
def test_the_examples_run_and_the_saved_model_is_imported(served, tmp_path):
    (fitting := tmp_path / "fitting").mkdir()
    (fitting / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(blocks("docs/python.md", "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=fitting, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    summary, labels, _, level = done.stdout.splitlines()
    assert (summary.startswith("No check found a fault."), labels, level) == (True, "['yes']", "sound")

    (fitting / "churn.json").rename(tmp_path / "churn.json")
    assert json.loads(run_page("docs/python.md", served, tmp_path)[0])["imported"]
