import re

from meanmap.app.serving.keys import REFRESH_SECONDS
from meanmap.settings import Settings
from meanmap.worker.supervisor import SYNC_SECONDS
from tests.docs.markdown import ROOT


def test_every_setting_has_one_row():
    listed = re.findall(r"\| `MEANMAP_([A-Z_]+)` \|", (ROOT / "docs/settings.md").read_text())
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_what_is_promised_within_two_seconds_is_polled_for_several_times_as_often():
    """Revocations, alias moves and cancellations. tests/operations shows that each arrives, but cannot time it."""
    assert 4 * max(REFRESH_SECONDS, SYNC_SECONDS) <= 2
