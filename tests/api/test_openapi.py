import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness.processes import meanmap
from harness.service import ok, service
from tests.support.people import LABELS, customers

DOCUMENT = Path(__file__).parents[2] / "openapi.yaml"

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_committed_document_is_the_one_that_the_code_gives():
    assert meanmap("openapi").stdout.splitlines() == DOCUMENT.read_text().splitlines(), "run `make openapi`"


@pytest.mark.faults
def test_schemathesis_finds_no_server_error_and_no_answer_that_breaks_the_schema(tmp_path, postgres):
    """On PostgreSQL, which is the stricter about what text it takes. Reads and predictions are aimed at real things."""
    with service(tmp_path, database_url=postgres.new_database(), api_key="key") as api:
        model = api.fit(customers(), LABELS)
        batch = api.create("batch-predictions", model=model["id"], dataset=model["dataset"])
        ok(api.put("/v1/aliases/live", json={"model": model["id"]}))
        real = {
            "^/v1/datasets/": {"id": model["dataset"]},
            "^/v1/statistics/": {"id": model["statistic"]},
            "^/v1/jobs/": {"id": model["job"]},
            "^/v1/batch-predictions/": {"id": batch["id"]},
            "^/v1/models/": {"ref": "live"},
            "^/v1/aliases/": {"name": "live"},
            "^/v2/models/": {"name": "live", "version": model["id"]},
        }
        (tmp_path / "schemathesis.toml").write_text("".join(map(aimed_at, real.items())))
        (tmp_path / "openapi.json").write_text(json.dumps(ok(api.get("/openapi.json"))))
        command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", f"--url={api.url}"]
        options = [f"--checks={CHECKS}", "--phases=examples,fuzzing", "--max-examples=10", "--seed=1"]
        options += ["--generation-database=none", "--suppress-health-check=all", "--request-timeout=100", "--no-color"]
        run = subprocess.run(
            [*command, *options, "--header=Authorization: Bearer key"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout[-20_000:] + run.stderr
    assert '"level":"error"' not in api.log.read_text()


def aimed_at(pair):
    pattern, parameters = pair
    values = ", ".join(f'"path.{name}" = "{value}"' for name, value in parameters.items())
    return f'[[operations]]\ninclude-path-regex = "{pattern}"\nexclude-method = "DELETE"\nparameters = {{ {values} }}\n'
