"""A refit: replay the log under the prior, estimate a better prior from what was believed, and repeat."""

from dataclasses import replace

import numpy as np

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.posteriors.hierarchical.effects import BY_VECTOR, TERMS
from betimes.plugins.posteriors.hierarchical.population import LATENT, Observations, Population, refine
from betimes.plugins.posteriors.hierarchical.prior import FAMILY, NOISE_GROUP, USUAL, Prior, absorb, head_groups
from betimes.plugins.posteriors.hierarchical.scales import Sites, fit_scales
from betimes.plugins.posteriors.hierarchical.score import Beliefs, Rows
from betimes.plugins.posteriors.hierarchical.tuning import T


def _effect_sites(beliefs: Beliefs, variances: Array) -> list[Sites]:
    effects = beliefs.table[beliefs.table["key"] > 0]
    groups = effects["field"].astype(np.int64) * TERMS + effects["term"]
    sloped = effects[effects["slope"] > 0]
    slopes = beliefs.slopes[sloped["slope"], :, 1:]
    slope_groups = np.repeat(sloped["field"].astype(np.int64) * TERMS + BY_VECTOR, slopes.shape[2])
    return [
        Sites.of(groups, effects["mean"] ** 2, effects["variance"], variances[groups]),
        Sites.of(slope_groups, slopes[:, 0].ravel() ** 2, slopes[:, 1].ravel(), variances[slope_groups]),
    ]


def _pool(prior: Prior, rows: Rows, trace: Array) -> tuple[Prior, Sites]:
    """Refit the kinds and offsets. After a change of taste a user counts as a new one."""
    _, users = np.unique(rows.headers["user"].astype(np.int64) << 20 | trace["era"], return_inverse=True)
    items, index = np.unique(rows.items[:, 0], return_inverse=True)
    noise = trace["noise"] + trace["variance"] - trace["doubt"]
    seen = Observations(users, index, trace["taste"] + trace["residual"], 1 / np.maximum(noise, 1e-4))
    offsets = np.zeros((max(items[-1] + 1, len(prior.offsets)), prior.kinds.shape[1]))
    offsets[: len(prior.offsets)] = prior.offsets
    start = offsets[items]
    if T["offset"]:
        start[:, -LATENT:] += np.random.default_rng(0).normal(0, T["init"], (len(items), LATENT))
    vectors = np.c_[np.ones(len(items)), rows.vectors[items], np.zeros((len(items), LATENT))]
    fitted, heads = refine(Population(prior.kinds, prior.shares, prior.spread, start), vectors, seen, T["em"])
    offsets[items] = fitted.offsets
    squares = np.einsum("uc,ucd->ud", heads.chances, (heads.means - fitted.kinds) ** 2)
    groups = np.tile(head_groups(squares.shape[1]), len(squares))
    sites = Sites.of(groups, squares.ravel(), heads.covariances.diagonal(0, 1, 2).ravel(), prior.variances[groups])
    return replace(prior, kinds=fitted.kinds, shares=fitted.shares, offsets=offsets), sites


def improve(prior: Prior, rows: Rows, ys: Array) -> Prior:
    beliefs, trace = absorb(prior.beliefs(), rows, ys)
    pooled, head_sites = _pool(prior, rows, trace)
    sites = [head_sites, *_effect_sites(beliefs, prior.variances)]
    if not prior.probit:
        sites.append(Sites(np.full(len(ys), NOISE_GROUP), trace["residual"] ** 2, trace["variance"]))
    joined = Sites(*map(np.concatenate, zip(*sites, strict=True)))
    variances = fit_scales(joined, FAMILY, np.maximum(USUAL, 1e-3), np.maximum(prior.variances, 1e-8))
    return replace(pooled, variances=np.where(USUAL[FAMILY] > 0, np.maximum(variances, 1e-6), 0))


def fit_rates(prior: Prior, rows: Rows, ys: Array) -> Prior:
    """Move each rate to the best of a few values, by the likelihood of the log in its order."""
    minutes = rows.headers["minute"]
    lifetime = max(float(minutes.max()) - float(minutes.min()), 1.0)
    floors = np.array([0.02 * T["hazard"], 0.003* T["drift"], 0.01* T["drift"]]) / lifetime

    def likelihood(rates: Array) -> float:
        return float(absorb(replace(prior, rates=rates).beliefs(), rows, ys)[1]["log"].sum())

    rates = np.maximum(prior.rates, floors)
    best = likelihood(rates)
    for which in range(3):
        for factor in (5, 1 / 5):
            moved = False
            while floors[which] / 5 < rates[which] * factor < floors[which] * 3000:
                trial = rates.copy()
                trial[which] = max(trial[which] * factor, floors[which])
                if trial[which] == rates[which] or (found := likelihood(trial)) < best + (1 if factor > 1 else -1):
                    break
                rates, best, moved = trial, found, True
            if moved:
                break
    return replace(prior, rates=rates)
