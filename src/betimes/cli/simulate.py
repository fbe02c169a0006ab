"""`betimes simulate`, and the options and output that `betimes compare` shares with it."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import yaml
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from betimes.agent.yamlfile import Loader
from betimes.scenarios.scenario import Scenario, bundled, dotted, load_scenario

# These bring in scikit-learn, which help and a mistake in the file should not wait for.
if TYPE_CHECKING:
    from betimes.scenarios.compare import Comparison
    from betimes.scenarios.live import Service
    from betimes.scenarios.summary import Summary


class Assignment(click.ParamType[tuple[str, Any]]):
    """KEY=VALUE, where the value is YAML, or with `several` a list of such without its brackets."""

    name = "key=value"

    def __init__(self, several: bool = False) -> None:
        self.several = several

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Any]:
        key, equals, text = value.partition("=")
        with suppress(yaml.YAMLError):
            if key and equals:
                return key.strip(), yaml.load(f"[{text}]" if self.several else text, Loader)
        raise click.BadParameter(f"{value!r} is not of the form people.count=10, with a value in YAML.")


def scenario_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--out", type=click.Path(file_okay=False, path_type=Path), help="Write a report to this folder."
        ),
        click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON."),
        click.option(
            "--jobs", type=click.IntRange(1), help="Processes to use. By default one a core for long work."
        ),
        click.option(
            "--set", "changes", type=Assignment(), multiple=True, help="Change a key of the scenario."
        ),
        click.option(
            "--seed", type=click.IntRange(0, 2**31), default=0, help="The first seed; 0 by default."
        ),
    ):
        function = option(function)
    return function


def read(name: str, changes: Sequence[tuple[str, Any]]) -> Scenario:
    scenario = load_scenario(name)
    return scenario.changed(*(dotted(*change) for change in changes), source="--set") if changes else scenario


def play(
    variants: Mapping[str, Scenario],
    seeds: range,
    jobs: int | None,
    scenes: bool,
    service: "Service | None" = None,
    workers: AbstractContextManager[Executor] | None = None,
) -> "Comparison":
    from betimes.scenarios.compare import compare, processes

    total = len(variants) * len(seeds)
    # A process takes seconds to start, which scripted users and a pair of runs do not repay.
    long = total > 2 and any(scenario.people or scenario.checkins for scenario in variants.values())
    count = 1 if service else min(jobs or ((os.cpu_count() or 1) if long else 1), total)
    console = Console(stderr=True)
    columns = (
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    )
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        workers or processes(count) as executor,
    ):
        task = bar.add_task(f"Playing {total} run{'s' * (total > 1)}", total=total)
        return compare(
            variants,
            seeds,
            executor=executor,
            progress=lambda done: bar.update(task, completed=done),
            scenes=scenes,
            service=service,
        )


def show(summary: "Summary", as_json: bool, out: Path | None) -> None:
    if as_json:
        click.echo(json.dumps(summary.record(), indent=2))
    else:
        console = Console(markup=False, emoji=False, highlight=False)
        console.print(
            Text.assemble((summary.scenario.name, "bold"), "  ", summary.scenario.description.strip())
        )
        for title, headings, rows, numeric in summary.tables():
            columns = (
                Column(h, justify="right" if n in numeric else "left", no_wrap=n in numeric, overflow="fold")
                for n, h in enumerate(headings)
            )
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
            for row in rows:
                table.add_row(*row, style="red" if row[0] == "FAILED" else None)
            console.print(f"\n{title}", style="bold")
            console.print(table)
        if summary.first_run.favourites and not summary.scenario.users:
            names = ", ".join(name for name, _ in summary.first_run.favourites[:5])
            console.print(f"\nMost accepted from {summary.featured}: {names}")
        for failure in summary.failures:
            click.echo(f"\nFAILED {failure}")
    if out:
        from betimes.scenarios.report import write_report

        click.echo(f"\nReport: {write_report(summary, out)}", err=as_json)


def _list(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        formatter = ctx.make_formatter()
        texts = {name: yaml.safe_load(path.read_bytes())["description"] for name, path in bundled().items()}
        formatter.write_dl(list(texts.items()))
        click.echo(formatter.getvalue(), nl=False)
        ctx.exit()


def _schema(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(json.dumps(Scenario.model_json_schema(), indent=1))
        ctx.exit()


@click.command()
@click.argument("scenario", default="demo")
@scenario_options
@click.option(
    "--runs", type=click.IntRange(1, 1000), help="How many seeds. By default the scenario's `seeds`."
)
@click.option(
    "--baseline/--no-baseline", default=True, help="Also play simulated people against random choice."
)
@click.option("--url", help="Play against this `betimes serve --virtual-clock`, with BETIMES_TOKEN if set.")
@click.option("--list", is_flag=True, callback=_list, expose_value=False, help="Name the bundled scenarios.")
@click.option("--schema", is_flag=True, callback=_schema, expose_value=False, help="Print the JSON Schema.")
def command(
    scenario: str,
    seed: int,
    changes: Sequence[tuple[str, Any]],
    jobs: int | None,
    as_json: bool,
    out: Path | None,
    runs: int | None,
    baseline: bool,
    url: str | None,
) -> None:
    """Run SCENARIO, a YAML file or a bundled name. It exits with 1 if an expectation fails."""
    chosen = read(scenario, changes)

    from betimes.scenarios.compare import variants_of
    from betimes.scenarios.findings import findings
    from betimes.scenarios.live import Service
    from betimes.scenarios.summary import Summary

    against_chance = (
        baseline and not url and (chosen.people or chosen.checkins) and chosen.agent.learner != "random"
    )
    variants = variants_of(chosen.variant(), ["random", "agent"] if against_chance else ["agent"])
    service = Service(url, os.environ.get("BETIMES_TOKEN")) if url else None
    comparison = play(variants, range(seed, seed + (runs or chosen.seeds)), jobs, bool(out), service)
    summary = Summary(chosen, comparison, "agent", findings(chosen, comparison.results["agent"]))
    show(summary, as_json, out)
    if summary.failures:
        raise SystemExit(1)
