"""A refit: replay the log under the prior, estimate a better prior from what was believed, and repeat."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.posteriors.hierarchical.effects import BY_USER_ITEM, TERMS
from betimes.plugins.posteriors.hierarchical.marginal import Design, design_of, likelihood
from betimes.plugins.posteriors.hierarchical.population import Observations, refine
from betimes.plugins.posteriors.hierarchical.prior import (
    FAMILY,
    LEVEL_GROUP,
    NOISE_GROUP,
    RECALL_GROUPS,
    TOPIC_GROUP,
    Prior,
    absorb,
    head_groups,
)
from betimes.plugins.posteriors.hierarchical.scales import Sites, fit_scales
from betimes.plugins.posteriors.hierarchical.score import CONSTANT, Rows

MOST_ENTRIES = 1_000_000
ROUNDS = 20  # of expectation-maximisation
USUAL_STAY = 600  # answers
CHANCE = 0.6  # for a yes or no: the variance of what is unforeseeable ...
WIDEST = 1.5  # ... and a head's largest spread


def _pool(prior: Prior, rows: Rows, trace: Array) -> tuple[Prior, Sites]:
    """Refit the kinds. After a change of taste a user counts as a new one."""
    _, users = np.unique(rows.headers["user"].astype(np.int64) << 20 | trace["era"], return_inverse=True)
    items, index = np.unique(rows.items[:, 0], return_inverse=True)
    noise = trace["noise"] + trace["variance"] - trace["doubt"]
    seen = Observations(users, index, trace["taste"] + trace["residual"], 1 / np.maximum(noise, 1e-4))
    vectors = np.c_[np.ones(len(items)), rows.vectors[items]]
    groups = head_groups(vectors.shape[1])
    spread = prior.variances[groups]
    kinds, shares, squares, unsure, variances = refine(
        prior.kinds, prior.shares, spread, vectors, seen, ROUNDS if prior.pooling else 0
    )
    # A yes or a no hardly bounds the spread, so there doubt about the kinds would only push it up.
    squares = squares if prior.probit else squares + unsure
    learned = 1 - variances / spread
    told = learned > 1e-3
    sites = Sites(
        groups[told.nonzero()[1]], np.sqrt(squares[told]) / learned[told], variances[told] / learned[told]
    )
    return replace(prior, kinds=kinds, shares=shares), sites


def _hazard(rows: Rows, trace: Array, span: float) -> float:
    """Changes seen over time watched, starting from one in every USUAL_STAY answers."""
    users, minutes = np.unique(rows.headers["user"], return_inverse=True)[1], rows.headers["clock"]
    each = np.arange(users.max() + 1)
    watched = np.sum(
        ndimage.maximum(minutes, users, each) - ndimage.minimum(minutes, users, each), dtype=float
    )
    changes = np.sum(ndimage.maximum(trace["era"], users, each) - 1)
    return float((changes + 0.5) / (max(watched, span) * (1 + 0.5 * USUAL_STAY / len(users))))


def _in_units_of_chance(prior: Prior) -> Prior:
    """Scaling the whole score changes no chance of a yes, so without this the scales would wander off."""
    factor = np.sqrt(CHANCE / prior.variances[[NOISE_GROUP, CONSTANT * TERMS + BY_USER_ITEM]].sum())
    levels, heads = prior.levels + np.log(factor), [LEVEL_GROUP, TOPIC_GROUP]
    levels[FAMILY[heads]] = np.minimum(levels[FAMILY[heads]], np.log(WIDEST) - prior.members[heads])
    return replace(prior, levels=levels, kinds=prior.kinds * factor)


def replayed(prior: Prior, rows: Rows, ys: Array) -> tuple[Design, Array]:
    """The design and the trace of these answers under the prior."""
    beliefs, trace = absorb(prior.beliefs(), rows, ys)
    return design_of(beliefs, rows, ys, trace, bool(prior.probit), MOST_ENTRIES), trace


def improve(prior: Prior, rows: Rows, ys: Array, *, drift: bool) -> tuple[Prior, Design, Array]:
    """One round. Also returns the design and the trace that it was based on."""
    span = max(float(np.ptp(rows.headers["clock"].astype(float))), 60.0)
    design, trace = replayed(prior, rows, ys)
    pooled, sites = _pool(prior, rows, trace)
    fitted = fit_scales(pooled, design, sites, span, drift=drift)
    fitted = _in_units_of_chance(fitted) if prior.probit else fitted
    return replace(fitted, rates=np.r_[_hazard(rows, trace, span) * drift, fitted.rates[1:]]), design, trace


def recall_gain(prior: Prior, design: Design) -> float:
    """What is recalled from memory adds this much to the log likelihood of an answer."""
    variances, without = prior.variances, prior.variances
    without[RECALL_GROUPS] = 0
    better, worse = (likelihood(design, v, prior.rates[1:], v[NOISE_GROUP])[0] for v in (variances, without))
    return (better - worse) / len(design.starts)
