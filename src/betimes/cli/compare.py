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
@click.option("--ray", metavar="ADDRESS", help="Spread the runs over this Ray cluster, such as auto.")
@scenario_options
def command(
    scenario: str,
    models: str,
    sweep: Sequence[tuple[str, list[Any]]],
    runs: int,
    ray: str | None,
    seed: int,
    changes: Sequence[tuple[str, Any]],
    jobs: int | None,
    as_json: bool,
    out: Path | None,
) -> None:
    """Play several policies on the same trips of SCENARIO, a YAML file or a bundled name."""
    if ray and jobs:
        raise click.UsageError("With --ray each of the cluster's cores takes a run, so leave out --jobs.")
    chosen = read(scenario, changes)

    from betimes.scenarios.compare import variants_of
    from betimes.scenarios.summary import Summary

    names = [name.strip() for name in models.split(",") if name.strip()]
    variants, workers = variants_of(chosen, names, dict(sweep)), None
    if ray:
        from betimes.agent.cluster.connection import ray_tasks

        workers = ray_tasks(ray)
    comparison = play(variants, range(seed, seed + runs), jobs, bool(out), workers=workers)
    best = max(comparison.rows(), key=lambda row: row.reward.mean)
    show(Summary(chosen, comparison, best.variant), as_json, out)
