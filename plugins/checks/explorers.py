"""What every explorer must do."""

import numpy as np

from betimes.plugins.checks.subject import Check, Subject, alike, require
from betimes.plugins.contracts.posterior import Array


def _beliefs() -> tuple[Array, Array, Array]:
    """Four candidates and silence. Row 0 has a tie, row 1 a closed candidate, and row 2 one open action."""
    rng = np.random.default_rng(0)
    means, spreads = rng.normal(size=(8, 5)), rng.uniform(0.5, 2, (8, 5))
    means[:, -1] = spreads[:, -1] = 0
    means[0, :2], spreads[0, :2] = 5, 1
    means[1, 2] = means[2, 1:] = -np.inf
    spreads *= means > -np.inf
    return means, spreads, spreads / 2


def probabilities(subject: Subject) -> None:
    means, chances = _beliefs()[0], subject.build().probabilities(*_beliefs())
    require(
        np.shape(chances) == means.shape and (chances >= 0).all() and alike(chances.sum(1), np.ones(8)),
        "The result is no distribution. Return [B, A] numbers from 0 to 1, with rows that sum to 1.",
    )
    require(
        not chances[means == -np.inf].any(),
        "An action that is not open has a chance. Give 0 wherever the mean is -inf.",
    )


def seeding(subject: Subject) -> None:
    explorer = subject.build()
    require(
        np.array_equal(explorer.probabilities(*_beliefs()), explorer.probabilities(*_beliefs())),
        "Two calls differ. Return the chances themselves; the learner makes the draw.",
    )


def candidate_order(subject: Subject) -> None:
    explorer, order = subject.build(), [3, 1, 0, 2, 4]
    turned = explorer.probabilities(*(np.ascontiguousarray(part[:, order]) for part in _beliefs()))
    require(
        alike(explorer.probabilities(*_beliefs())[:, order], turned),
        "The order of the candidates changes their chances. Share a tie equally; argmax takes the first.",
    )


def batch_invariance(subject: Subject) -> None:
    explorer = subject.build()
    alone = [explorer.probabilities(*(part[row : row + 1] for part in _beliefs())) for row in range(8)]
    require(
        alike(explorer.probabilities(*_beliefs()), np.concatenate(alone)),
        "A row's chances depend on the other rows. Reduce over axis 1 alone.",
    )


CHECKS: list[Check] = [probabilities, seeding, candidate_order, batch_invariance]
