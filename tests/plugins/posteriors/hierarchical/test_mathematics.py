"""The filter's parts against textbook results."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from betimes.plugins.posteriors.hierarchical.likelihood import evidence, expectation
from betimes.plugins.posteriors.hierarchical.marginal import ENTRY, Design, likelihood
from betimes.plugins.posteriors.hierarchical.population import Observations, favourites, refine
from betimes.plugins.posteriors.hierarchical.tastes import blank_head, condition, project


def test_a_head_is_the_exact_posterior_of_a_mixture_prior():
    rng, noise = np.random.default_rng(0), 0.5
    kinds, shares, spread = rng.normal(0, 0.5, (2, 3)), np.array([0.3, 0.7]), np.diag([0.5, 1, 2])
    vectors, ys = rng.normal(size=(8, 3)).astype(np.float32), rng.normal(size=8)
    head, along = blank_head(kinds, shares, spread), np.empty(5, np.float32)
    for z, y in zip(vectors, ys, strict=True):
        condition(head, along, False, y, 0.0, project(head, z, along)[1] + noise)

    covariance = np.linalg.inv(np.linalg.inv(spread) + vectors.T @ vectors / noise)
    means = (kinds @ np.linalg.inv(spread) + ys @ vectors / noise) @ covariance
    joint = vectors @ spread @ vectors.T + noise * np.eye(8)
    logs = [stats.multivariate_normal(vectors @ kind, joint).logpdf(ys) for kind in kinds]
    assert head[:3, :3] == pytest.approx(covariance, abs=1e-4)
    assert head[3:, :3] == pytest.approx(means, abs=1e-4)
    assert head[3:, 3] == pytest.approx(softmax(logs + np.log(shares)), abs=1e-4)


@pytest.mark.parametrize(("mean", "variance"), [(0.0, 0.2), (-1.0, 0.5), (1.5, 1.0)])
def test_a_yes_moves_the_score_to_its_exact_moments(mean, variance):
    score = np.linspace(-10, 10, 4001)
    before, chance = softmax(-((score - mean) ** 2) / variance / 2), stats.norm.cdf(score / 0.7)
    after = before * chance / (before @ chance)
    log, slope, curvature = evidence(True, 1.0, mean, variance + 0.49)
    assert np.exp(log) == pytest.approx(before @ chance)
    assert mean + variance * slope == pytest.approx(after @ score)
    assert variance - variance**2 * curvature == pytest.approx(after @ score**2 - (after @ score) ** 2)
    expected, stretch = expectation(True, mean, variance, 0.49)
    assert expected == pytest.approx(before @ chance)
    assert stretch * variance**0.5 == pytest.approx((before @ chance**2 - expected**2) ** 0.5, rel=0.05)


def design(probit, each=3):
    rng, entries = np.random.default_rng(1), np.zeros(40 * each, ENTRY)
    entries["effect"] = np.concatenate([rng.choice(6, each, replace=False) for _ in range(40)])
    entries["x"], entries["elapsed"] = rng.normal(size=len(entries)), rng.uniform(0, 5, len(entries))
    ys = 1.0 * (rng.random(40) < 0.4) if probit else rng.normal(size=40)
    return Design(np.arange(41) * each, entries, np.arange(6) % 5, ys, np.zeros(40), np.zeros(40), probit)


def test_with_one_effect_a_row_the_likelihood_is_the_normal_marginal():
    data, priors = design(False, each=1), np.linspace(0.2, 1, 5)
    x = np.eye(6)[data.entries["effect"]] * data.entries["x"][:, None]
    joint = stats.multivariate_normal(cov=x * priors[data.groups] @ x.T + 0.5 * np.eye(40))
    constant = 20 * np.log(2 * np.pi)
    assert likelihood(data, priors, np.zeros(2), 0.5)[0] - constant == pytest.approx(joint.logpdf(data.ys))


@pytest.mark.parametrize("probit", [False, True])
def test_the_gradient_matches_differences(probit):
    data, point = design(probit), np.r_[np.linspace(0.2, 1, 5), 0.02, 0.05, 0.5]

    def at(x):
        return likelihood(data, x[:5], x[5:7], x[7])

    differences = [(at(point + step)[0] - at(point - step)[0]) / 2e-5 for step in 1e-5 * np.eye(8)]
    assert np.hstack(at(point)[1:]) == pytest.approx(differences, rel=1e-3, abs=1e-3)


def test_kinds_of_user_are_found():
    rng, truth = np.random.default_rng(0), np.array([[0, 1, 1, -1, -1, 1], [0, -1, 1, 1, -1, -1]])
    z, users = np.c_[np.ones(60), rng.dirichlet(np.full(5, 0.1), 60)], np.repeat(np.arange(200), 15)
    items = rng.integers(60, size=len(users))
    targets = (truth[users % 2] * z[items]).sum(1) + rng.normal(0, 0.3, len(users))
    start, seen = favourites(5), Observations(users, items, targets, np.full(len(users), 1 / 0.09))
    kinds, shares = start, np.full(len(start), 1 / len(start))
    for _ in range(3):
        kinds, shares, *_ = refine(kinds, shares, np.full(6, 0.05), z, seen, 20)
    for kind in truth:
        assert shares[np.abs((kinds - kind) @ z.T).max(1) < 0.3].sum() == pytest.approx(0.5, abs=0.1)
