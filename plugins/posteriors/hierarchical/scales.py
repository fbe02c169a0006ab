"""Pyro fits every standard deviation of the prior, and the rates of drift, by marginal likelihood."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.infer import Trace_ELBO
from pyro.infer.autoguide import AutoDelta, init_to_value
from torch import Tensor

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.posteriors.hierarchical.marginal import Design, likelihood
from betimes.plugins.posteriors.hierarchical.prior import FAMILY, NOISE_GROUP, USUAL_LEVELS, Prior

FAMILY_SPREAD, MEMBER_SPREAD, DRIFT_SPREAD = 1.5, 0.7, 2.5  # of logarithms
STEPS = 12
USUAL_DRIFT = 0.02  # in the time that the log spans


class Sites(NamedTuple):
    """What the answers alone say of each weight of each head: its posterior divided by its prior.

    With the weight integrated out, such a site's mean is Normal(0, scale^2 + the site's variance).
    """

    groups: Array  # which scale each was drawn with
    means: Array
    variances: Array


def _answers(design: Design, variances: Tensor, rates: Tensor) -> Tensor:
    """The design's log likelihood, as a tensor that carries its gradient."""
    plain = variances.detach().numpy()
    noise = plain[NOISE_GROUP]
    total, by_variances, by_rates, by_noise = likelihood(design, plain, rates.detach().numpy(), noise)
    by_variances[NOISE_GROUP] = by_noise
    slope = variances @ torch.from_numpy(by_variances) + rates @ torch.from_numpy(by_rates)
    return total + slope - slope.detach()


def _model(design: Design, sites: Sites, span: float, used: Tensor, drifting: bool) -> None:
    level = pyro.sample("level", dist.Normal(torch.tensor(USUAL_LEVELS), FAMILY_SPREAD).to_event(1))
    member = pyro.sample("member", dist.Normal(torch.zeros(len(FAMILY)).double(), MEMBER_SPREAD).to_event(1))
    drift = pyro.sample(
        "drift", dist.Normal(torch.tensor(np.log([USUAL_DRIFT / span] * 2)), DRIFT_SPREAD).to_event(1)
    )
    variances = used * torch.exp(2 * (level[FAMILY] + member))
    pyro.factor("answers", _answers(design, variances, drift.exp() * drifting))
    spread = (variances[sites.groups] + torch.from_numpy(sites.variances)).sqrt()
    pyro.sample("heads", dist.Normal(0, spread).to_event(1), obs=torch.from_numpy(sites.means))


def fit_scales(prior: Prior, design: Design, sites: Sites, span: float, *, drift: bool) -> Prior:
    """A few steps from the prior toward the most probable scales. Call within `pyro_fit`."""
    rates = (
        np.maximum(prior.rates[1:], USUAL_DRIFT / span / 10)
        if prior.rates[1]
        else np.full(2, USUAL_DRIFT / span)
    )
    start = {"level": prior.levels, "member": prior.members, "drift": np.log(rates)}
    data = design, sites, span, torch.tensor(prior.used * 1.0), drift
    pyro.clear_param_store()
    with pyro.validation_enabled(False):
        guide = AutoDelta(
            _model, init_loc_fn=init_to_value(values={k: torch.tensor(v) for k, v in start.items()})
        )
        guide(*data)
        # Steps by sign alone suit scales whose evidence differs by orders of magnitude.
        optimiser = torch.optim.Rprop(guide.parameters(), lr=0.1, step_sizes=(1e-3, 0.2))
        best, fitted = np.inf, start
        for _ in range(STEPS):
            optimiser.zero_grad()
            loss = Trace_ELBO(max_plate_nesting=0).loss_and_grads(_model, guide, *data)
            if loss < best:
                best, fitted = loss, {name: value.numpy().copy() for name, value in guide.median().items()}
            optimiser.step()
    rates = np.r_[prior.rates[0], np.exp(fitted["drift"]) * drift]
    return replace(prior, levels=fitted["level"], members=fitted["member"], rates=rates)
