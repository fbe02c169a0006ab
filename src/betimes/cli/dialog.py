"""`betimes dialog train|eval|chat`. Each is a group, with a command for each policy."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import orjson

from betimes.agent.formats.catalog import load_items
from betimes.agent.formats.table import read_table
from betimes.cli import smalltalk
from betimes.plugins.contracts.dialog import Message
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError, did_you_mean
from betimes.plugins.registry import Pick, Registry
from betimes.policies.dialog import MANAGER_FILE, QUESTIONER_FILE, woz
from betimes.policies.dialog.manager import camrest
from betimes.policies.dialog.manager.simulation import ERROR_RATES, Simulator
from betimes.policies.dialog.ontology import Ontology

if TYPE_CHECKING:
    from betimes.policies.dialog.questioner.game import Deck

VARIANTS = {
    "modular": "questioner-modular.npz",
    "reinforced": "questioner-reinforced.npz",
    "hybrid": QUESTIONER_FILE,
}
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
COUNT = click.IntRange(1, 10**8)

option = partial(click.option, show_default=True)
items_option = option("--items", type=FILE, help="The catalog.")
camrest_option = option(
    "--camrest", "corpus", type=FOLDER, help="CamRest676's folder, in place of a catalog."
)
pantheon_option = option("--pantheon", type=FILE, help="Pantheon's table of people, in place of a catalog.")
out_option = option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="dialog", help="A folder."
)
trained_option = option("--trained", type=FOLDER, help="The folder that `betimes dialog train` wrote.")
json_option = option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")


@click.group("dialog")
def command() -> None:
    """Train, evaluate and chat with the dialog policies."""


def _alone(context: click.Context) -> bool:
    """Whether a group was called with no policy's name after it."""
    given = click.core.ParameterSource.COMMANDLINE
    if (name := context.invoked_subcommand) and given in map(context.get_parameter_source, context.params):
        raise click.UsageError(f"Put the options after {name!r}.")
    return not name


def _catalog(items: Path | None, corpus: Path | None = None) -> list[Item]:
    if corpus and not items:
        return camrest.restaurants(corpus)
    if items and not corpus:
        return load_items(items)
    raise click.UsageError("Give one catalog, as in --items places.csv.")


def _deck(items: Path | None, pantheon: Path | None) -> "Deck":
    from betimes.policies.dialog.questioner.game import Deck
    from betimes.policies.dialog.questioner.pantheon import COLUMNS, famous_people

    if pantheon and not items:
        rows = read_table(pantheon, {column: [] for column in COLUMNS}, required=COLUMNS[:2], quoted=False)
        return famous_people(row for _, row in rows)
    return Deck.of(Simulator(_catalog(items, pantheon)).domains[0])


@command.group(invoke_without_command=True, no_args_is_help=True)
@items_option
@out_option
@smalltalk.seed_option
@click.pass_context
def train(context: click.Context, items: Path | None, out: Path, seed: int) -> None:
    """Train the manager and the questioner on a catalog. If interrupted, repeat the command."""
    if _alone(context):
        if not (
            (out / MANAGER_FILE).exists() and (out / QUESTIONER_FILE).with_suffix(".checkpoint").exists()
        ):
            context.invoke(train_manager, items=items, out=out, seed=seed)
        context.invoke(train_questioner, items=items, out=out, seed=seed)
        click.echo(f"To serve them, add this to the settings:\n  dialog:\n    trained: {out}")


@train.command("manager")
@items_option
@camrest_option
@out_option
@option("--dialogs", type=COUNT, default=100_000, help="Simulated dialogs of the reinforcement stage.")
@smalltalk.seed_option
def train_manager(items: Path | None, corpus: Path | None, out: Path, dialogs: int, seed: int) -> None:
    """The follow-up manager: supervised, then reinforced."""
    from betimes.policies.dialog.manager import training

    catalog = _catalog(items, corpus)
    simulator, transcripts = Simulator(catalog), camrest.transcripts(corpus, catalog) if corpus else ()
    click.echo(f"{len(catalog):,} items. The manager may ask about: {', '.join(simulator.ontology.slots)}.")
    training.train_manager(simulator, out, corpus=transcripts, dialogs=dialogs, seed=seed)
    click.echo(f"The manager is in {out / MANAGER_FILE}.")


@train.command("questioner")
@items_option
@pantheon_option
@out_option
@option("--variant", type=click.Choice(list(VARIANTS)), default="hybrid")
@option("--games", type=COUNT, default=50_000)
@smalltalk.seed_option
def train_questioner(items: Path | None, pantheon: Path | None, out: Path, **course: Any) -> None:
    """The questioner behind "help me choose"."""
    from betimes.policies.dialog.questioner import training

    path = out / VARIANTS[course["variant"]]
    training.train_questioner(_deck(items, pantheon), path, **course)
    click.echo(f"The questioner is in {path}.")


@command.group("eval", invoke_without_command=True, no_args_is_help=True)
@items_option
@trained_option
@click.pass_context
def evaluate(context: click.Context, items: Path | None, trained: Path | None) -> None:
    """Play the managers and the questioners against simulated users."""
    if _alone(context):
        context.invoke(evaluate_manager, items=items, trained=trained)
        context.invoke(evaluate_questioner, items=items, trained=trained)


def _policies(untrained: str, learned: str, folder: Path | None, files: Mapping[str, str]) -> dict[str, Any]:
    """The policy that needs no training, then those that the folder holds."""
    paths = {name: folder / file for name, file in files.items() if folder and (folder / file).exists()}
    if folder and not paths:
        raise InputError(f"{folder} holds none of {', '.join(files.values())}. Run `betimes dialog train`.")
    picks: dict[str, Pick] = {untrained: untrained}
    picks |= {name: {"name": learned, "path": path} for name, path in paths.items()}
    registry = Registry()
    return {name: registry.create("dialog_policies", pick) for name, pick in picks.items()}


def _print(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    from rich import box, print
    from rich.table import Table

    if as_json:
        click.echo(orjson.dumps(rows, option=orjson.OPT_INDENT_2))
        return
    headings = (name.replace("_", "\n") for name in rows[0])
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row.values()))
    print(table)


@evaluate.command("manager")
@items_option
@camrest_option
@trained_option
@option("--dialogs", type=COUNT, default=2000, help="At each error rate.")
@option(
    "--error", "errors", type=click.FloatRange(0, 0.9), multiple=True, default=ERROR_RATES, help="Repeatable."
)
@smalltalk.seed_option
@json_option
def evaluate_manager(
    items: Path | None,
    corpus: Path | None,
    trained: Path | None,
    errors: Sequence[float],
    as_json: bool,
    **test: int,
) -> None:
    """Success, turns and reward at several semantic error rates."""
    simulator = Simulator(_catalog(items, corpus))
    managers = _policies(
        "rules", "neural", trained, {"supervised": "manager-supervised.npz", "reinforced": MANAGER_FILE}
    )
    rows = [
        {"manager": name, "error": error, **simulator.score(manager, error, **test)._asdict()}
        for name, manager in managers.items()
        for error in errors
    ]
    _print(rows, as_json)


@evaluate.command("questioner")
@items_option
@pantheon_option
@trained_option
@option("--games", type=click.IntRange(1, 100_000), default=2000)
@smalltalk.seed_option
@json_option
def evaluate_questioner(
    items: Path | None, pantheon: Path | None, trained: Path | None, as_json: bool, **test: int
) -> None:
    """Twenty questions, answered in all wordings and in the held-out ones alone."""
    from betimes.policies.dialog.questioner.game import Wordings, score

    deck = _deck(items, pantheon)
    rows = [
        {"questioner": name, "wordings": part, **score(player, deck, Wordings(part), **test)._asdict()}
        for name, player in _policies("information-gain", "drqn", trained, VARIANTS).items()
        for part in ("all", "held-out")
    ]
    _print(rows, as_json)


@evaluate.command("tracker")
@click.argument("folder", type=FOLDER)
@option("--split", type=click.Choice(["train", "validate", "test"]), default="validate")
@json_option
def evaluate_tracker(folder: Path, split: str, as_json: bool) -> None:
    """Joint goal accuracy on the WOZ 2.0 dialogs in FOLDER."""
    right = [turn.found == turn.labelled for turn in woz.track(folder, split)]
    _print([{"split": split, "turns": len(right), "joint_goal_accuracy": sum(right) / len(right)}], as_json)


@command.group(invoke_without_command=True)
@option("--items", type=FILE, help="The catalog, if not the demo's.")
@trained_option
@option("--suggest", metavar="ID", help="The item to open with, if not the first.")
@option("--smalltalk", "model", metavar="MODEL", help="A small-talk model for whatever is off the task.")
@click.pass_context
def chat(
    context: click.Context, items: Path | None, trained: Path | None, suggest: str | None, model: str | None
) -> None:
    """Talk about a suggestion. Try "something cheaper" or "help me choose". Ctrl-D ends it."""
    if not _alone(context):
        return
    from betimes.agent.conversation import phrasing
    from betimes.agent.conversation.host import Host
    from betimes.agent.conversation.notes import Notes
    from betimes.agent.conversation.settings import DialogSettings
    from betimes.agent.service.app import DEMO_CATALOG
    from betimes.policies.dialog.reader import Reader

    catalog = {item.id: item for item in load_items(items or DEMO_CATALOG)}
    if suggest and suggest not in catalog:
        raise InputError(f"There is no item {suggest!r}. {did_you_mean(suggest, catalog)}")
    talker = {"name": "smalltalk", "model": model} if model else None
    host = Host(DialogSettings(trained=trained, smalltalk=talker, learn_every=None), Registry())
    first = catalog[suggest or next(iter(catalog))]
    places = sorted(catalog.values(), key=lambda item: (item is not first, item.category != first.category))
    notes, reader = Notes([item.id for item in places], suggested=first.id), Reader(Ontology.of(places))
    click.echo(f"How about {phrasing.name(first)}?\n> ", nl=False)
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            answer, _ = runner.run(host.respond("you", Message(line.strip()), notes, places, {}, reader))
            click.echo(" ".join([answer.text, *(f"[{b.title}]" for b in answer.buttons)]) + "\n> ", nl=False)
    click.echo()


train.add_command(smalltalk.train, "smalltalk")
evaluate.add_command(smalltalk.evaluate, "smalltalk")
chat.add_command(smalltalk.chat, "smalltalk")
