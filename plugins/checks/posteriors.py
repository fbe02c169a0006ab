"""What every posterior must do. They are tried over a small `fcnn`, so that there are weights to lose."""

from dataclasses import replace

import numpy as np

from betimes.plugins.checks.samples import ENCODER, answers, expected_rewards, situations
from betimes.plugins.checks.subject import Check, Subject, alike, require, require_pace
from betimes.plugins.contracts.posterior import Array, Posterior, Situations
from betimes.plugins.inputs.encoder import Encoder


def _new(subject: Subject, seed: int = 0) -> Posterior:
    model = Subject(subject.registry, "models", {"name": "fcnn", "width": 16, "layers": 1}).build(seed)
    posterior: Posterior = subject.build(seed, model=model)
    return posterior


def _asked(encoder: Encoder = ENCODER) -> Situations:
    return replace(situations(12, 5, seed=7), encoder=encoder)


def _beliefs(posterior: Posterior, asked: Situations) -> Array:
    """[B, K, 3]"""
    estimate = posterior.predict(asked)
    return np.stack(np.broadcast_arrays(estimate.means, estimate.own, estimate.shared[:, None]), -1)


def _fitted(subject: Subject, rows: int = 40, scale: float = 1.0) -> tuple[Posterior, Situations]:
    posterior, (answered, rewards) = _new(subject), answers(rows, scale=scale)
    posterior.fit(answered, rewards, {})
    return posterior, _asked(answered.encoder)


def _updated(subject: Subject) -> Posterior:
    posterior = _new(subject)
    posterior.update(situations(30, 1), answers(30)[1])
    return posterior


def shapes(subject: Subject) -> None:
    means, own, shared = _new(subject).predict(_asked())[:3]
    found = [list(np.shape(part)) for part in (means, own, shared)]
    require(found == [[12, 5], [12, 5], [12]], f"predict gave {found}. Return [B, K], [B, K] and [B].")
    require(
        np.isfinite([means, own]).all() and (own >= 0).all() and (np.hypot(own, shared[:, None]) > 0).all(),
        "Before any answer, means must be finite and spreads positive, or nothing is explored. "
        "Start from a prior.",
    )


def seeding(subject: Subject) -> None:
    (first, asked), (second, _) = _fitted(subject), _fitted(subject)
    beliefs = _beliefs(first, asked)
    require(
        np.array_equal(beliefs, _beliefs(first, asked)),
        "Two calls of predict differ. Make any draws in fit, and keep them.",
    )
    require(
        np.array_equal(beliefs, _beliefs(second, asked)),
        "Two fits with one seed differ. Take `seed` in the factory, and fit inside `with pyro_fit(seed)`.",
    )


def padding(subject: Subject) -> None:
    posterior, asked = _updated(subject), _asked()
    asked.headers["count"] = 3
    require(
        alike(
            _beliefs(posterior, replace(asked, items=asked.items[:, :3].copy())),
            _beliefs(posterior, asked)[:, :3],
        ),
        "Candidates that only pad a row change the others. Average over the first `situations.counts` alone.",
    )


def candidate_order(subject: Subject) -> None:
    posterior, asked = _updated(subject), _asked()
    turned = _beliefs(posterior, replace(asked, items=np.roll(asked.items, 2, 1)))
    require(
        alike(np.roll(_beliefs(posterior, asked), 2, 1), turned),
        "Beliefs about a candidate depend on its place in the list. Use the same head for each.",
    )


def batch_invariance(subject: Subject) -> None:
    stepwise, answered, asked = _new(subject), situations(30, 1), _asked()
    for row, reward in enumerate(answers(30)[1]):
        stepwise.update(answered[row : row + 1], np.array([reward]))
    alone = np.concatenate([_beliefs(stepwise, asked[row : row + 1]) for row in range(len(asked))])
    require(
        alike(_beliefs(_updated(subject), asked), alone),
        "Results depend on how rows are cut into calls. Take answers in one after another, each into the "
        "state that the one before left, and predict each row from itself alone.",
    )


def learning(subject: Subject) -> None:
    require(
        not alike(_beliefs(_new(subject), _asked())[..., 0], _beliefs(_updated(subject), _asked())[..., 0]),
        "Answers change no mean until the next fit. Take them into the head in update.",
    )
    # The scale is far from 1, to show up a posterior that takes it for granted.
    early, (posterior, asked) = _beliefs(*_fitted(subject, 20, 1e4)), _fitted(subject, 600, 1e4)
    late, truth = _beliefs(posterior, asked), 1e4 * expected_rewards(asked)
    require(
        np.square(late[..., 0] - truth).mean() < truth.var() / 4,
        "It does not learn a linear reward from 600 answers. Fit to `encoder.standardised(rewards)`, and "
        "give means in the rewards' own units.",
    )
    require(
        np.square(late[..., 1:]).sum() < np.square(early[..., 1:]).sum(),
        "Its spreads do not narrow with data. Give the doubt about the expected reward, without the noise.",
    )


def private_answers(subject: Subject) -> None:
    posterior, answered, asked = _updated(subject), situations(10, 1), _asked()
    answered.headers["private"], answered.headers["user"], asked.headers["user"] = True, 0, 1
    before = _beliefs(posterior, asked)
    posterior.update(answered, np.full(10, 5.0))
    require(
        np.array_equal(before, _beliefs(posterior, asked)),
        "A test user's answers change beliefs about others. "
        "Keep rows marked `private` out of what is shared.",
    )


def save_and_load(subject: Subject) -> None:
    (saved, asked), loaded = _fitted(subject), _new(subject)
    loaded.load({name: np.array(array) for name, array in saved.state().items()})
    require(
        not any(np.asarray(array).dtype == object for array in saved.state().values()),
        "Its state holds Python objects, which would need a pickle. Return arrays of numbers.",
    )
    answered, rewards = answers(10, seed=3)
    for posterior in saved, loaded:
        posterior.update(replace(answered, encoder=asked.encoder), rewards)
    require(
        np.array_equal(_beliefs(saved, asked), _beliefs(loaded, asked)),
        "A loaded copy acts differently. "
        "Put all that fit and update change in `state`, the model's weights too.",
    )


def speed(subject: Subject) -> None:
    posterior, builtin, asked = _updated(subject), _updated(subject.builtin("ensemble")), situations(64, 10)
    require_pace(lambda: posterior.predict(asked), lambda: builtin.predict(asked), "ensemble")


CHECKS: list[Check] = [
    shapes,
    seeding,
    padding,
    candidate_order,
    batch_invariance,
    learning,
    private_answers,
    save_and_load,
    speed,
]
