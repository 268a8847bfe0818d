"""Markdown tables, printed a row at a time."""


def table(*header):
    """Prints the header, and gives the function that prints a row."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    return lambda *cells: print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Targets:
    """Formats figures, and remembers whether all were within their bounds."""

    def __init__(self):
        self.met = True

    def cell(self, text, within):
        self.met &= bool(within)
        return text if within else f"{text}, **missed**"
