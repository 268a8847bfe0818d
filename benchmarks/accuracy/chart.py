"""Line charts side by side, as SVG."""

import io

from matplotlib import style
from matplotlib.figure import Figure

LINES = (("#d55e00", "solid"), ("#0072b2", "dashdot"), ("#009e73", "dashed"))  # told apart without colour vision too
STYLE = {
    "svg.fonttype": "none",  # text stays text, which is far smaller than its outlines
    "svg.hashsalt": "meanmap",  # ids are otherwise random
    "font.sans-serif": ["DejaVu Sans"],
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titleweight": "bold",
    "grid.color": "#dddddd",
}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@style.context(["default", STYLE])
def line_charts(frame, panel, line, x, y, x_title):
    """A chart for each value of the column `panel`, with a line for each value of `line`. `y` is a share."""
    panels, labels = frame.groupby(panel, sort=False), frame[line].unique()
    figure = Figure(figsize=(2.8 * len(panels), 3.2), layout="constrained")
    charts = figure.subplots(ncols=len(panels), sharey=True, squeeze=False)[0]
    for chart, (name, rows) in zip(charts, panels, strict=True):
        for label, (colour, dashes) in zip(labels, LINES, strict=True):
            own = rows[rows[line] == label].sort_values(x)
            chart.plot(own[x], own[y], color=colour, linestyle=dashes, label=label)
        chart.set(title=name, xlabel=x_title, xticks=frame[x].unique())
    charts[0].set(ylabel=y, ylim=(None, 1))
    figure.legend(handles=charts[0].get_lines(), loc="outside lower center", ncols=len(labels), frameon=False)
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=NO_METADATA)
    return svg.getvalue()
