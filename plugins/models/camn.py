"""The Contextual Attentive Memory Network."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch, Shapes
from betimes.plugins.models.layers import fixed_attention, with_each_candidate


class CAMN(nn.Module):
    """Attends over memory in several hops. With keys m = A x, values c = C x and u = B [context, item, user]:

        p = softmax(u . m),  o = sum p c,  T = sigmoid(W u + b),  u <- o T + u (1 - T)

    The features are the last u. `gates` says whether each hop has its own W and b or all share them.
    """

    def __init__(
        self,
        shapes: Shapes,
        hops: PositiveInt = 3,
        width: PositiveInt = 30,
        gates: Literal["per-hop", "shared"] = "per-hop",
    ) -> None:
        super().__init__()
        self.hops = hops
        self.key = nn.Linear(shapes.memory, width, bias=False)
        self.value = nn.Linear(shapes.memory, width, bias=False)
        self.query = nn.Linear(shapes.context + shapes.item + shapes.user, width, bias=False)
        self.gates = nn.ModuleList(nn.Linear(width, width) for _ in range(hops if gates == "per-hop" else 1))

    def recall(self, batch: Batch) -> Tensor:
        return fixed_attention(batch)

    def forward(self, batch: Batch) -> Tensor:
        # Unused slots hold a value of zero, so an empty memory reads as zero.
        keys, values = self.key(batch.memory).mT, self.value(batch.memory) * batch.mask[..., None]
        unused = ~batch.mask[:, None]
        u: Tensor = self.query(with_each_candidate(batch))
        for hop in range(self.hops):
            read = torch.softmax((u @ keys).masked_fill(unused, -1e30), -1) @ values
            u = torch.lerp(u, read, torch.sigmoid(self.gates[hop % len(self.gates)](u)))
        return u
