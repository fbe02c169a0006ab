"""What another policy would have earned per decision, or why the log cannot tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import BetimesError
from betimes.policies.evaluation.entry import Entry
from betimes.policies.evaluation.intervals import (
    Floats,
    Interval,
    average,
    effective_count,
    groups_of,
)
from betimes.policies.evaluation.regression import Regression
from betimes.policies.evaluation.targets import Target

FEWEST_EFFECTIVE = 30
FEWEST_REWARDS = 3
FEWEST_GROUPS = 4
MOST_UNREACHED = 0.05
MOST_CANDIDATES = 50_000_000  # over all decisions
EXPLORE = (
    "Log for a while with more exploration, such as `explorer: {name: epsilon, epsilon: 0.2}`, "
    "or evaluate a policy closer to the one that wrote the log."
)


class Refusal(BetimesError):
    """The log cannot support an answer."""


class Estimate(NamedTuple):
    reward: Interval
    gain: Interval  # over what the log earned, paired decision by decision


@dataclass(frozen=True)
class Evaluation:
    estimates: Mapping[str, Estimate]  # "ips", "snips" and "dr"
    effective_size: float
    unreached: float  # the share of the policy's choices for which only the range of rewards is known


class Evaluator:
    """Weighs policies on the live decisions of one log, given oldest first.

    A suggestion with no reward earned nothing. With `by_day`, days take the place of users.
    """

    def __init__(self, entries: Sequence[Entry], items: Sequence[Item] = (), *, by_day: bool = False) -> None:
        self.entries = [entry for entry in entries if entry.mode == "live"]
        if not self.entries:
            raise Refusal(
                "The log has no live decisions. Those of shadow mode and the holdout were never sent."
            )
        if (size := sum(len(entry.candidates) for entry in self.entries)) > MOST_CANDIDATES:
            raise Refusal(
                f"The log's decisions have {size:,} candidates in all, and the limit is {MOST_CANDIDATES:,}. "
                "Take a part of it with --since, or give each row's own candidates."
            )
        self._items = {item.id: item for item in items}
        self._rewards = np.array([entry.reward or 0.0 for entry in self.entries])
        self._spoke = np.array([entry.item is not None for entry in self.entries])
        self.groups = groups_of([str(e.at // 86_400) if by_day else e.user for e in self.entries])
        if (count := effective_count(np.bincount(self.groups).astype(float))) < FEWEST_GROUPS:
            kind, advice = ("days", "") if by_day else ("users", " For these users alone, add --by-day.")
            raise Refusal(
                f"The log amounts to {count:.1f} {kind}, and an interval needs {FEWEST_GROUPS}, "
                f"because the answers of one are not independent.{advice}"
            )

    @property
    def earned(self) -> Interval:
        return average(self._rewards, self.groups)

    @cached_property
    def _regression(self) -> Regression:
        return Regression(self.entries, self._items)

    @cached_property
    def _predicted(self) -> Floats:
        return self._regression.expected(
            [[float(candidate == entry.item) for candidate in entry.candidates] for entry in self.entries]
        )

    def _weights(self, chances: Sequence[Sequence[float]]) -> Floats:
        """Silence gets none: its worth is known, so the log need not have tried it."""
        weights = np.zeros(len(chances))
        for row, (entry, wanted) in enumerate(zip(self.entries, chances, strict=True)):
            if entry.item is not None and entry.probability:
                weights[row] = wanted[entry.candidates.index(entry.item)] / entry.probability
        return weights

    def _reachable(self, wanted: Sequence[float], entry: Entry) -> Sequence[float]:
        """As much of the policy as the log can speak for, with no weight so large as to decide the result."""
        if entry.chances is None:
            return wanted
        most = max(1.0, len(self.entries) / FEWEST_EFFECTIVE)
        return [min(chance, most * logged) for chance, logged in zip(wanted, entry.chances, strict=True)]

    def _demand_probabilities(self) -> None:
        if lacking := sum(entry.item is not None and entry.probability is None for entry in self.entries):
            raise Refusal(
                f"{lacking:,} of {self._spoke.sum():,} suggestions have no probability, so the bias of the "
                "policy that chose them cannot be undone. Name the column with --column probability=HEADING, "
                "or give a trial's fixed odds with --chance. Without them the log can still warm-start an "
                "agent."
            )

    def _demand_support(self, weights: Floats, speaking: Floats, unreached: float) -> None:
        if unreached > MOST_UNREACHED:
            raise Refusal(
                f"{unreached:.0%} of this policy's choices had too little chance of being made in a log "
                f"of this size to show what they earn. {EXPLORE}"
            )
        if not speaking.any():
            raise Refusal("This policy stays silent on every decision of the log, and so earns exactly 0.")
        if (size := effective_count(weights)) < FEWEST_EFFECTIVE:
            raise Refusal(
                f"The effective sample size is {size:.1f}, and an interval needs {FEWEST_EFFECTIVE}: "
                f"too few logged suggestions are ones that this policy would make. {EXPLORE}"
            )
        excess = average(weights - speaking, self.groups, level=0.9999)
        if excess.low > 1e-3 or excess.high < -1e-3:
            raise Refusal(
                f"The weights add up to {weights.sum() / speaking.sum():.0%} of what they should. Either "
                "the log never tries some of this policy's choices, or its probabilities or candidates are "
                f"not the true ones. {EXPLORE}"
            )
        if (paying := effective_count(weights * self._rewards)) < FEWEST_REWARDS:
            raise Refusal(
                f"The estimate would rest on the equal of {paying:.1f} rewards other than 0, and needs "
                f"{FEWEST_REWARDS}. Log more decisions, and check that their answers are recorded."
            )

    def evaluate(self, target: Target) -> Evaluation:
        """Raises Refusal where the log cannot tell."""
        self._demand_probabilities()
        rewards, wanted = self._rewards, list(target(self.entries))
        chances = list(map(self._reachable, wanted, self.entries))
        speaking = np.array(list(map(sum, chances)), float)
        beyond = np.array(list(map(sum, wanted)), float) - speaking
        weights, unreached = self._weights(chances), float(beyond.mean())
        self._demand_support(weights, speaking, unreached)

        # The self-normalised ratio, linearised: these terms have its value as their mean, and its variance.
        ratio = weights @ rewards / weights.sum()
        terms = {
            "ips": weights * rewards,
            "snips": ratio * speaking + weights * (rewards - ratio) * speaking.sum() / weights.sum(),
            "dr": self._regression.expected(chances) + weights * (rewards - self._predicted),
        }
        # Choices out of the log's reach count as typical, and the interval allows them any reward ever seen.
        heard = rewards[self._spoke]
        room = unreached * (ratio - heard.min()), unreached * (heard.max() - ratio)

        def bounded(values: Floats) -> Interval:
            # The log's own policy must gain exactly 0, and not a significant rounding error.
            values = np.where(np.abs(values) < 1e-9 * np.abs(heard).max(), 0, values)
            return average(values + ratio * beyond, self.groups).widened(*map(float, room))

        estimates = {name: Estimate(bounded(each), bounded(each - rewards)) for name, each in terms.items()}
        return Evaluation(estimates, effective_count(weights), unreached)
