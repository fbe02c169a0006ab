"""`betimes log`, and the options with which it and `betimes evaluate` read a log."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from betimes.agent.formats import cells
from betimes.agent.formats.catalog import load_items
from betimes.agent.formats.log.files import write_log
from betimes.agent.formats.log.layout import FIELDS, Layout
from betimes.agent.formats.log.reading import entries_of, read_log
from betimes.agent.library import Agent
from betimes.agent.parsing import item_record
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import Settings, load_settings
from betimes.agent.store import DEFAULT_STORE
from betimes.cli.simulate import Assignment, read
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.policies.evaluation.entry import Entry, ids_in

STORES = ("", ".db", ".sqlite", ".sqlite3")


def _pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    if any("=" not in pair for pair in given):
        raise click.BadParameter(f"write it as {option.metavar}.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in given)}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets them as keyword arguments, to pass on to `opened`."""
    several: dict[str, Any] = {"multiple": True, "callback": _pairs}
    for name, metavar, text, more in reversed(
        [
            ("--since", "TIME", "Leave out earlier decisions.", {}),
            ("--until", "TIME", "Leave out decisions from this time on.", {}),
            ("--column", "FIELD=HEADING", f"Where a field stands: {', '.join(FIELDS)}.", several),
            (
                "--context",
                "HEADING",
                "A column known before the decision; * matches any text.",
                {"multiple": True},
            ),
            ("--where", "HEADING=VALUE", "Read only such rows.", several),
            ("--silence", "ITEM", "The item that means nothing was suggested.", {}),
            ("--chance", "ITEM=PROBABILITY", "An action's fixed odds in a randomised trial.", several),
        ]
    ):
        command = click.option(name, metavar=metavar, help=text, **more)(command)
    return command


@contextmanager
def opened(
    log: str, settings: Settings, since: str | None, until: str | None, **given: Any
) -> Iterator[tuple[Iterable[Entry], list[Item]]]:
    """A file's or a store's entries, and a store's catalog."""
    start, end = (cells.moment(time).timestamp() if time else None for time in (since, until))
    if "://" not in log and Path(log).suffix.lower() not in STORES:
        chances = {item: cells.number(chance) for item, chance in given["chance"].items()}
        layout = Layout(
            given["column"], given["context"], given["where"], given["silence"], chances, settings.rewards
        )
        yield [entry for entry in read_log(log, layout) if (start or 0) <= entry.at < (end or math.inf)], []
        return
    if used := [name for name, value in given.items() if value]:
        raise InputError(f"--{used[0]} is for a file, and this is a store.")
    from betimes.agent.store.database import Database  # SQLAlchemy is slow to import
    from betimes.agent.store.records import Records

    with Database(log, create=False) as database:
        records = Records(database)
        yield entries_of(records.decisions(since=start, until=end)), records.items()


def catalog_of(entries: Sequence[Entry], known: Iterable[Item], file: Path | None) -> list[Item]:
    """The items that are described, and a bare one for each other that the log names."""
    items = {item.id: item for item in (*known, *(load_items(file) if file else ()))}
    named = ids_in(entries)
    if file and named and items.keys().isdisjoint(named):
        raise InputError(f"No item of {file} is in the log, which has ids such as {named[0]!r}.")
    return [*items.values(), *(Item(id) for id in named if id not in items)]


@click.group("log")
def command() -> None:
    """Export and import decision logs, as CSV, JSON Lines or Parquet."""


@command.command()
@click.argument("out", type=Path)
@click.option(
    "--store", "--from", "log", default=DEFAULT_STORE, show_default=True, help="A store, or a log file."
)
@reading_options
def export(out: Path, log: str, **reading: Any) -> None:
    """Write the decisions to OUT, which ends in .csv, .jsonl or .parquet. It is safe while serving."""
    if out.exists() and Path(log).exists() and out.samefile(log):
        raise InputError(f"{out} is the log that is being read. Write to another file.")
    with opened(log, Settings(), **reading) as (entries, _):
        click.echo(f"Wrote {write_log(entries, out):,} decisions to {out}.")


@command.command("import")
@click.argument("log")
@click.option("--store", help=f"The store to teach; by default that of the settings, or {DEFAULT_STORE}.")
@click.option("--config", type=Path, help="The settings that the store will be served with.")
@click.option(
    "--items", type=Path, help="The catalog, so that what is learned carries over to similar items."
)
@click.option("--add", is_flag=True, help="Teach a store that has learned already.")
@reading_options
def import_(
    log: str, store: str | None, config: Path | None, items: Path | None, add: bool, **reading: Any
) -> None:
    """Warm-start an agent: teach a new store the answers in LOG. They need no probabilities."""
    settings = load_settings(config, ServiceSettings)
    with opened(log, settings, **reading) as (found, known):
        entries = [entry for entry in found if entry.mode == "live" and entry.reward is not None]
    if not entries:
        raise InputError(f"{log} has no answered suggestions to learn from.")
    store, catalog = store or settings.store, catalog_of(entries, known, items or settings.items)
    if not add and _has_users(store):
        raise InputError(
            "The store is in use already, and a log that is imported twice counts twice. "
            "Name a new store, or pass --add."
        )
    with Agent(config=settings.model_copy(update={"store": store}), seed=settings.seed) as agent:
        agent.put_items([item for item in catalog if item.id not in agent.engine.catalog.items])
        count = agent.warm_start(entries)
    click.echo(f"Learned {count:,} answers from {len({entry.user for entry in entries}):,} users.")


def _has_users(store: str) -> bool:
    from betimes.agent.store.database import Database
    from betimes.agent.store.schema import users

    with Database(store) as database, database.reading() as connection:
        return connection.execute(users.select().limit(1)).first() is not None


@command.command()
@click.argument("scenario")
@click.argument("out", type=Path)
@click.option("--set", "changes", type=Assignment(), multiple=True, help="Change a key of the scenario.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0)
def simulate(scenario: str, out: Path, changes: Sequence[tuple[str, Any]], seed: int) -> None:
    """Play SCENARIO, to have a log to try things on. Its catalog is written beside OUT."""
    chosen = read(scenario, changes)

    from betimes.scenarios.recording import record

    entries, _, items = record(chosen, seed)
    count, catalog = write_log(entries, out), out.with_name(f"{out.name.partition('.')[0]}-items.json")
    catalog.write_text(json.dumps(list(map(item_record, items))))
    click.echo(f"Wrote {count:,} decisions to {out}, and the catalog to {catalog}.")
