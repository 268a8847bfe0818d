import json

from tests.docs.markdown import run_page


def test_an_evaluation_and_an_audit(served, tmp_path):
    fitted, suspects = run_page("docs/trust.md", served, tmp_path)
    evaluation = json.loads(fitted.splitlines()[-1])
    assert evaluation["metrics"]["accuracy"]["value"] > evaluation["agreement"]
    assert suspects.replace('"', "").startswith("row,given,suggested,probability_wrong")
