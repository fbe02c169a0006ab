"""What users have in common: their kinds, and the corrections to item vectors that their answers call for.

Both are fitted by expectation-maximisation on the marginal likelihood, with every user's head integrated out.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.posteriors.hierarchical.tuning import T

LATENT = 4  # dimensions of an item's vector that only answers fill


class Population(NamedTuple):
    kinds: Array  # [C, D]
    shares: Array  # [C]
    spread: Array  # [D, D]
    offsets: Array  # [items, D]


class Observations(NamedTuple):
    """target ~ Normal(t_user . z_item, 1 / precision). Users and items are numbered from 0 without gaps."""

    users: Array
    items: Array
    targets: Array
    precisions: Array


class Heads(NamedTuple):
    chances: Array  # [U, C]
    means: Array  # [U, C, D]
    covariances: Array  # [U, D, D]


def favourites(topics: int) -> Array:
    """[C, D]: one kind for each topic, which likes it more than the others."""
    kinds = np.zeros((topics, 1 + topics + LATENT))
    kinds[:, 1 : 1 + topics] = np.eye(topics) - 1 / topics
    return kinds


def _outer(rows: Array) -> Array:
    return (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)


def infer(population: Population, z: Array, weights: sparse.csr_array, pulls: sparse.csr_array) -> Heads:
    kinds, width = population.kinds, z.shape[1]
    information, pull = (weights @ _outer(z)).reshape(-1, width, width), pulls @ z
    covariances = np.linalg.inv(information + np.linalg.inv(population.spread))
    left = pull[:, None] - kinds @ information
    moves = left @ covariances
    logs = 0.5 * ((kinds * (pull[:, None] + left)).sum(-1) + (left * moves).sum(-1))
    return Heads(softmax(logs + np.log(population.shares), -1), kinds + moves, covariances)


def refine(population: Population, vectors: Array, seen: Observations, rounds: int) -> tuple[Population, Heads]:
    """`vectors` are the items' as featurized, D wide, and `population.offsets` has the same rows."""
    where = seen.users, seen.items
    weights = sparse.csr_array((seen.precisions, where))
    pulls = sparse.csr_array((seen.precisions * seen.targets, where))
    width = vectors.shape[1]
    topics = width - 1 - LATENT
    pattern = favourites(topics)
    for _ in range(rounds):
        kinds, shares, spread, offsets = population
        heads = infer(population, vectors + offsets, weights, pulls)
        chances, means, covariances = heads
        members, sums = chances.sum(0), np.einsum("uc,ucd->cd", chances, means)
        # Kinds shrink toward liking one topic each, by as much as they are seen to on average.
        centre = sums.sum(0) / members.sum() * T["centre"]
        fondness = ((sums - members[:, None] * centre) * pattern).sum() / max(members @ (pattern**2).sum(1), 1e-9)
        kinds = (sums + T["kind"] * (centre + fondness * pattern)) / (members + T["kind"])[:, None]
        shares = (members + T["share"]) / (members + T["share"]).sum()
        if T["offset"]:
            mean = np.einsum("uc,ucd->ud", chances, means)
            second = covariances + (means * chances[..., None]).mT @ means
            information = (weights.T @ second.reshape(len(second), -1)).reshape(-1, width, width)
            pull = pulls.T @ mean - np.einsum("ide,ie->id", information, vectors)
            loose = np.r_[np.full(topics, T["offset"]), np.full(LATENT, T["latent"])]
            solved = np.linalg.solve(information[:, 1:, 1:] + np.diag(loose**-2.0), pull[:, 1:, None])
            offsets = np.c_[np.zeros(len(solved)), solved[..., 0]]
        population = Population(kinds, shares, spread, offsets)
    return population, infer(population, vectors + population.offsets, weights, pulls)
