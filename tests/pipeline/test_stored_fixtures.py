"""Stored forms that the release's fixture lacks still open. Mend the code that fails here, never the fixture."""

import io
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from meanmap.pipeline.source_quality import source_page
from meanmap.tables.frame import Frame, mapped
from meanmap.tables.profile import Profile

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_dataset_of_version_2_keeps_its_images():
    profile = Profile.model_validate_json((FIXTURES / "images/profile.json").read_bytes())
    frame = Frame(profile, [partial(mapped, FIXTURES / "images/part.arrow")], [3])
    *files, missing = frame.select(["photo"], 0)["photo"].to_pylist()
    assert (profile.column("photo").type, missing) == ("image", None)
    assert [Image.open(io.BytesIO(each)).getpixel((0, 0)) for each in files] == [(255, 0, 0), (0, 0, 255)]


def test_a_statistic_keeps_its_sources():
    poor, good = source_page({path.name: path.read_bytes() for path in (FIXTURES / "annotators").iterdir()})["data"]
    assert (poor["name"], good["name"], good["votes"]) == ("poor", "good", 200)
    assert (poor["accuracy"], good["matrix"]["1"]["0"]) == pytest.approx((0.7037, 0.0989), abs=1e-4)
