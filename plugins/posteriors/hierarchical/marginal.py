"""The log's marginal likelihood as the filter computes it, and its exact gradient in the effects' scales.

The likelihood of the log is the product of each answer's likelihood given those before it. The users' heads
are held at what they contributed in a full replay, which leaves a sparse regression that is quick to run
forward, and then backward for the gradient.
"""

from typing import NamedTuple

import numpy as np

from betimes.plugins.inputs.compiled import Array, compiled
from betimes.plugins.posteriors.hierarchical.effects import BY_USER, BY_VECTOR, TERMS
from betimes.plugins.posteriors.hierarchical.likelihood import evidence
from betimes.plugins.posteriors.hierarchical.score import (
    SIGNALS,
    SLOPES,
    TOUCHES,
    Beliefs,
    Rows,
    for_candidate,
    for_row,
    scratch_for,
)

FAINT = 0.01
ENTRY = np.dtype([("effect", "i4"), ("x", "f4"), ("elapsed", "f4"), ("mean", "f4"), ("variance", "f4")])


class Design(NamedTuple):
    starts: Array  # where each row's entries start
    entries: Array  # of ENTRY; the mean and variance are a forward pass's notes for the backward one
    groups: Array  # of each effect
    ys: Array
    means: Array  # of the rest of each row's score ...
    variances: Array  # ... likewise
    probit: bool


@compiled
def _entries(beliefs: Beliefs, rows: Rows, most: int) -> tuple[Array, Array, Array]:
    scratch, width, slots = scratch_for(beliefs, rows), beliefs.slopes.shape[2], len(beliefs.table)
    room = len(scratch.touched) + len(scratch.active) * width
    starts, entries = np.zeros(len(rows.headers) + 1, np.int64), np.empty(most + room, ENTRY)
    numbers = np.zeros(slots + beliefs.used[SLOPES] * width, np.int32)  # from 1, in order of appearance
    groups, last = np.zeros(len(numbers) + 1, np.int32), np.zeros(len(numbers) + 1, np.int32)
    count, effects, b = 0, 0, 0
    while b < len(rows.headers) and count < most:
        for_row(beliefs, rows, b, scratch, True)
        for_candidate(beliefs, rows, b, 0, scratch, True)
        touches, minute = scratch.counts[TOUCHES], rows.headers[b]["clock"]
        for t in range(touches + scratch.counts[SIGNALS]):
            for j in range(1, 2 if t < touches else width):
                if t < touches:
                    place, x = scratch.touched[t]["slot"], scratch.touched[t]["value"]
                    group = beliefs.table[place]["field"] * TERMS + beliefs.table[place]["term"]
                else:
                    signal = scratch.active[t - touches]
                    place, x = (
                        slots + signal["slope"] * width + j,
                        signal["value"] * scratch.z[j] * (signal["slope"] > 0),
                    )
                    group = signal["field"] * TERMS + BY_VECTOR
                if abs(x) > FAINT:
                    if not numbers[place]:
                        effects += 1
                        numbers[place], groups[effects], last[effects] = effects, group, minute
                    effect = numbers[place]
                    entry = entries[count]
                    entry["effect"], entry["x"], entry["elapsed"] = effect, x, max(minute - last[effect], 0)
                    last[effect] = max(minute, last[effect])
                    count += 1
        b += 1
        starts[b] = count
    return starts[: b + 1], entries[:count], groups[: effects + 1]


def design_of(beliefs: Beliefs, rows: Rows, ys: Array, trace: Array, probit: bool, most: int) -> Design:
    """From beliefs that have just taken these rows in, and are of no use afterwards."""
    starts, entries, groups = _entries(beliefs, rows, most)
    rest = trace["taste"].copy()
    return Design(starts, entries, groups, ys, rest, trace["doubt"].copy(), probit)


@compiled
def likelihood(
    design: Design, priors: Array, rates: Array, noise: float
) -> tuple[float, Array, Array, float]:
    """The log likelihood, and its gradient in the groups' variances, the rates of drift and the noise."""
    starts, entries, groups, ys, rest, doubt, probit = design
    rows = len(starts) - 1
    state, sums, total = np.zeros((len(groups), 4)), np.empty((rows, 2)), 0.0
    for e, group in enumerate(groups):
        state[e, 1], state[e, 2], state[e, 3] = (
            priors[group],
            priors[group],
            rates[int(group % TERMS >= BY_USER)],
        )
    for b in range(rows):
        mean, variance = rest[b], doubt[b] + noise
        for i in range(starts[b], starts[b + 1]):
            entry = entries[i]
            e, x = entry["effect"], entry["x"]
            entry["mean"], entry["variance"] = state[e, 0], state[e, 1]
            kept, prior = 1 / (1 + state[e, 3] * entry["elapsed"]), state[e, 2]
            state[e, 0], state[e, 1] = kept * state[e, 0], prior + kept * kept * (state[e, 1] - prior)
            mean, variance = mean + x * state[e, 0], variance + x * x * state[e, 1]
        log, g, w = evidence(probit, ys[b], mean, variance)
        sums[b, 0], sums[b, 1], total = mean, variance, total + log
        for i in range(starts[b], starts[b + 1]):
            e = entries[i]["effect"]
            reach = entries[i]["x"] * state[e, 1]
            state[e, 0], state[e, 1] = state[e, 0] + g * reach, state[e, 1] - w * reach * reach

    # From here the first two columns of `state` hold the gradient in each effect's mean and variance.
    state[:, :2] = 0
    by_prior, by_rate, by_noise = np.zeros(len(groups)), np.zeros(len(groups)), 0.0
    for b in range(rows - 1, -1, -1):
        by_g, by_w = 0.0, 0.0
        for i in range(starts[b], starts[b + 1]):
            entry = entries[i]
            e = entry["effect"]
            kept, prior = 1 / (1 + state[e, 3] * entry["elapsed"]), state[e, 2]
            reach = entry["x"] * (prior + kept * kept * (entry["variance"] - prior))
            by_g, by_w = by_g + state[e, 0] * reach, by_w - state[e, 1] * reach * reach
        mean, variance = sums[b, 0], sums[b, 1]
        log, g, w = evidence(probit, ys[b], mean, variance)
        step = 1e-6 * variance
        right, wider = (
            evidence(probit, ys[b], mean + step, variance),
            evidence(probit, ys[b], mean, variance + step),
        )
        by_mean = (right[0] - log + by_g * (right[1] - g) + by_w * (right[2] - w)) / step
        by_variance = (wider[0] - log + by_g * (wider[1] - g) + by_w * (wider[2] - w)) / step
        by_noise += by_variance
        for i in range(starts[b], starts[b + 1]):
            entry = entries[i]
            e, x = entry["effect"], entry["x"]
            kept, prior = 1 / (1 + state[e, 3] * entry["elapsed"]), state[e, 2]
            learned = entry["variance"] - prior
            by_m = state[e, 0] + by_mean * x
            by_v = state[e, 1] * (1 - 2 * w * x * x * (prior + kept * kept * learned))
            by_v += state[e, 0] * g * x + by_variance * x * x
            by_prior[e] += by_v * (1 - kept * kept)
            by_rate[e] -= (by_m * entry["mean"] + 2 * by_v * kept * learned) * kept * kept * entry["elapsed"]
            state[e, 0], state[e, 1] = by_m * kept, by_v * kept * kept
    by_priors, by_rates = np.zeros(len(priors)), np.zeros(2)
    for e, group in enumerate(groups):
        by_priors[group] += by_prior[e] + state[e, 1]
        by_rates[int(group % TERMS >= BY_USER)] += by_rate[e]
    return total, by_priors, by_rates, by_noise
