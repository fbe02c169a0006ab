"""`betimes benchmark`"""

import json
import sys
from typing import Any

import click

from betimes.cli.benchmark_learning import learning
from betimes.scenarios.benchmarks.speed import PARTS, USUAL, Figure, Skipped, measure


@click.group(commands=[learning])
def command() -> None:
    """Measure learning quality and speed."""


def _line(figure: Figure) -> str:
    what, value, unit, least, most = figure
    line = f"  {what:60}{value:>10{',.0f' if value >= 1000 else '.3g'}} {unit:7}"
    if least is None and most is None:
        return line.rstrip()
    target = f"at most {most:.3g}" if least is None else f"at least {least:.3g}"
    return f"{line}{target:15}{click.style('MISSED', fg='red') if figure.missed else 'met'}"


@command.command(epilog="\b\nParts:\n" + "\n".join(f"  {name:12}{job}" for name, job in PARTS.items()))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)), metavar="[PART]...")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option(
    "--quick", is_flag=True, help="Only see that it runs: a hundredth of the sizes, and no targets."
)
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), default=30, help="Of the soak; 30 by default."
)
def speed(parts: tuple[str, ...], as_json: bool, quick: bool, minutes: float) -> None:
    """Time Betimes on synthetic inputs, and exit with 1 if a target is missed.

    It needs two idle cores, and writes its stores to the folder for temporary files.
    """
    figures: list[dict[str, Any]] = []
    skipped: dict[str, str] = {}
    for part in dict.fromkeys(parts or USUAL):
        click.secho(f"{part}: {PARTS[part]}", bold=True, err=as_json)
        try:
            for figure in measure(part, quick=quick, minutes=minutes):
                figures.append({"part": part, **figure._asdict(), "missed": figure.missed})
                click.echo(_line(figure), err=as_json)
        except Skipped as reason:
            skipped[part] = str(reason)
            click.echo(f"  Skipped. {reason}", err=as_json)
    if as_json:
        click.echo(json.dumps({"figures": figures, "skipped": skipped}, indent=2))
    sys.exit(any(figure["missed"] for figure in figures))
