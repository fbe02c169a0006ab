"""`betimes evaluate`."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import click

from betimes.agent.engine import make_learner
from betimes.agent.facts import load_facts
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import load_settings
from betimes.cli.log import catalog_of, opened, reading_options
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError, did_you_mean
from betimes.plugins.registry import Registry
from betimes.policies.evaluation.entry import Entry
from betimes.policies.evaluation.report import report
from betimes.policies.evaluation.targets import Target, always, replayed, uniform
from betimes.scenarios.scenario import named_agents

ESTIMATORS = {"ips": "inverse propensity", "snips": "self-normalised", "dr": "doubly robust"}
REFUSED = 3


def _target(policy: str, settings: ServiceSettings, items: Sequence[Item]) -> Target:
    if policy == "random":
        return uniform
    if policy.startswith("always:"):
        item, ids = policy.removeprefix("always:"), {item.id for item in items}
        if item not in ids:
            raise InputError(f"The log has no item {item!r}. {did_you_mean(item, ids)}")
        return always(item)
    if policy.lower().endswith((".yaml", ".yml")):
        settings, policy = load_settings(policy, ServiceSettings), "agent"
    registry = Registry(settings.plugins)
    if policy not in (known := named_agents(registry)):
        raise InputError(f"No policy is named {policy!r}. {did_you_mean(policy, known)}")
    learner = make_learner(settings.model_copy(update=known[policy]), registry, settings.seed)
    if all(item == Item(item.id) for item in items):
        click.echo(
            f"{policy} knows the items by their ids alone. Give it the catalog with --items.", err=True
        )
    learner.put_items(items)
    learner.put_facts(load_facts(settings.facts))

    def with_progress(entries: Sequence[Entry]) -> Iterator[Sequence[float]]:
        chances, hidden = replayed(learner)(entries), not sys.stderr.isatty()
        with click.progressbar(
            chances, len(entries), f"Replaying {policy}", hidden, file=sys.stderr
        ) as shown:
            yield from shown

    return with_progress


def _spelt(interval: Mapping[str, float], form: str = ".4g") -> str:
    return f"{interval['value']:{form}} ({interval['low']:{form}} to {interval['high']:{form}})"


def _lines(found: Mapping[str, Any]) -> Iterator[str]:
    def refusal(part: Mapping[str, Any]) -> str:
        return fill(f"No estimate. {part['refused']}", 100, initial_indent="  ", subsequent_indent="  ")

    log = found["log"]
    users = f"{log['users']:,} users" if log["users"] else "unnamed users, taken as independent"
    yield f"{log['decisions']:,} live decisions for {users}, with {log['suggestions']:,} suggestions."
    if log["unanswered"]:
        yield f"{log['unanswered']:,} suggestions have no reward, as if open or undelivered. They count as 0."
    if log["earned"]:
        yield f"The log earned {_spelt(log['earned'])} a decision. All intervals are 95%."
    for name, policy in found["policies"].items():
        yield click.style(f"\n{name}", bold=True)
        if "refused" in policy:
            yield refusal(policy)
            continue
        yield f"  {'':<20}{'reward a decision':<38}gain over the log"
        for key, label in ESTIMATORS.items():
            yield f"  {label:<20}{_spelt(policy[key]['reward']):<37} {_spelt(policy[key]['gain'], '+.4g')}"
        yield f"  Effective sample size: {policy['effective_size']:,.0f}."
        if policy["unreached"] >= 0.0005:
            yield f"  {policy['unreached']:.1%} of its choices are beyond the log; the intervals are wider."
    if lift := found.get("lift"):
        yield click.style("\nLift over the holdout", bold=True)
        if "refused" in lift:
            yield refusal(lift)
            return
        yield f"  Taken up when sent:     {lift['live']:.1%}, among {lift['live_users']:,} users."
        yield f"  Taken up when withheld: {lift['holdout']:.1%}, among {lift['holdout_users']:,} users."
        yield f"  Lift: {_spelt(lift['difference'], '+.1%')}."


@click.command()
@click.argument("log")
@click.option(
    "--policy",
    "policies",
    multiple=True,
    default=["random", "agent"],
    help="random, always:ITEM, agent, a model, a learner or a settings file. By default random and agent.",
)
@click.option("--config", type=Path, help="The settings of the agent, and of the models and learners named.")
@click.option("--items", type=Path, help="The catalog. A store has its own.")
@click.option("--by-day", is_flag=True, help="Take days as independent, for a log of very few users.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@reading_options
def command(
    log: str,
    policies: Sequence[str],
    config: Path | None,
    items: Path | None,
    by_day: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Estimate what other policies would have earned on the decisions in LOG, a file or a store.

    Where the log has a holdout, the real lift is reported too. It exits with 3 if the log supports no answer.
    """
    settings = load_settings(config, ServiceSettings)
    with opened(log, settings, **reading) as (read, known):
        entries = list(read)
    if not entries:
        raise InputError("The log has no decisions, or none between --since and --until.")
    catalog = catalog_of(entries, known, items or settings.items)
    targets = {policy: _target(policy, settings, catalog) for policy in policies}
    found = report(entries, targets, catalog, by_day=by_day)
    click.echo(json.dumps(found, indent=2) if as_json else "\n".join(_lines(found)))
    if all("refused" in part for part in [*found["policies"].values(), *filter(None, [found.get("lift")])]):
        raise SystemExit(REFUSED)
