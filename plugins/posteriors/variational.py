"""Bayesian layers, fitted by Pyro's stochastic variational inference."""

from typing import Literal

import pyro
import pyro.distributions as dist
import torch
from pydantic import PositiveInt
from pyro.infer import SVI, TraceMeanField_ELBO
from pyro.optim import PyroOptim
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch, Shapes
from betimes.plugins.contracts.posterior import Situations
from betimes.plugins.posteriors.members import RATE, WEIGHT_SCALE, Members, Trained, weights_of

# Logarithms of scales have further to go than weights.
SCALE_RATE = 0.03


class Variational(Members):
    """A mean-field guide over the head, or over all `layers`, learned together with the noise.

    With `last`, the layers below the head are a point estimate. With `all`, `draws` samples of them are kept.
    Given those layers the best Gaussian for the head has a closed form, with full covariance, and a fit ends
    by taking it.
    """

    def __init__(
        self,
        model: nn.Module,
        shapes: Shapes,
        seed: int = 0,
        layers: Literal["last", "all"] = "last",
        draws: PositiveInt = 5,
        steps: PositiveInt = 300,
    ) -> None:
        self.deep = layers == "all" and len(weights_of(model)) > 0
        super().__init__(model, shapes, seed, draws if self.deep else 1, steps)

    def _model(self, batch: Batch, wanted: Tensor, anchor: Tensor, size: int) -> None:
        prior = dist.Normal(anchor, WEIGHT_SCALE).to_event(1)
        if self.deep:
            weights = pyro.sample("weights", prior)
        else:
            weights = pyro.param("weights_mean")
            pyro.factor("weights_prior", prior.log_prob(weights))
        head = pyro.sample("head", dist.Normal(torch.zeros(self.width), self.width**-0.5).to_event(1))
        with pyro.plate("answers", len(wanted)), pyro.poutine.scale(scale=size / len(wanted)):
            noise = pyro.param("noise_log_scale").exp()
            pyro.sample("reward", dist.Normal(self.output(weights, head, batch), noise), obs=wanted)

    def _factor(self, site: str) -> dist.Independent:
        mean, scale = pyro.param(f"{site}_mean"), pyro.param(f"{site}_log_scale").exp()
        return dist.Independent(dist.Normal(mean, scale), 1)

    def _guide(self, batch: Batch, wanted: Tensor, anchor: Tensor, size: int) -> None:
        for site in ("weights", "head") if self.deep else ("head",):
            pyro.sample(site, self._factor(site))

    def train(self, answered: Situations, targets: Tensor, start: dict[str, Tensor]) -> Trained:
        anchor = start.get("anchor", weights_of(self.model))
        initial = {
            "weights_mean": anchor,
            "weights_log_scale": torch.full_like(anchor, -6.0),
            "head_mean": torch.zeros(self.width),
            "head_log_scale": torch.full((self.width,), -4.0),
            "noise_log_scale": torch.tensor(0.0),
        }
        values = {name: pyro.param(name, start.get(name, value).clone()) for name, value in initial.items()}
        optimizer = PyroOptim(
            torch.optim.Adam, lambda name: {"lr": SCALE_RATE if name.endswith("_scale") else RATE}
        )
        inference = SVI(self._model, self._guide, optimizer, TraceMeanField_ELBO())
        for batch, wanted in self.minibatches(answered, targets):
            inference.step(batch, wanted, anchor, len(targets))
        members = self._factor("weights").sample((self.count,)) if self.deep else values["weights_mean"][None]
        noise = values["noise_log_scale"].exp().item()
        return Trained(list(members.detach()), noise, {"anchor": anchor, **values})
