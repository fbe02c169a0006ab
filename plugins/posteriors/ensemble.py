"""Doubt as the disagreement of several networks."""

import copy

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from betimes.plugins.contracts.model import Shapes
from betimes.plugins.contracts.posterior import Situations
from betimes.plugins.posteriors.members import Members, Trained, weights_of


class Ensemble(Members):
    """Each of the `members` has its own initial weights and trains on its own resample of the log."""

    def __init__(
        self,
        model: nn.Module,
        shapes: Shapes,
        seed: int = 0,
        members: PositiveInt = 4,
        steps: PositiveInt = 200,
    ) -> None:
        super().__init__(model, shapes, seed, members, steps)

    def _initial_weights(self) -> Tensor:
        model = copy.deepcopy(self.model)
        for layer in model.modules():
            if callable(reset := getattr(layer, "reset_parameters", None)):
                reset()
        return weights_of(model)

    def train(self, answered: Situations, targets: Tensor, start: dict[str, Tensor]) -> Trained:
        anchors = start["anchors"] if start else torch.stack([self._initial_weights() for _ in self.members])
        points, errors = [], []
        for member, anchor in enumerate(anchors):
            rows = torch.randint(len(targets), (len(targets),))
            begun = start["points"][member] if start else None
            point, error = self.descend(answered[rows.numpy()], targets[rows], anchor, begun)
            points.append(point)
            errors.append(error)
        weights = [point[: -self.width] for point in points]
        return Trained(weights, sum(errors) / self.count, {"anchors": anchors, "points": torch.stack(points)})
