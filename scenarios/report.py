"""A report in one HTML file that needs no network: curves, tables, a map and the topics."""

import io
import json
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from betimes.plugins.errors import InputError
from betimes.scenarios.compare import Comparison, margin
from betimes.scenarios.ground import Floats, flatten
from betimes.scenarios.scene import Scene
from betimes.scenarios.summary import Summary
from betimes.scenarios.timeline import lines

# Okabe and Ito's colours, which stay apart for the colour-blind.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"]
CHANCE = "#8a919c"
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": "#c4c9d1",
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "grid.color": "#e8eaee",
    "xtick.color": "#5b6472",
    "ytick.color": "#5b6472",
    "ytick.left": False,
    "axes.labelcolor": "#5b6472",
    "font.size": 9,
    "svg.hashsalt": "betimes",
    "text.parse_math": False,
}
MAP_WIDTH, MAP_HEIGHT = 1000, 720


def _has_regret(comparison: Comparison) -> bool:
    return any(comparison.figures(variant, "judged").any() for variant in comparison.results)


def curves(comparison: Comparison) -> str:
    """Cumulative reward and regret as SVG, with the 95% band of each mean."""
    panels = {
        "rewards": "Cumulative reward (higher is better)",
        "regrets": "Cumulative regret (lower is better)",
    }
    if not _has_regret(comparison):
        del panels["regrets"]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(10, 4 + len(comparison.results) // 4 * 0.2), layout="constrained")
        for axes, (name, title) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            styles = cycle((colour, dashes) for dashes in ("-", "--", ":") for colour in COLOURS)
            for variant in comparison.results:
                runs = comparison.figures(variant, name)
                x = np.linspace(0, comparison.figures(variant, "occasions").mean(), runs.shape[1])
                colour, dashes = (CHANCE, "-") if variant == "random" else next(styles)
                mean, reach = runs.mean(axis=0), margin(runs)
                axes.plot(x, mean, dashes, color=colour, linewidth=2)
                axes.fill_between(x, mean - reach, mean + reach, color=colour, alpha=0.14, linewidth=0)
            axes.set(title=title, xlabel="occasions to speak", xmargin=0)
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        figure.legend(axes.lines, comparison.results, loc="outside lower center", ncols=4, frameon=False)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def _map(scene: Scene) -> dict[str, Any] | None:
    """Paths and circles in the pixels of an SVG, with north up."""
    places = np.array([(pin.item.lat, pin.item.lon) for pin in scene.pins], float).reshape(-1, 2)
    everything = np.concatenate([places, *scene.trips])
    if not len(everything):
        return None
    origin = everything[0]
    plane = flatten(origin, everything)
    low, high = plane.min(axis=0), plane.max(axis=0)
    size = np.maximum(high - low, 200) * 1.1
    scale = min(MAP_HEIGHT / size[0], MAP_WIDTH / size[1])
    height = max(size[0] * scale, 240)

    def pixels(positions: Floats) -> Any:
        north, east = np.moveaxis((flatten(origin, positions) - (low + high) / 2) * scale, -1, 0)
        return np.stack([MAP_WIDTH / 2 + east, height / 2 - north], axis=-1).round(1).tolist()

    def path(points: Any) -> str:
        return "M" + " ".join(f"{x},{y}" for x, y in points)

    most = max([1, *(pin.suggested for pin in scene.pins)])
    bar = 10 ** np.floor(np.log10(MAP_WIDTH / 4 / scale))
    return {
        "width": MAP_WIDTH,
        "height": round(height),
        "streets": "".join(map(path, pixels(scene.streets))),
        "trips": [path(pixels(trip)) for trip in scene.trips],
        "pins": [
            (pin, x, y, round(2 + 8 * (pin.suggested / most) ** 0.5, 1))
            for pin, (x, y) in sorted(
                zip(scene.pins, pixels(places), strict=True), key=lambda p: p[0].suggested
            )
        ],
        "bar": (round(bar * scale), f"{bar / 1000:g} km" if bar >= 1000 else f"{bar:g} m"),
    }


def write_report(summary: Summary, folder: Path) -> Path:
    """Write report.html, and beside it curves.svg and summary.json."""
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    run, svg = summary.first_run, curves(summary.comparison)
    page = pages.get_template("report.html").render(
        summary=summary,
        run=run,
        curves=svg,
        has_regret=_has_regret(summary.comparison),
        map=run.scene and _map(run.scene),
        timelines={user: [*lines(moments, len(moments))] for user, moments in run.timelines.items()},
    )
    files = {"report.html": page, "curves.svg": svg, "summary.json": json.dumps(summary.record(), indent=2)}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror}.") from error
    return folder / "report.html"
