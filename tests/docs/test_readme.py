import json
import re

import pytest

from tests.docs.markdown import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_first_screen_leads_to_predictions(served, tmp_path):
    from_totals, from_noisy_labels = map(json.loads, run_page("README.md", served, tmp_path))
    assert from_totals["labels"] == ["yes", "no"]
    assert from_noisy_labels["labels"] == ["yes", "no"]


def links(page):
    return [(page.parent / target).resolve() for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_in_the_readme_and_its_links_lead_somewhere(page):
    assert page == PAGES[0] or page.resolve() in links(PAGES[0])
    assert [target for target in links(page) if not target.exists()] == []
