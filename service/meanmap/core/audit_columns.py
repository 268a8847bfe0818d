"""The columns of a label audit's table, which goes out to a spreadsheet and comes back as corrections."""

from collections.abc import Sequence

from meanmap.core.names import fold

ROW, PROBABILITY_WRONG = "row", "probability_wrong"
CORRECT_LABEL = "correct_label"  # which `meanmap audit` leaves empty, for whoever checks the rows

_OWN = frozenset([ROW, "given", "suggested", PROBABILITY_WRONG, "consensus", "confidence", CORRECT_LABEL])


def carried_names(columns: Sequence[str]) -> list[str]:
    """What an audit calls these columns of a dataset. Its own keep their names, since `row` is read back."""
    taken = _OWN | set(map(fold, columns))

    def free(name: str) -> str:
        return free(f"dataset_{name}") if fold(name) in taken else name

    return [free(name) if fold(name) in _OWN else name for name in columns]
