"""Results as Markdown tables."""

import pandas as pd


def print_table(title, results, rows, columns, *figures):
    """The mean of each figure, from a list of dicts, by the values of the keys `rows` and `columns`."""
    frame = pd.DataFrame(results)
    means = frame.groupby([rows, columns])[list(figures)].mean()
    headings = list(frame[columns].unique())
    print(f"\n### {title}\n")
    print(f"| {' / '.join(figures)} | " + " | ".join(headings) + " |")
    print("|---" * (1 + len(headings)) + "|")
    for row in frame[rows].unique():
        cells = (means.loc[row, heading] if (row, heading) in means.index else () for heading in headings)
        print(
            f"| {row} | " + " | ".join(" / ".join(f"{mean:.3f}" for mean in cell) for cell in cells) + " |", flush=True
        )
