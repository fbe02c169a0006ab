"""Kinds of user, fitted by expectation-maximisation with every user's head integrated out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.posteriors.hierarchical.tuning import T


class Observations(NamedTuple):
    """target ~ Normal(t_user . z_item, 1 / precision). Users and items are numbered from 0 without gaps."""

    users: Array
    items: Array
    targets: Array
    precisions: Array


class Population(NamedTuple):
    kinds: Array  # [C, D]
    shares: Array  # [C]
    variety: float  # the variance of kinds about liking one topic each
    squares: Array  # [U, D] how far each user's head lies from their kind, squared
    variances: Array  # [U, D] of each user's head


def favourites(topics: int) -> Array:
    """[C, D]: one kind for each topic, which likes it more than the others."""
    return np.c_[np.zeros(topics), np.eye(topics) - 1 / topics]


def refine(kinds: Array, shares: Array, variety: float, spread: Array, z: Array, seen: Observations, rounds: int) -> Population:
    """`spread` holds the variances of users about their kind, and `z` the items' vectors."""
    where, width = (seen.users, seen.items), len(spread)
    outer = (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)
    information = (sparse.csr_array((seen.precisions, where)) @ outer).reshape(-1, width, width)
    pull = sparse.csr_array((seen.precisions * seen.targets, where)) @ z
    covariances = np.linalg.inv(information + np.diag(1 / spread))
    # With a user's own deviation integrated out, their log likelihood of kind k is k.b - k.A.k / 2.
    passed = covariances / spread[:, None]
    a, b = passed @ information, (passed @ pull[..., None])[..., 0]
    pattern, flat = favourites(width - 1), a.reshape(len(a), -1)

    def chances_of(kinds: Array, shares: Array) -> Array:
        squares = (kinds[:, :, None] * kinds[:, None, :]).reshape(len(kinds), -1)
        return np.asarray(softmax(b @ kinds.T - flat @ squares.T / 2 + np.log(shares), -1))

    for _ in range(rounds):
        chances = chances_of(kinds, shares)
        sum_a, sum_b = (chances.T @ flat).reshape(-1, width, width), chances.T @ b
        shares = (chances.sum(0) + T["share"]) / (len(b) + T["share"] * len(kinds))
        # Kinds shrink toward liking one topic each, by as much as they are seen to on the whole.
        doubt = np.linalg.inv(sum_a + np.diag(1 / np.r_[spread[0], np.full(width - 1, variety)]))
        told = pattern - np.einsum("cde,cef,cf->cd", doubt, sum_a, pattern)
        fondness = ((told * sum_b).sum() + T["fond"]) / (np.einsum("cd,cde,ce->", told, sum_a, pattern) + 1)
        moves = np.einsum("cde,ce->cd", doubt, sum_b - fondness * np.einsum("cde,ce->cd", sum_a, pattern))
        kinds = fondness * pattern + moves
        learned = (1 - doubt.diagonal(0, 1, 2)[:, 1:] / variety).sum()
        variety = T["tau"] or float(((moves[:, 1:] ** 2).sum() + T["vn"] * spread[-1]) / (learned + T["vn"]) * T["vk"])
    deviations = (b[:, None] - kinds @ a) * spread
    squares = np.einsum("uc,ucd->ud", chances_of(kinds, shares), deviations**2)
    return Population(kinds, shares, variety, squares, covariances.diagonal(0, 1, 2))
