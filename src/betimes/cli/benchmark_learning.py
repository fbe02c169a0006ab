"""`betimes benchmark learning`."""

import json
from collections.abc import Callable
from typing import Any

import click


def _ratio(figures: dict[str, Any]) -> str:
    mean, _, high = figures["ratio"].values()
    return f"{mean:.2f}" + ("" if high in (None, mean) else f" ± {high - mean:.2f}")


TABLES: dict[str, Callable[[dict[str, Any]], str]] = {
    "Reward": lambda figures: f"{figures['reward']:,.0f}",
    "Regret": lambda figures: f"{figures['regret']:,.0f}",
    "Regret as a multiple of the default's, with 95% intervals": _ratio,
}


@click.command()
@click.argument("scenarios", nargs=-1)
@click.option("--ablations", is_flag=True, help="Also change the learner's parts, one at a time.")
@click.option("--runs", type=click.IntRange(1, 1000), default=3, help="How many seeds; 3 by default.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, help="The first seed; 0 by default.")
@click.option("--jobs", type=click.IntRange(1), help="How many processes; one a core by default.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def learning(
    scenarios: tuple[str, ...], ablations: bool, runs: int, seed: int, jobs: int | None, as_json: bool
) -> None:
    """Play the default learner, random choice and Vowpal Wabbit (if installed) on the same trips.

    SCENARIOS are files or bundled names: by default paper, drift, newcomers and habits.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from betimes.cli.simulate import play, read
    from betimes.scenarios.benchmarks.learning import WORLDS, contestants, standings, with_hindsight

    worlds, found = {name: read(name, ()) for name in scenarios or WORLDS}, {}
    for name, world in worlds.items():
        if not (world.people or world.checkins):
            raise click.ClickException(f"{name} has only scripted users, so there is no regret to measure.")
    for name, world in worlds.items():
        played = play(contestants(world, ablations=ablations), range(seed, seed + runs), jobs, scenes=False)
        found[name] = standings(with_hindsight(played))
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    for title, cell in TABLES.items():
        table = Table("policy", *(Column(name, justify="right") for name in found), box=box.SIMPLE_HEAD)
        for policy in next(iter(found.values())):
            table.add_row(policy, *(cell(column[policy]) for column in found.values()))
        console.print(title, style="bold")
        console.print(table)
