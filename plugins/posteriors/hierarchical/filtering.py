"""Scoring candidates, and taking in answers one after another."""

import math

import numpy as np

from betimes.plugins.inputs.compiled import Array, compiled, inner
from betimes.plugins.inputs.memory import DISLIKED, LIKED
from betimes.plugins.posteriors.hierarchical.likelihood import evidence, expectation
from betimes.plugins.posteriors.hierarchical.score import (
    ANSWERS,
    EFFECTS,
    HAZARD,
    HEADS,
    ITEMS,
    NOISE,
    PROBIT,
    SIGNALS,
    SLOPES,
    TOUCHES,
    USERS,
    Beliefs,
    Rows,
    Scratch,
    for_candidate,
    for_row,
    scratch_for,
)
from betimes.plugins.posteriors.hierarchical.tastes import (
    CHALLENGER,
    NEGLIGIBLE,
    STANDING,
    TAKEOVER,
    change_chance,
    condition,
    project,
)

# What was believed just before an answer, and what the answer says about the user's head alone.
TRACE = np.dtype(
    [
        ("expected", "f8"),  # y
        ("log", "f8"),  # likelihood
        ("residual", "f8"),  # of the score, as a normal observation ...
        ("noise", "f8"),  # ... with this variance
        ("variance", "f8"),  # of the score
        ("taste", "f8"),  # the head's part of the score's mean ...
        ("doubt", "f8"),  # ... and of its variance
        ("era", "i8"),
    ]
)

# Doubt is worth resolving as far as its subject will come up again: a weight, and the number of answers
# from which it counts. Doubt about shared effects resolves itself, and so has little weight.
FOR_ITEM, FOR_USER, FOR_ALL = (0.45, 8.0), (0.27, 7.0), 0.1


@inner
def _recurrence(answers: float, weight: float, onset: float) -> float:
    return weight**2 * math.log1p((answers / onset) ** 2) / 2


@inner
def _taste(
    heads: Array, head: int, changed: float, fresh: float, z: Array, along: Array
) -> tuple[float, float]:
    """Mean and variance of t . z over the standing head, the challenger, and a change not yet seen."""
    mean, square, total = 0.0, 0.0, 0.0
    for which, weight in enumerate(((1 - changed) * (1 - fresh), changed * (1 - fresh), fresh)):
        if which == STANDING or weight > 20 * NEGLIGIBLE:
            m, within, among = project(heads[head, which] if which < 2 else heads[0, 0], z, along[which])
            mean, square, total = (
                mean + weight * m,
                square + weight * (within + among + m * m),
                total + weight,
            )
    return mean / total, max(square / total - (mean / total) ** 2, 1e-9)


@compiled
def predict(
    beliefs: Beliefs, rows: Rows, memory: Array, scales: tuple[float, float, float, float]
) -> tuple[Array, ...]:
    """The parts of an Estimate. `scales` are the link's low and span, and the rewards' centre and scale."""
    low, span, centre, scale = scales
    (count, most), slots = rows.items.shape, memory.shape[1]
    means, own, shared = np.zeros((count, most)), np.zeros((count, most)), np.zeros(count)
    worth = np.zeros((count, most))
    influence = np.zeros((count, most, slots), np.float32)
    scratch, probit = scratch_for(beliefs, rows), beliefs.numbers[PROBIT] > 0
    along = np.empty((3, beliefs.heads.shape[2]), np.float32)
    attention, pulls = rows.attention, np.empty(slots)
    shares = np.empty((attention.shape[1], slots), np.float32)
    for b in range(count):
        header = rows.headers[b]
        head = beliefs.head_of[header["user"]] if header["user"] < len(beliefs.head_of) else 0
        status = beliefs.statuses[head]
        fresh = change_chance(status, beliefs.numbers[HAZARD], header["clock"])
        for_row(beliefs, rows, b, scratch, False)
        for h in range(len(shares)):
            total = np.float32(1e-9)
            for m in range(slots):
                total += attention[b, h, m]
            for m in range(slots):
                shares[h, m] = attention[b, h, m] / total
        for m in range(slots):
            answered = memory[b, m]["kind"] in (LIKED, DISLIKED)
            pulls[m] = answered * (memory[b, m]["reward"] / scale - centre / scale) / beliefs.numbers[NOISE]
        answers = beliefs.used[ANSWERS]
        by_item = _recurrence(answers / (beliefs.used[ITEMS] + 1), *FOR_ITEM)
        by_user = _recurrence(max(answers / (beliefs.used[USERS] + 1), header["turn"]), *FOR_USER)
        common = np.inf
        for k in range(header["count"]):
            mean, variance, of_item, of_pair = for_candidate(beliefs, rows, b, k, scratch, False)
            taste, doubt = _taste(beliefs.heads, head, status["changed"], fresh, scratch.z, along)
            y, stretch = expectation(probit, mean + taste, variance + doubt, beliefs.numbers[NOISE])
            means[b, k], own[b, k] = low + span * y, (variance + doubt) * stretch**2
            personal = max(doubt - max(along[STANDING, 0], 0.0), 0.0)
            general = variance - of_item - of_pair - scratch.sums[-1, 0]
            useful = by_item * of_item + by_user * personal + FOR_ALL**2 * general
            worth[b, k] = math.sqrt(max(useful, 0.0)) * stretch * span
            # The doubt that comes with the constant in z is common to all candidates.
            level = scratch.sums[-1, 0] + along[STANDING, 0]
            common = min(common, min(max(level, 0.0), variance + doubt) * stretch**2)
            # The head's mean is attention over past answers, each by its covariance with the candidate.
            for m in range(slots):
                covariance = along[STANDING, 0]
                if pulls[m]:
                    about = memory[b, m]["about"]
                    for j in range(rows.vectors.shape[1]):
                        covariance += along[STANDING, 1 + j] * rows.vectors[about, j]
                pull = covariance * pulls[m]
                for h in range(len(shares)):
                    pull += shares[h, m] * scratch.parts[h]
                influence[b, k, m] = pull * stretch * span
        shared[b] = span * math.sqrt(common)
        for k in range(header["count"]):
            own[b, k] = span * math.sqrt(max(own[b, k] - common, 0.0))
    return means, own, shared, influence, worth


@inner
def _move_effects(beliefs: Beliefs, scratch: Scratch, slope: float, curvature: float) -> None:
    for t in range(scratch.counts[TOUCHES]):
        effect, x = beliefs.table[scratch.touched[t]["slot"]], scratch.touched[t]["value"]
        reach = x * effect["variance"]
        effect["mean"] += slope * reach
        effect["variance"] -= curvature * reach * reach
    slopes, z, g, w = beliefs.slopes, scratch.z, np.float32(slope), np.float32(curvature)
    for s in range(scratch.counts[SIGNALS]):
        row = scratch.active[s]["slope"]
        if row:
            value = scratch.active[s]["value"]
            for j in range(1, len(z)):
                step = value * z[j] * slopes[row, 1, j]
                slopes[row, 0, j] += g * step
                slopes[row, 1, j] -= w * step * step


@inner
def _copy(heads: Array, head: int, which: int, from_head: int, from_which: int) -> None:
    for row in range(heads.shape[2]):
        for j in range(heads.shape[3]):
            heads[head, which, row, j] = heads[from_head, from_which, row, j]


@compiled
def update(beliefs: Beliefs, rows: Rows, ys: Array, first: int, trace: Array) -> int:
    """Take in answers from row `first` on. Returns the row reached, short of the end if room ran out."""
    scratch, heads, used = scratch_for(beliefs, rows), beliefs.heads, beliefs.used
    probit, noise = beliefs.numbers[PROBIT] > 0, beliefs.numbers[NOISE]
    along = np.empty(heads.shape[2], np.float32)
    for b in range(first, len(ys)):
        header, seen = rows.headers[b], trace[b]
        if (
            2 * (used[EFFECTS] + len(scratch.touched)) > len(beliefs.table)
            or used[SLOPES] + len(scratch.active) > len(beliefs.slopes)
            or used[HEADS] == len(heads)
            or header["user"] >= len(beliefs.head_of)
        ):
            return b
        if not beliefs.head_of[header["user"]]:
            beliefs.head_of[header["user"]] = used[HEADS]
            used[HEADS] += 1
            used[USERS] += not header["private"]
        head = beliefs.head_of[header["user"]]
        status = beliefs.statuses[head]
        if not status["era"]:
            _copy(heads, head, STANDING, 0, 0)
            status["era"], status["minute"] = 1, header["clock"]
        fresh = change_chance(status, beliefs.numbers[HAZARD], header["clock"])
        if fresh > status["changed"]:
            _copy(heads, head, CHALLENGER, 0, 0)
        changed = min(status["changed"] + fresh * (1 - status["changed"]), TAKEOVER)

        used[ANSWERS] += not header["private"]
        for_row(beliefs, rows, b, scratch, True)
        mean, variance, _, _ = for_candidate(beliefs, rows, b, 0, scratch, True)
        total, slope, bend, taste, square, part = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
        for which, weight in enumerate((1 - changed, changed)):
            part = 0.0
            if weight > 0:
                m, within, among = project(heads[head, which], scratch.z, along)
                fit, g, w = condition(
                    heads[head, which], along, probit, ys[b], mean, variance + within + noise
                )
                part, taste, square = (
                    weight * fit,
                    taste + weight * m,
                    square + weight * (within + among + m * m),
                )
                total, slope, bend = total + part, slope + part * g, bend + part * w
        doubt, slope = max(square - taste * taste, 1e-9), slope / total
        # A mixture can curve the wrong way, or more than one normal observation could.
        curvature = min(max(bend / total + slope * slope, 1e-4), 1 / (variance + noise))
        _move_effects(beliefs, scratch, slope, curvature)

        status["changed"], status["minute"] = part / total, max(header["clock"], status["minute"])
        if status["changed"] > TAKEOVER:
            _copy(heads, head, STANDING, head, CHALLENGER)
            status["changed"], status["era"] = 0.0, status["era"] + 1
        seen["expected"] = expectation(probit, mean + taste, variance + doubt, noise)[0]
        _, g, w = evidence(probit, ys[b], mean + taste, variance + doubt + noise)
        seen["log"], seen["residual"], seen["noise"] = math.log(total), g / w, 1 / w - variance - doubt
        seen["variance"], seen["taste"], seen["doubt"], seen["era"] = (
            variance + doubt,
            taste,
            doubt,
            status["era"],
        )
    return len(ys)
