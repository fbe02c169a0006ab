"""The default learner beside Vowpal Wabbit, and beside itself with one part changed, on the same trips."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from betimes.scenarios.compare import Comparison, Estimate
from betimes.scenarios.scenario import Scenario

WORLDS = ("paper", "drift", "newcomers", "habits")
DEFAULT, PEER = "default", "vowpal"
# The peer is credited with whichever of these earns most on each run.
PEER_SETTINGS = (
    "-q UA -l 0.5 --squarecb --gamma_scale 100",
    "-q UA -l 3 --epsilon 0.02",
    "-q UA -q CK -q HK -l 0.2 --squarecb --gamma_scale 100",
    "-q UK -q CK -q HK -l 0.5 --squarecb --gamma_scale 10",
)
ABLATIONS: dict[str, dict[str, Any]] = {
    **{
        f"no {part}": {"posterior": {"name": "hierarchical", part: False}}
        for part in ("memory", "pooling", "drift")
    },
    "plain thompson": {"explorer": {"name": "thompson", "width": 1, "optimism": 0}},
    **{name: {"explorer": name} for name in ("greedy", "epsilon", "upper-bound")},
    **{name: {"model": name} for name in ("csmn", "fcnn", "linear")},
}


def contestants(world: Scenario, *, ablations: bool) -> dict[str, Scenario]:
    agents: dict[str, Mapping[str, Any]] = {DEFAULT: {}, "random": {"learner": "random"}}
    if find_spec("vowpalwabbit"):
        for settings in PEER_SETTINGS:
            agents[f"{PEER} {settings}"] = {"learner": {"name": PEER, "arguments": f"-b 22 {settings}"}}
    agents |= ABLATIONS if ablations else {}
    return {name: world.variant({"agent": agent}, source=name) for name, agent in agents.items()}


def with_hindsight(comparison: Comparison) -> Comparison:
    """The peer's settings as one policy, which takes the best of them on every seed."""
    results = {name: runs for name, runs in comparison.results.items() if not name.startswith(PEER)}
    if tried := [runs for name, runs in comparison.results.items() if name not in results]:
        results[PEER] = [max(runs, key=lambda run: run.reward) for runs in zip(*tried, strict=True)]
    return Comparison(results)


def standings(comparison: Comparison) -> dict[str, dict[str, Any]]:
    """Each policy's means, and its regret as a multiple of the default's, with a 95% interval over seeds."""
    table, default = {}, comparison.figures(DEFAULT, "regret")
    for row in comparison.rows():
        ratio = Estimate.of(comparison.figures(row.variant, "regret") / default)
        table[row.variant] = {"reward": row.reward.mean, "regret": row.regret.mean, "ratio": ratio._asdict()}
    return table
