"""`betimes compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from betimes.cli.simulate import Assignment, play, read, scenario_options, show


@click.command()
@click.argument("scenario", default="demo")
@click.option(
    "--models", default="", help="Models, learners or the scenario's variants, as in random,fcnn,camn."
)
@click.option(
    "--sweep",
    type=Assignment(several=True),
    multiple=True,
    help="Try each value, as in agent.nearby.radius_metres=100,400.",
)
@click.option("--runs", type=click.IntRange(1, 1000), default=5, help="How many seeds; 5 by default.")
@scenario_options
def command(
    scenario: str,
    models: str,
    sweep: Sequence[tuple[str, list[Any]]],
    runs: int,
    seed: int,
    changes: Sequence[tuple[str, Any]],
    jobs: int | None,
    as_json: bool,
    out: Path | None,
) -> None:
    """Play several policies on the same trips of SCENARIO, a YAML file or a bundled name."""
    chosen = read(scenario, changes)

    from betimes.scenarios.compare import variants_of
    from betimes.scenarios.summary import Summary

    names = [name.strip() for name in models.split(",") if name.strip()]
    comparison = play(variants_of(chosen, names, dict(sweep)), range(seed, seed + runs), jobs, bool(out))
    best = max(comparison.rows(), key=lambda row: row.reward.mean)
    show(Summary(chosen, comparison, best.variant), as_json, out)
