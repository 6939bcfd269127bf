"""Bars for flowc, its peers and the floor, as SVG. Each panel has its own linear scale."""

from html import escape

from benchmarks.players import NAMES

PANELS = [
    "A turn, in memory",
    "A turn, on SQLite, `synchronous=full`",
    "Process start to first reply",
    "Memory after the first reply",
]
PANEL_WIDTH, PANEL_HEIGHT = 420, 140
LEFT, LONGEST, ROW = 96, 240, 24
OURS, OTHERS = "#1a7f64", "#a8b1bb"


def chart(figures):
    width, height = 2 * PANEL_WIDTH, 2 * PANEL_HEIGHT + 12
    lines = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            ' font-family="sans-serif" font-size="13" fill="#1f2328">'
        ),
        f'<rect width="{width}" height="{height}" rx="6" fill="white"/>',
    ]
    for number, measure in enumerate(PANELS):
        row, column = divmod(number, 2)
        place = f"{column * PANEL_WIDTH} {row * PANEL_HEIGHT}"
        shown = [figure for figure in figures if figure.measure == measure]
        lines += [f'<g transform="translate({place})">', *_panel(shown), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _panel(figures):
    first = figures[0]
    costs = {f.baseline: f.theirs for f in figures if f.baseline in NAMES.values()}
    costs["flowc"] = first.ours
    title = escape(first.measure.replace("`", ""))
    yield f'<text x="16" y="28" font-weight="bold">{title}</text>'
    for number, name in enumerate(sorted(costs, key=costs.get)):
        top = 42 + number * ROW
        length = max(1, round(LONGEST * costs[name] / max(costs.values())))
        fill = OURS if name == "flowc" else OTHERS
        label = first.show(costs[name])
        yield f'<text x="{LEFT - 8}" y="{top + 13}" text-anchor="end">{name}</text>'
        yield f'<rect x="{LEFT}" y="{top}" width="{length}" height="17" fill="{fill}"/>'
        yield f'<text x="{LEFT + length + 6}" y="{top + 13}">{label}</text>'
