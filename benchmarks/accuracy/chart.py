"""Line charts side by side, as SVG."""

from html import escape

import numpy as np

WIDTH, HEIGHT, LEFT, TOP, GAP = 220, 190, 56, 34, 28
STYLES = (("#d55e00", "none"), ("#0072b2", "none"), ("#009e73", "6 4"))  # told apart without colour vision too


def line_charts(frame, panel, line, x, y, x_title):
    """A chart for each value of the column `panel`, with a line for each value of `line`. `y` is a share."""
    panels, lines, ticks = frame[panel].unique(), frame[line].unique(), np.sort(frame[x].unique())
    lowest = np.floor(frame[y].min() * 10) / 10
    width, bottom = LEFT + len(panels) * (WIDTH + GAP), TOP + HEIGHT

    def text(left, top, words, anchor="middle", more=""):
        return f'<text x="{left:.1f}" y="{top:.1f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'

    def path(lefts, tops, colour, dashes="none", weight=2):
        points = " ".join(f"{left:.1f},{top:.1f}" for left, top in zip(lefts, tops, strict=True))
        style = f'fill="none" stroke="{colour}" stroke-width="{weight}" stroke-dasharray="{dashes}"'
        return f'<polyline points="{points}" {style}/>'

    def up(values):
        return np.interp(values, [lowest, 1], [bottom, TOP])

    shares = np.arange(round(lowest * 10), 11) / 10
    shapes = [text(LEFT - 8, up(share) + 4, f"{share:.1f}", "end") for share in shares]
    shapes.append(text(-(TOP + HEIGHT / 2), 16, y, more='transform="rotate(-90)"'))
    for number, name in enumerate(panels):
        left = LEFT + number * (WIDTH + GAP)
        lefts = np.interp(ticks, ticks[[0, -1]], [left, left + WIDTH])
        shapes += [path([left, left + WIDTH], [up(share)] * 2, "#ddd", weight=1) for share in shares]
        shapes += [text(at, bottom + 17, f"{tick:g}") for at, tick in zip(lefts, ticks, strict=True)]
        shapes.append(text(left + WIDTH / 2, TOP - 12, name, more='font-weight="bold"'))
        shapes.append(text(left + WIDTH / 2, bottom + 35, x_title))
        for label, style in zip(lines, STYLES, strict=True):
            own = frame[(frame[panel] == name) & (frame[line] == label)].sort_values(x)
            shapes.append(path(lefts, up(own[y]), *style))
    for number, (label, style) in enumerate(zip(lines, STYLES, strict=True)):
        left, top = width / 2 + 140 * (number - len(lines) / 2), bottom + 60
        shapes += [path([left, left + 26], [top] * 2, *style), text(left + 32, top + 4, label, "start")]
    size = f'viewBox="0 0 {width} {bottom + 76}" width="{width}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
