import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from betimes.policies.exploration.greedy import Epsilon, Greedy, UpperBound
from betimes.policies.exploration.thompson import Thompson


def chances(explorer, means, spreads, bonuses=0):
    means, spreads = np.array([means], float), np.array([spreads], float)
    return explorer.probabilities(means, spreads, np.zeros_like(means) + bonuses)[0]


def test_thompson_gives_the_analytic_chance_and_narrows_with_the_doubt():
    plain = Thompson(width=1, optimism=0)
    for doubt in (2, 0.5, 0.1):
        found = chances(plain, [0.3, 0, -np.inf], [doubt, doubt, 0])
        assert found == pytest.approx(
            [norm.cdf(0.3 / doubt / 2**0.5), norm.sf(0.3 / doubt / 2**0.5), 0], abs=0.01
        )
        assert chances(plain, [-0.1, 0], [doubt, 0])[0] == pytest.approx(norm.cdf(-0.1 / doubt), abs=0.01)


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(0.3, 1)), min_size=1, max_size=8))
def test_thompson_agrees_with_drawing(actions):
    means, spreads = np.array([*actions, (0, 0)]).T
    draws = np.random.default_rng(0).normal(means, spreads, (20_000, len(means)))
    won = np.bincount(draws.argmax(1), minlength=len(means)) / len(draws)
    assert chances(Thompson(width=1, optimism=0), means, spreads) == pytest.approx(won, abs=0.025)


def test_the_other_explorers():
    beliefs = [1, 1, 0.5, -np.inf], [1, 1, 1, 0], [0, 0, 1, 0]
    assert chances(Greedy(), *beliefs).tolist() == [0.5, 0.5, 0, 0]
    assert chances(Epsilon(0.3), *beliefs) == pytest.approx([0.45, 0.45, 0.1, 0])
    assert chances(UpperBound(), *beliefs).tolist() == [0, 0, 1, 0]
    assert chances(UpperBound(optimism=0.1), *beliefs).tolist() == [0.5, 0.5, 0, 0]
