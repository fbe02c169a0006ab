"""Doubt as the disagreement of one network with itself when units are dropped."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from betimes.plugins.contracts.model import Shapes
from betimes.plugins.contracts.posterior import Situations
from betimes.plugins.posteriors.members import Members, Trained, weights_of


class Dropout(Members):
    """Trains with a share `rate` of each layer's inputs dropped, and keeps `masks` thinned networks.

    An input is dropped by zeroing the weights that read it, so the model needs no dropout layers.
    """

    def __init__(
        self,
        model: nn.Module,
        shapes: Shapes,
        seed: int = 0,
        rate: Annotated[float, Field(gt=0, lt=1)] = 0.1,
        masks: PositiveInt = 5,
        steps: PositiveInt = 300,
    ) -> None:
        super().__init__(model, shapes, seed, masks, steps)
        self.rate = rate

    def _thinned(self, weights: Tensor) -> Tensor:
        masks = [torch.zeros(0)]
        for layer in self.model.parameters():
            mask = torch.ones_like(layer)
            if layer.ndim > 1:
                mask.movedim(1, -1).mul_((torch.rand(layer.shape[1]) >= self.rate) / (1 - self.rate))
            masks.append(mask.flatten())
        return weights * torch.cat(masks)

    def train(self, answered: Situations, targets: Tensor, start: dict[str, Tensor]) -> Trained:
        anchor = start.get("anchor", weights_of(self.model))
        point, error = self.descend(answered, targets, anchor, start.get("point"), self._thinned)
        members = [self._thinned(point[: -self.width]) for _ in self.members]
        return Trained(members, error, {"anchor": anchor, "point": point})
