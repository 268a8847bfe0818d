import re

from tests.docs.markdown import blocks, run_page


def test_the_first_screen_shows_what_its_commands_print(served, tmp_path):
    """Lines may wrap elsewhere, and `...` stands for anything."""
    outputs = run_page("README.md", served, tmp_path, as_on_a_terminal=True)
    for shown, printed in zip(blocks("README.md", "text"), outputs, strict=True):
        pieces = (re.escape("".join(piece.split())) for piece in shown.split("..."))
        assert re.search(".*".join(pieces), "".join(printed.split())), printed
