"""The baseline network."""

from pydantic import PositiveInt
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch, Shapes
from betimes.plugins.models.layers import perceptron, with_each_candidate


class FCNN(nn.Module):
    """A perceptron over context, item and user features. It has no memory."""

    def __init__(self, shapes: Shapes, width: PositiveInt = 100, layers: PositiveInt = 4) -> None:
        super().__init__()
        self.hidden = perceptron(shapes.context + shapes.item + shapes.user, width, layers)

    def forward(self, batch: Batch) -> Tensor:
        features: Tensor = self.hidden(with_each_candidate(batch))
        return features
