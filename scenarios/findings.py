"""How a scenario's expectations fared over all its seeds."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from betimes.agent.yamlfile import Keys
from betimes.scenarios.run import Result
from betimes.scenarios.scenario import Scenario
from betimes.scenarios.script import AVERAGES, Expectation
from betimes.scenarios.timeline import last_reason, lines


class Finding(NamedTuple):
    where: str
    about: str  # a scripted user, or "everyone"
    expected: str
    holds: bool
    found: str
    timeline: Sequence[str] = ()

    def __str__(self) -> str:
        return "\n    ".join(
            [f"{self.where}\n  expected: {self.expected}\n  found: {self.found}", *self.timeline]
        )


def findings(scenario: Scenario, results: Sequence[Result]) -> list[Finding]:
    expectations = {tuple(keys): expected for keys, expected in scenario.expectations()}
    # The other verdicts are on answers to suggestions that never came.
    others = dict.fromkeys(v.keys for each in results for v in each.verdicts if v.keys not in expectations)
    return [_tally(scenario, keys, "a suggestion to answer", 1, results) for keys in others] + [
        _average(scenario, keys, expected, results)
        if expected.verb in AVERAGES
        else _tally(scenario, keys, str(expected), expected.share, results)
        for keys, expected in expectations.items()
    ]


def _tally(scenario: Scenario, keys: Keys, expected: str, share: float, results: Sequence[Result]) -> Finding:
    verdicts = [
        (result.seed, verdict) for result in results for verdict in result.verdicts if verdict.keys == keys
    ]
    failed = {seed: verdict for seed, verdict in reversed(verdicts) if not verdict.holds}
    held = len(results) - len(failed)
    holds = held / len(results) >= share
    seed, shown = verdicts[0] if holds else min(failed.items(), key=lambda failure: failure[0])
    found = shown.found
    if len(results) > 1 and failed:
        found += f" (seed {seed}; it held on {held} of {len(results)} seeds)"
    about = str(keys[1]) if keys[0] == "users" else "everyone"
    story = [] if holds else [*lines(shown.timeline), *last_reason(shown.timeline)]
    return Finding(scenario.where(keys), about, expected, holds, found, story)


def _average(scenario: Scenario, keys: Keys, expected: Expectation, results: Sequence[Result]) -> Finding:
    over = f"over {len(results)} seeds" if len(results) > 1 else f"on seed {results[0].seed}"
    if expected.reward_above is not None:
        reward = fmean(result.reward for result in results)
        holds, found = reward > expected.reward_above, f"a reward of {reward:,.1f} {over}"
    elif expected.regret_below is not None and all(result.judged for result in results):
        regret = fmean(result.regret / result.judged for result in results)
        holds, found = regret < expected.regret_below, f"a regret of {regret:.3f} a decision {over}"
    else:
        holds, found = False, "no regret: it needs decisions for `people`, `checkins` or users with `likes`"
    return Finding(scenario.where(keys), "everyone", str(expected), holds, found)
