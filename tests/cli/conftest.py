import pytest

from meanmap.cli import main
from tests.docs.markdown import ROOT
from tests.support.callers import KEY


@pytest.fixture
def run(guarded, monkeypatch, capsys):
    """In this process, which is quicker. Gives what was printed, or raises SystemExit."""

    def run(*arguments, key=KEY):
        monkeypatch.setenv("MEANMAP_URL", guarded.mounted)
        monkeypatch.setenv("MEANMAP_API_KEY", key)
        monkeypatch.setattr("sys.argv", ["meanmap", *map(str, arguments)])
        monkeypatch.chdir(ROOT / "examples")
        main.main()
        return capsys.readouterr()

    return run
