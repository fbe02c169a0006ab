"""Pyro fits every standard deviation of the prior by marginal likelihood.

Dividing an effect's posterior by its prior leaves what the answers alone say of it: a normal "site" with a
mean and a variance. With the effect integrated out, that mean is Normal(0, scale^2 + the site's variance).
"""

from typing import NamedTuple

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.infer import Trace_ELBO
from pyro.infer.autoguide import AutoDelta, init_to_value
from torch import Tensor

from betimes.plugins.inputs.compiled import Array

FAMILY_SPREAD, MEMBER_SPREAD = 1.5, 0.7  # of log scales


class Sites(NamedTuple):
    groups: Array  # which scale each was drawn with
    squares: Array  # of the means
    variances: Array

    @classmethod
    def of(cls, groups: Array, squares: Array, variances: Array, priors: Array) -> "Sites":
        """From posteriors' squared means and variances. Those that learned next to nothing are left out."""
        learned = 1 - variances / priors
        keep = learned > 1e-4
        return cls(groups[keep], squares[keep] / learned[keep] ** 2, variances[keep] / learned[keep])


def _model(usual: Tensor, family: Tensor, group: Tensor, count: Tensor, rms: Tensor, variance: Tensor) -> None:
    level = pyro.sample("level", dist.Normal(usual, FAMILY_SPREAD).to_event(1))
    scale = pyro.sample("scale", dist.Normal(level[family], MEMBER_SPREAD).to_event(1))
    with pyro.plate("sites", len(group)), pyro.poutine.scale(scale=count):
        pyro.sample("site", dist.Normal(0, (torch.exp(2 * scale)[group] + variance).sqrt()), obs=rms)


def fit_scales(sites: Sites, family: Array, usual: Array, start: Array) -> Array:
    """The most probable variance of each group, whose family has a `usual` scale. Call within `pyro_fit`.

    A group with no sites gets its family's.
    """
    # Sites of one group and nearly one variance are told by their count and mean square.
    bins = np.clip(np.log(sites.variances) * 2 + 64, 0, 127).astype(np.int64)
    cells, cell, count = np.unique(sites.groups * 128 + bins, return_inverse=True, return_counts=True)
    present, group = np.unique(cells // 128, return_inverse=True)
    weight = 1 / sites.variances
    variance, square = count / np.bincount(cell, weight), np.bincount(cell, weight * sites.squares) / np.bincount(cell, weight)
    data = [torch.as_tensor(a) for a in (np.log(usual), family[present], group, count * 1.0, np.sqrt(square), variance)]
    values = {"level": data[0], "scale": torch.as_tensor(np.log(start[present]) / 2)}
    pyro.clear_param_store()
    with pyro.validation_enabled(False):
        guide, elbo = AutoDelta(_model, init_loc_fn=init_to_value(values=values)), Trace_ELBO(max_plate_nesting=1)
        guide(*data)
        # Steps by sign alone suit scales whose evidence differs by orders of magnitude.
        optimiser = torch.optim.Rprop(guide.parameters(), lr=0.2, step_sizes=(1e-3, 0.5))
        for _ in range(12):
            optimiser.zero_grad()
            elbo.loss_and_grads(_model, guide, *data)
            optimiser.step()
        fitted = guide.median()
    logs = fitted["level"].numpy()[family]
    logs[present] = fitted["scale"].numpy()
    return np.asarray(np.exp(2 * logs))
