"""A wheel, built from just the files that the Dockerfile copies, and run far from the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.processes import environment
from harness.service import service
from tests.support.people import customers, in_bags

pytestmark = pytest.mark.faults

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def copy_as_the_dockerfile_does(context):
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for line in re.findall(r"^COPY (?!--from)(.+)", DOCKERFILE, re.MULTILINE):
        *sources, target = line.split()
        assert set(sources) <= set(let_in)
        for source in map(ROOT.joinpath, sources):
            (shutil.copytree if source.is_dir() else shutil.copy)(source, context / target)


def test_an_installed_wheel_migrates_runs_the_main_job_and_serves_its_pages(tmp_path):
    (context := tmp_path / "context").mkdir()
    copy_as_the_dockerfile_does(context)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target=wheel"], cwd=context, check=True)
    (wheel,), installed = context.glob("dist/*.whl"), tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, f"--target={installed}", wheel], check=True)
    shutil.rmtree(context)

    with service(tmp_path / "home", program=["env", f"PYTHONPATH={installed}", installed / "bin/meanmap"]) as api:
        frame, counts = in_bags(customers(1000))
        model = api.fit(frame, {"kind": "proportions", "bag_column": "bag", "counts": counts})
        fresh = customers(300, seed=1)
        assert (api.predict(model["id"], fresh)["labels"] == fresh.churned).mean() > 0.7
        for page in ("/", "/docs", f"/v1/models/{model['id']}/report"):
            assert api.get(page).status_code == 200
        assert api.post("/console/examples", data={"example": "voters"}).status_code == 303

        check = json.loads(re.search(r"^HEALTHCHECK .*\n +CMD (.+)", DOCKERFILE, re.MULTILINE)[1])
        check = [sys.executable, *(word.replace("8000", str(api.base_url.port)) for word in check[1:])]
        assert subprocess.run(check, env=environment()).returncode == 0
    assert subprocess.run(check, env=environment(), capture_output=True).returncode == 1
    assert (installed / "meanmap/store/migrations/env.py").exists()
