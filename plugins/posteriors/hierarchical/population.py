"""Kinds of user, fitted by expectation-maximisation with every user's head integrated out."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from betimes.plugins.inputs.compiled import Array

FREE = 8  # kinds that may lie anywhere
CROWD = 10 * FREE  # with fewer users than this, free kinds would only learn single users by heart
FREE_PLAY, FOND_PLAY = 2.0, 0.02  # the prior variance of a kind, as a multiple of that of all tastes
GRACE = 6  # rounds before a kind pays for the doubt about it


class Observations(NamedTuple):
    """target ~ Normal(t_user . z_item, 1 / precision). Users and items are numbered from 0 without gaps."""

    users: Array
    items: Array
    targets: Array
    precisions: Array


class Population(NamedTuple):
    kinds: Array  # [C, D]
    shares: Array  # [C]
    squares: Array  # [U, D] how far each user's head lies from their kind, squared
    unsure: Array  # [U, D] what doubt about the kinds adds to that
    variances: Array  # [U, D] of each user's head


def favourites(topics: int) -> Array:
    """[C, D]: for each topic a kind that likes it more than the others, then the free kinds, at zero."""
    return np.pad(np.eye(topics) - 1 / topics, ((0, min(FREE, topics - 1)), (1, 0)))


def _outer(rows: Array) -> Array:
    return rows[:, :, None] * rows[:, None, :]


def refine(
    kinds: Array, shares: Array, spread: Array, z: Array, seen: Observations, rounds: int
) -> Population:
    """`spread` holds the variances of users about their kind, and `z` the items' vectors."""
    where, width = (seen.users, seen.items), len(spread)
    weights = sparse.csr_array((seen.precisions, where))
    information = (weights @ _outer(z).reshape(len(z), -1)).reshape(-1, width, width)
    pull = sparse.csr_array((seen.precisions * seen.targets, where)) @ z
    covariances = np.linalg.inv(information + np.diag(1 / spread))
    # With a user's own deviation integrated out, their log likelihood of kind k is k.b - k.A.k / 2.
    passed = covariances / spread[:, None]
    a, b = passed @ information, (passed @ pull[..., None])[..., 0]
    pattern, flat = favourites(width - 1), a.reshape(len(a), -1)
    free = np.arange(len(kinds)) >= width - 1

    def chances_of(kinds: Array, doubts: Array, shares: Array) -> Array:
        # A kind pays for the doubt about it, so those that few users need die out.
        squares = (_outer(kinds) + doubts).reshape(len(kinds), -1)
        return np.asarray(softmax(b @ kinds.T - flat @ squares.T / 2 + np.log(shares), -1))

    # Tastes differ by this much in all. Free kinds may use all of it, and the others a little.
    variety = spread[-1] + np.mean(shares @ (kinds[:, 1:] - shares @ kinds[:, 1:]) ** 2)
    loose = variety * np.where(free, FREE_PLAY, FOND_PLAY)[:, None] * np.r_[0, np.ones(width - 1)]
    loose[:, 0] = spread[0]
    if rounds and (dead := free & (shares < 0.5 / len(kinds))).any():
        # Free kinds that are out of use start again from some users' own heads.
        own = covariances @ pull[..., None]
        kinds, shares = kinds.copy(), np.where(dead, 1 / len(kinds), shares)
        kinds[dead] = own[np.random.default_rng(len(seen.users)).integers(len(b), size=dead.sum()), :, 0]
    doubts = np.zeros((len(kinds), width, width))
    for turn in range(rounds):
        chances = chances_of(kinds, doubts * (turn >= GRACE), shares)
        sum_a, sum_b = (chances.T @ flat).reshape(-1, width, width), chances.T @ b
        shares = np.where(free & (len(b) < CROWD), 1e-3, chances.sum(0) + 1)
        shares /= shares.sum()
        doubts = np.linalg.inv(sum_a + np.eye(width) / loose[:, None])
        # How much a favourite topic is liked is fitted for all kinds at once.
        along = np.matvec(sum_a, pattern)
        told = pattern - np.matvec(doubts, along)
        fondness = ((told * sum_b).sum() + 1) / ((told * along).sum() + 1)
        kinds = fondness * pattern + np.matvec(doubts, sum_b - fondness * along)
    chances = chances_of(kinds, doubts, shares)
    squares = np.einsum("uc,ucd->ud", chances, (b[:, None] - kinds @ a) ** 2)
    unsure = (a @ (chances @ doubts.reshape(len(kinds), -1)).reshape(a.shape) * a).sum(-1)
    return Population(kinds, shares, squares * spread**2, unsure * spread**2, covariances.diagonal(0, 1, 2))
