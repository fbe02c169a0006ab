"""The sum of effects in the latent score, for deciding and for learning alike."""

from typing import NamedTuple

import numpy as np

from betimes.plugins.contracts.model import Slot
from betimes.plugins.inputs.compiled import Array, compiled, inner, mix
from betimes.plugins.inputs.encoder import MOST_FIELDS
from betimes.plugins.posteriors.hierarchical.effects import (
    ALONE,
    BY_ITEM,
    BY_USER,
    BY_USER_ITEM,
    BY_VECTOR,
    SHARED,
    find,
)

# Fields, each with scales of its own: the constant, the network, then every recall head's columns and its
# vector, then every context key's words or bins and its linear term.
MOST_HEADS = 8
VECTOR = len(Slot)
CONSTANT, NETWORK, RECALLED = 0, 1, 2
KEYED = RECALLED + MOST_HEADS * (VECTOR + 1)
FIELDS = KEYED + 2 * (MOST_FIELDS + 1)
FAINT = 0.05  # a recalled value below this is not worth its arithmetic

NOISE, HAZARD, SHARED_DRIFT, USER_DRIFT, PROBIT = range(5)
EFFECTS, SLOPES, HEADS, ITEMS, USERS, ANSWERS = range(6)
ACTIVE = np.dtype([("key", "i8"), ("value", "f4"), ("field", "i4"), ("head", "i4"), ("slope", "i4")])
TOUCHED = np.dtype([("slot", "i8"), ("value", "f8")])
SIGNALS, KEYED_SIGNALS, TOUCHES = range(3)


class Beliefs(NamedTuple):
    numbers: Array  # indexed by NOISE ... PROBIT
    variances: Array  # [FIELDS, TERMS] prior variances; a term with 0 is left out
    table: Array  # of EFFECT
    slopes: Array  # [signals, 2, D] means and variances of b_j; row 0 is unused
    heads: Array  # [users who answered, 2, ...]; row 0 is the prior
    statuses: Array  # of STATUS, beside the heads
    head_of: Array  # [users]
    used: Array  # how many of each there are, indexed by EFFECTS ... ANSWERS


class Rows(NamedTuple):
    headers: Array
    items: Array
    signals: Array
    vectors: Array
    names: Array
    memory: Array  # [B, M, VECTOR + T], or empty while nothing is recalled
    attention: Array  # [B, H, M]
    network: Array  # [B, K], or empty while the network is left out


class Scratch(NamedTuple):
    active: Array  # of ACTIVE
    touched: Array  # of TOUCHED: the effects that an answer is about to move
    counts: Array  # indexed by SIGNALS, KEYED_SIGNALS, TOUCHES
    reads: Array  # [H, VECTOR + T]
    sums: Array  # [H + 2, D]: x_j (a_j, b_j) summed for each head, then for the rest, then all variances
    z: Array  # [D]
    parts: Array  # [H] what each head adds to the candidate's mean


@compiled
def scratch_for(beliefs: Beliefs, rows: Rows) -> Scratch:
    heads, columns, width = rows.attention.shape[1], rows.memory.shape[2], beliefs.slopes.shape[2]
    most = 1 + rows.signals.shape[1] + heads * columns
    return Scratch(
        np.empty(most, ACTIVE),
        np.empty(4 * most + heads + 1, TOUCHED),
        np.zeros(3, np.int64),
        np.empty((heads, columns), np.float32),
        np.empty((heads + 2, width), np.float32),
        np.empty(width, np.float32),
        np.empty(heads, np.float32),
    )


@inner
def _effect(
    beliefs: Beliefs,
    scratch: Scratch,
    header: np.void,
    learning: bool,
    key: int,
    field: int,
    term: int,
    x: float,
) -> tuple[float, float, int, float]:
    """x times an effect as of now: mean, variance, slot, and how much of its past drift has left standing.

    When learning, the effect is created or brought up to date, and listed as touched.
    """
    personal, prior = term >= BY_USER, beliefs.variances[field, term]
    slot = find(beliefs.table, key)
    effect = beliefs.table[slot]
    kept, mean, variance = 0.0, 0.0, np.float64(prior)
    if effect["key"]:
        rate = beliefs.numbers[USER_DRIFT if personal else SHARED_DRIFT]
        kept = 1 / (1 + rate * max(header["clock"] - effect["minute"], 0))
        mean, variance = kept * effect["mean"], prior + kept * kept * (effect["variance"] - prior)
    if learning and (personal or not header["private"]):
        if not effect["key"]:
            effect["key"], effect["field"], effect["term"] = key, field, term
            effect["owner"], effect["minute"] = header["user"] if personal else SHARED, header["clock"]
            beliefs.used[EFFECTS] += 1
            beliefs.used[ITEMS] += field == CONSTANT and term == BY_ITEM
        effect["mean"], effect["variance"], effect["minute"] = (
            mean,
            variance,
            max(header["clock"], effect["minute"]),
        )
        touch = scratch.touched[scratch.counts[TOUCHES]]
        touch["slot"], touch["value"] = slot, x
        scratch.counts[TOUCHES] += 1
    return x * mean, x * x * variance, slot, kept


@inner
def _activate(variances: Array, rows: Rows, b: int, scratch: Scratch) -> None:
    """List a row's signals: the constant, its context and profile, then what is read from its memory."""
    active, reads, memory = scratch.active, scratch.reads, rows.memory
    entry = active[0]
    entry["key"], entry["value"], entry["field"], entry["head"] = 1, 1.0, CONSTANT, len(reads)
    count = 1
    for s in range(rows.signals.shape[1]):
        signal = rows.signals[b, s]
        entry = active[count]
        entry["key"], entry["value"], entry["head"] = signal["key"], signal["value"], len(reads)
        entry["field"] = KEYED + 2 * signal["field"] + signal["linear"]
        if signal["key"]:
            count += 1
    scratch.counts[KEYED_SIGNALS] = count
    for h in range(len(reads)):
        for j in range(reads.shape[1]):
            reads[h, j] = 0
        for m in range(memory.shape[1]):
            weight = rows.attention[b, h, m]
            if weight:
                for j in range(reads.shape[1]):
                    reads[h, j] += weight * memory[b, m, j]
        for j in range(reads.shape[1]):
            field = RECALLED + h * (VECTOR + 1) + min(j, VECTOR)
            if abs(reads[h, j]) > FAINT and variances[field, ALONE] + variances[field, BY_VECTOR] > 0:
                entry = active[count]
                entry["key"], entry["value"], entry["field"], entry["head"] = (
                    mix(-1 - h, j),
                    reads[h, j],
                    field,
                    h,
                )
                count += 1
    scratch.counts[SIGNALS], scratch.counts[TOUCHES] = count, 0


@inner
def for_row(beliefs: Beliefs, rows: Rows, b: int, scratch: Scratch, learning: bool) -> None:
    """Fill `scratch.sums` with the terms that all of a row's candidates have in common."""
    _activate(beliefs.variances, rows, b, scratch)
    header, sums, slopes = rows.headers[b], scratch.sums, beliefs.slopes
    teaching, last = learning and not header["private"], len(sums) - 1
    for h in range(len(sums)):
        for j in range(sums.shape[1]):
            sums[h, j] = 0
    for s in range(scratch.counts[SIGNALS]):
        entry = scratch.active[s]
        key, x, field, head = entry["key"], entry["value"], entry["field"], entry["head"]
        mean, variance, slot, kept = _effect(beliefs, scratch, header, learning, key, field, ALONE, x)
        if beliefs.variances[field, BY_USER]:
            own = _effect(
                beliefs, scratch, header, learning, mix(key, -2 - header["user"]), field, BY_USER, x
            )
            mean, variance = mean + own[0], variance + own[1]
        sums[head, 0] += mean
        sums[last, 0] += variance
        entry["slope"] = 0
        prior = beliefs.variances[field, BY_VECTOR]
        if prior:
            effect = beliefs.table[slot]
            left = np.float32(kept)
            if teaching and not effect["slope"]:
                effect["slope"] = beliefs.used[SLOPES]
                beliefs.used[SLOPES] += 1
            row = effect["slope"]
            for j in range(1, sums.shape[1]):
                sums[head, j] += x * left * slopes[row, 0, j]
                sums[last, j] += x * x * (prior + left * left * (slopes[row, 1, j] - prior))
            if teaching:
                entry["slope"] = row
                for j in range(1, sums.shape[1]):
                    slopes[row, 0, j] *= left
                    slopes[row, 1, j] = prior + left * left * (slopes[row, 1, j] - prior)


@inner
def for_candidate(
    beliefs: Beliefs, rows: Rows, b: int, k: int, scratch: Scratch, learning: bool
) -> tuple[float, float, float, float]:
    """The mean and variance of a candidate's score but for the user's head. Leaves its vector in `scratch.z`.

    Also returns two parts of that variance: of the item's own effect, and of this user's for the item.
    """
    header, item, z, sums = rows.headers[b], rows.items[b, k], scratch.z, scratch.sums
    topics, recalls = rows.vectors.shape[1], len(scratch.reads)
    z[0] = 1
    for j in range(topics):
        z[1 + j] = rows.vectors[item, j]
    mean, variance, of_item, of_pair = 0.0, 0.0, 0.0, 0.0
    for j in range(len(z)):
        mean += sums[recalls, j] * z[j]
        variance += sums[recalls + 1, j] * z[j] * z[j]
    for h in range(recalls):
        part, match = np.float32(0), np.float32(0)
        for j in range(len(z)):
            part += sums[h, j] * z[j]
        field = RECALLED + h * (VECTOR + 1) + VECTOR
        if beliefs.variances[field, BY_ITEM]:
            for j in range(topics):
                match += scratch.reads[h, VECTOR + j] * z[1 + j]
        if match:
            term = _effect(beliefs, scratch, header, learning, mix(-1 - h, -1), field, BY_ITEM, float(match))
            part, variance = part + np.float32(term[0]), variance + term[1]
        scratch.parts[h] = part
        mean += float(part)
    for s in range(scratch.counts[KEYED_SIGNALS] if rows.names[item] else 0):
        entry = scratch.active[s]
        key, x, field = mix(entry["key"], rows.names[item]), entry["value"], entry["field"]
        for which in (BY_ITEM, BY_USER_ITEM):
            if beliefs.variances[field, which]:
                name = key if which == BY_ITEM else mix(key, -2 - header["user"])
                term = _effect(beliefs, scratch, header, learning, name, field, which, x)
                mean, variance = mean + term[0], variance + term[1]
                if which == BY_USER_ITEM:
                    of_pair += term[1]
                elif field == CONSTANT:
                    of_item = term[1]
    if rows.network.shape[1]:
        # The network was trained to predict the residual, so its weight starts at 1.
        term = _effect(beliefs, scratch, header, learning, 2, NETWORK, ALONE, rows.network[b, k])
        mean, variance = mean + rows.network[b, k] + term[0], variance + term[1]
    return mean, variance, of_item, of_pair
