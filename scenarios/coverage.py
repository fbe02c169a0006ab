"""How often the intervals of `betimes evaluate` hold the truth: `python -m betimes.scenarios.coverage`.

One large town is played, and many small logs are drawn from it, each with all the decisions of a few users.
The truth is a policy's expected reward over the whole town.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import click
import numpy as np

from betimes.agent.engine import make_learner
from betimes.agent.settings import Settings
from betimes.plugins.registry import Registry
from betimes.policies.evaluation.estimators import Evaluator, Refusal
from betimes.policies.evaluation.targets import Target, replayed, uniform
from betimes.scenarios.recording import Recording, record
from betimes.scenarios.scenario import load_scenario

Chances = Sequence[Sequence[float]]
EXPLORERS = {"epsilon": {"name": "epsilon", "epsilon": 0.3}, "default": None}


def policies_for(recording: Recording) -> dict[str, Chances]:
    """Chance, a learner that was taught the log as it went, and an oracle."""
    learner = make_learner(Settings(model="linear"), Registry(), seed=1)
    learner.put_items(recording.items)
    worth = (np.asarray(recording.worth[entry.id]) for entry in recording.entries)
    return {
        "random": list(uniform(recording.entries)),
        "linear": list(replayed(learner)(recording.entries)),
        "oracle": [((np.arange(len(each)) == each.argmax()) * (each > 0) * 1.0).tolist() for each in worth],
    }


def _fixed(chances: Chances) -> Target:
    return lambda entries: chances


def coverage(
    recording: Recording, policies: Mapping[str, Chances], logs: int, users: int
) -> dict[str, Counter[str]]:
    """For each policy, how many logs were "answered", and for how many of those each estimator was right."""
    entries, rng = recording.entries, np.random.default_rng(0)
    rows_of = defaultdict(list)
    for row, entry in enumerate(entries):
        rows_of[entry.user].append(row)
    everyone, worth = list(rows_of.values()), [np.asarray(recording.worth[entry.id]) for entry in entries]
    truths = {name: np.mean(list(map(np.dot, chances, worth))) for name, chances in policies.items()}
    counts: dict[str, Counter[str]] = {name: Counter() for name in policies}
    for _ in range(logs):
        rows = sorted(
            row for user in rng.choice(len(everyone), users, replace=False) for row in everyone[user]
        )
        evaluator = Evaluator([entries[row] for row in rows], recording.items)
        for name, chances in policies.items():
            try:
                estimates = evaluator.evaluate(_fixed([chances[row] for row in rows])).estimates
            except Refusal:
                continue
            right = (
                key for key, (reward, _) in estimates.items() if reward.low <= truths[name] <= reward.high
            )
            counts[name].update(["answered", *right])
    return counts


@click.command()
@click.argument("scenario", default="paper")
@click.option("--explorer", type=click.Choice(list(EXPLORERS)), default="epsilon", help="That of the log.")
@click.option("--town", default=2000, help="Users in the town.")
@click.option("--trips", default=4, help="Trips for each user, on average.")
@click.option("--logs", default=400)
@click.option("--users", default=30, help="Users in each log.")
def main(scenario: str, explorer: str, town: int, trips: int, logs: int, users: int) -> None:
    changes = {"people": {"count": town, "trips": town * trips}, "agent": {"explorer": EXPLORERS[explorer]}}
    recording = record(load_scenario(scenario).variant(changes), seed=0)
    click.echo(
        f"{len(recording.entries):,} decisions; about {len(recording.entries) * users // town:,} a log"
    )
    for name, counts in coverage(recording, policies_for(recording), logs, users).items():
        answered = counts.pop("answered", 0)
        shares = ", ".join(
            f"{key} {counts[key] / answered:.1%}" for key in ("ips", "snips", "dr") if answered
        )
        click.echo(f"{name}: answered {answered} of {logs}. {shares}")


if __name__ == "__main__":
    main()
