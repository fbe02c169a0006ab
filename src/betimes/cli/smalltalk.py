"""`betimes dialog train|eval|chat smalltalk`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from betimes.agent.formats.table import JSON_LINES, open_text, suffix_of
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Registry
from betimes.policies.smalltalk.folder import STAGES, model_path, trained_models

if TYPE_CHECKING:
    from betimes.policies.smalltalk.corpus import Dialog
    from betimes.policies.smalltalk.rewards import Weights

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(1)
SETTINGS = {"show_default": True}


def read_dialogs(paths: Sequence[Path]) -> list["Dialog"]:
    from betimes.policies.smalltalk.corpus import from_json_lines, from_text

    dialogs = []
    for path in paths:
        with open_text(path) as lines:
            is_json = suffix_of(path) in (*JSON_LINES, ".json")
            found = [
                d for d in (from_json_lines(lines, str(path)) if is_json else from_text(lines)) if len(d) > 1
            ]
        if not found:
            raise InputError(
                f"{path} has no dialog of two or more turns. "
                "Write a turn a line, and an empty line between dialogs."
            )
        dialogs += found
    return dialogs


def _weights(_: click.Context, __: click.Parameter, values: Sequence[str]) -> "Weights":
    weights: dict[str, dict[str, float]] = {}
    for value in values:
        key, _equals, number = value.partition("=")
        name, _dot, setting = key.partition(".")
        try:
            weights.setdefault(name, {})[setting or "weight"] = float(number or 1)
        except ValueError:
            raise click.BadParameter(f"{value!r} is not NAME=WEIGHT or NAME.SETTING=NUMBER.") from None
    return weights


reward_option = click.option(
    "--reward",
    "weights",
    multiple=True,
    callback=_weights,
    metavar="NAME=WEIGHT",
    help="Use these rewards, not the usual ones. Repeatable; NAME.SETTING=NUMBER gives a setting.",
)
plugin_option = click.option(
    "--plugin", "plugins", type=FILE, multiple=True, help="A Python file of plugins."
)
backbone_option = click.option("--backbone", help="By default lstm for an .npz file, else pretrained.")
seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=0)


@click.command(context_settings=SETTINGS)
@click.argument("dialogs", type=FILE, nargs=-1, required=True)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="smalltalk", help="A folder."
)
@click.option("--held-out", type=FILE, multiple=True, help="Dialogs to keep out of training. Repeatable.")
@click.option("--stage", "stages", type=click.Choice(STAGES), multiple=True, help="Only this stage.")
@click.option("--start", type=FILE, help="The model to reinforce, if not the last stage's in the folder.")
@click.option("--vocabulary", type=click.IntRange(100, 100_000), default=4000, help="Word pieces.")
@click.option("--width", type=click.IntRange(8, 4096), default=256, help="Units of each LSTM.")
@click.option("--epochs", type=POSITIVE, default=10, help="Passes of the supervised stage.")
@click.option("--mmi-steps", type=POSITIVE, default=200)
@click.option("--selfplay-steps", type=POSITIVE, default=240)
@reward_option
@plugin_option
@seed_option
def train(
    dialogs: Sequence[Path],
    out: Path,
    held_out: Sequence[Path],
    stages: Sequence[str],
    start: Path | None,
    weights: "Weights",
    plugins: Sequence[Path],
    seed: int,
    **size: int,
) -> None:
    """Train small talk on DIALOGS: text or JSON Lines. Repeat the command to resume it."""
    from betimes.policies.smalltalk.corpus import without_overlap
    from betimes.policies.smalltalk.rewards import MUTUAL_INFORMATION, SELF_PLAY, Blend
    from betimes.policies.smalltalk.stages import Course, perplexity

    chosen = [stage for stage in STAGES if stage in (stages or STAGES)]
    if start and "supervised" in chosen:
        raise click.UsageError("--start goes with --stage mmi or --stage selfplay.")
    if weights and chosen == ["supervised"]:
        raise click.UsageError("--reward goes with the stages mmi and selfplay.")
    registry = Registry(plugins)
    usual = {"mmi": MUTUAL_INFORMATION, "selfplay": SELF_PLAY}
    rewards = {stage: Blend(registry, (stage == chosen[-1] and weights) or usual[stage]) for stage in usual}
    read, unseen = read_dialogs(dialogs), read_dialogs(held_out)
    kept = without_overlap(read, unseen)
    if not kept:
        raise InputError("Every training dialog overlaps a held-out one, so none is left to train on.")
    click.echo(
        f"{len(kept):,} dialogs, after dropping {len(read) - len(kept):,} that repeat or are held out."
    )
    course = Course(kept, out, seed)
    for stage in chosen:
        if stage == "supervised":
            backbone = course.supervise(size["vocabulary"], size["width"], size["epochs"])
            if unseen:
                forward, backward = perplexity(backbone, unseen)
                click.echo(f"Held-out perplexity: {forward:.1f} forward, {backward:.1f} backward.")
        else:
            earlier = [start] if start else trained_models(out, before=stage)
            if not earlier:
                raise InputError(
                    f"{out} has no model to reinforce. Run --stage supervised first, or give --start."
                )
            course.reinforce(stage, earlier[-1], rewards[stage], size[f"{stage}_steps"])
        start = model_path(out, stage)
        click.echo(f"The {stage} model is in {start}.")


def _print_table(rows: dict[str, dict[str, float]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    formats = {
        "turns": ".2f",
        "dull": ".1%",
        "distinct-1": ".3f",
        "distinct-2": ".3f",
        "invented": ".1%",
        "coherence": ".2f",
    }
    columns = (Column(name, justify="right") for name in formats)
    table = Table("", *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for name, row in rows.items():
        table.add_row(name, *(format(row[key], spec) if key in row else "" for key, spec in formats.items()))
    Console(markup=False).print(table)


@click.command(context_settings=SETTINGS)
@click.argument("model")
@click.argument("dialogs", type=FILE, nargs=-1, required=True)
@click.option("--openings", type=POSITIVE, default=1000, help="How many of the dialogs to use.")
@click.option("--candidates", type=click.IntRange(1, 64), default=1, help="Replies to rank. 1 is greedy.")
@click.option("--judge", default="distilbert/distilgpt2", help="The pretrained model that scores coherence.")
@click.option("--samples", type=click.IntRange(0), default=0, help="Show the first conversations.")
@click.option("--json", "as_json", is_flag=True)
@backbone_option
@reward_option
@plugin_option
@seed_option
def evaluate(
    model: str,
    dialogs: Sequence[Path],
    openings: int,
    candidates: int,
    judge: str,
    samples: int,
    as_json: bool,
    backbone: str | None,
    weights: "Weights",
    plugins: Sequence[Path],
    seed: int,
) -> None:
    """Let MODEL talk to itself from the openings of held-out DIALOGS. A folder gives a row a stage."""
    from betimes.policies.smalltalk import evaluation
    from betimes.policies.smalltalk.causal import CausalModel
    from betimes.policies.smalltalk.policy import load_backbone
    from betimes.policies.smalltalk.rewards import CONVERSATION, Blend

    registry = Registry(plugins)
    reward = Blend(registry, weights or CONVERSATION)
    unseen = read_dialogs(dialogs)
    used = unseen[:openings]
    models = {path.stem: str(path) for path in trained_models(Path(model))} or {Path(model).name: model}
    backbones = {name: load_backbone(registry, path, backbone) for name, path in models.items()}
    reference, language_model = [turn for dialog in unseen for turn in dialog], CausalModel(judge)
    scorer = evaluation.Judge(language_model, reference)
    real = evaluation.real_words(reference, language_model, backbones.values())
    rows: dict[str, dict[str, float]] = {}
    shown = {}
    for name, loaded in backbones.items():
        click.echo(f"Evaluating {name}", err=True)
        speak = evaluation.speaker(loaded, reward, candidates, seed)
        conversations = evaluation.self_talk(speak, [dialog[0] for dialog in used])
        rows[name] = evaluation.measure(conversations, real) | scorer.coherence(conversations, seed)
        shown[name] = conversations[:samples]
    for name, conversations in evaluation.controls(used, seed).items():
        rows[name] = scorer.coherence(conversations, seed)
    people = evaluation.measure([dialog[:2] for dialog in used], real)
    rows["people"] |= {figure: people[figure] for figure in ("dull", "distinct-1", "distinct-2")}
    if as_json:
        click.echo(json.dumps({"openings": len(used), "figures": rows, "samples": shown}, indent=2))
        return
    _print_table(rows)
    for name, conversations in shown.items():
        for turns in conversations:
            click.echo(f"{name}: {' / '.join(turns)}")


@click.command(context_settings=SETTINGS)
@click.argument("model")
@click.option("--candidates", type=click.IntRange(1, 64), default=8, help="Replies to rank. 1 is greedy.")
@click.option("--raw", is_flag=True, help="Show what the model says, even if the assistant would not say it.")
@backbone_option
@reward_option
@plugin_option
def chat(
    model: str, candidates: int, raw: bool, backbone: str | None, weights: "Weights", plugins: Sequence[Path]
) -> None:
    """Talk to MODEL: a trained file or folder, or a chat model from Hugging Face. End with Ctrl-D."""
    from betimes.policies.smalltalk.policy import SmallTalk
    from betimes.policies.smalltalk.rewards import CONVERSATION

    policy = SmallTalk(Registry(plugins), model, backbone, weights or CONVERSATION, candidates)
    click.echo("Say something. Ctrl-D ends the chat.", err=True)
    turns: list[str] = []
    for line in filter(None, map(str.strip, sys.stdin)):
        reply = policy.unrestrained([*turns, line]) if raw else policy.reply([*turns, line])
        turns += [line, reply] if reply else []
        click.echo(f"> {reply or '(Nothing safe to say: the assistant would give its canned reply.)'}")
