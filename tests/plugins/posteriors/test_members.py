"""The variational, ensemble and dropout posteriors."""

from dataclasses import replace

import numpy as np
import pyro
import pytest
import torch
from torch import nn

from betimes.plugins.checks.samples import ENCODER, WIDTH, answers, expected_rewards, situations
from betimes.plugins.models.fcnn import FCNN
from betimes.plugins.posteriors.dropout import Dropout
from betimes.plugins.posteriors.ensemble import Ensemble
from betimes.plugins.posteriors.isolation import pyro_fit
from betimes.plugins.posteriors.variational import Variational

KINDS = [(Variational, {}), (Variational, {"layers": "all"}), (Ensemble, {}), (Dropout, {})]
each_kind = pytest.mark.parametrize(("kind", "settings"), KINDS)


class ItemsAlone(nn.Module):
    def forward(self, batch):
        return batch.candidates


def design(rows):
    return np.c_[ENCODER.vectors[rows.items[:, 0]].astype(float), np.ones(len(rows))]


def small_network(kind, settings):
    with pyro_fit(0):
        return kind(FCNN(ENCODER.shapes, width=16, layers=1), ENCODER.shapes, steps=80, **settings)


@each_kind
def test_answers_give_the_analytic_posterior_of_linear_regression(kind, settings):
    posterior, (answered, rewards) = kind(ItemsAlone(), ENCODER.shapes, **settings), answers(25)
    posterior.update(answered, rewards)
    seen, asked = design(answered), situations(10, 1, seed=5)
    covariance = np.linalg.inv(seen.T @ seen + np.eye(WIDTH + 1))
    estimate = posterior.predict(asked)
    assert estimate.means[:, 0] == pytest.approx(design(asked) @ covariance @ seen.T @ rewards)
    spreads = np.sqrt(np.diag(design(asked) @ covariance @ design(asked).T))
    assert estimate.shared == pytest.approx(posterior.noise * spreads)


def test_draws_from_the_guide_match_the_analytic_posterior_and_narrow():
    widths = []
    for rows in 150, 2400:
        answered, rewards = answers(rows)
        start = {}
        for seed in range(2 + 1200 // rows):
            posterior = Variational(ItemsAlone(), ENCODER.shapes, seed)
            start = posterior.fit(answered, rewards, start)
        centred = design(answered)[:, :-1] - design(answered)[:, :-1].mean(0)
        seen, noise = np.c_[centred / centred.std(), np.ones(rows)], 0.2 / answered.encoder.scale
        precision = seen.T @ seen / noise**2 + (WIDTH + 1) * np.eye(WIDTH + 1)
        mean = np.linalg.solve(precision, seen.T @ answered.encoder.standardised(rewards) / noise**2)
        assert start["head_mean"] == pytest.approx(mean, abs=0.06)
        # The best mean-field Gaussian has the precision's diagonal.
        assert np.exp(start["head_log_scale"]).mean() == pytest.approx(
            (precision.diagonal() ** -0.5).mean(), 0.3
        )

        estimate = posterior.predict(answered[:20])
        exact = np.sqrt(np.diag(seen[:20] @ np.linalg.inv(precision) @ seen[:20].T)) * answered.encoder.scale
        assert estimate.shared == pytest.approx(exact, rel=0.25)
        widths.append(estimate.shared.mean())
    assert widths[0] / widths[1] == pytest.approx(4, rel=0.3)


@each_kind
def test_a_fit_trains_the_network_and_leaves_the_host_alone(kind, settings):
    posterior, (answered, rewards) = small_network(kind, settings), answers(600)
    before, stream = posterior.state(), torch.get_rng_state()
    posterior.fit(answered, rewards, {})
    assert torch.equal(stream, torch.get_rng_state())
    assert not pyro.get_param_store().keys()
    layers = [member.hidden[0].weight.numpy() for member in posterior.members]
    assert not np.allclose(layers[0], before["members.0.hidden.0.weight"])
    assert len({layer.tobytes() for layer in layers}) == len(layers)
    assert (len(layers) == 1) == (kind is Variational and not settings)
    asked = replace(situations(50, 4, seed=5), encoder=answered.encoder)
    assert np.corrcoef(posterior.predict(asked).means.ravel(), expected_rewards(asked).ravel())[0, 1] > 0.9


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_rewards_changes_nothing_but_the_units(scale):
    found = []
    for unit in 1.0, scale:
        posterior, (answered, rewards) = small_network(Dropout, {}), answers(60, scale=unit)
        posterior.fit(answered, rewards, {})
        posterior.update(answered[:5], rewards[:5])
        estimate = posterior.predict(replace(situations(5, 3), encoder=answered.encoder))
        found.append(np.array([estimate.means, estimate.own]) / unit)
    assert found[0] == pytest.approx(found[1], abs=1e-4)
