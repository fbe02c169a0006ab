"""Each network against its equations, worked out with loops and without torch."""

import math

import numpy as np
import pytest
import torch

from betimes.plugins.contracts.model import Batch, Shapes, Slot
from betimes.plugins.models.camn import CAMN
from betimes.plugins.models.csmn import CSMN
from betimes.plugins.models.fcnn import FCNN
from betimes.plugins.models.layers import fixed_attention
from betimes.plugins.models.linear import Linear

SHAPES = Shapes(context=2, user=2, item=3, memory=len(Slot) + 3)


@pytest.fixture
def batch():
    torch.manual_seed(0)
    mask = torch.arange(6) < torch.tensor([[6], [3], [0]])
    return Batch(torch.randn(3, 2), torch.randn(3, 2), torch.randn(3, 2, 3), torch.randn(3, 6, 11), mask)


def plain(tensor):
    return tensor.detach().double().numpy()


def inputs(batch):
    """Row, candidate, [context, item, user], and the row's memories."""
    for b, k in np.ndindex(batch.candidates.shape[:2]):
        joined = torch.cat([batch.context[b], batch.candidates[b, k], batch.user[b]])
        yield b, k, plain(joined), plain(batch.memory[b][batch.mask[b]])


def perceptron(layers, x):
    for layer in layers[::2]:
        x = np.maximum(plain(layer.weight) @ x + plain(layer.bias), 0)
    return x


def test_camn_on_a_case_worked_by_hand():
    model = CAMN(Shapes(1, 1, 1, 1), hops=1, width=1)
    weights = {"key.weight": [[1.0]], "value.weight": [[2.0]], "query.weight": [[0.0, 1.0, 0.0]]}
    weights |= {"gates.0.weight": [[1.0]], "gates.0.bias": [0.0]}
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    u, memory = math.log(3), torch.tensor([[[0.0], [1.0]]])
    found = model(
        Batch(torch.ones(1, 1), torch.ones(1, 1), torch.tensor([[[u]]]), memory, torch.ones(1, 2) > 0)
    )
    # p = (1/4, 3/4), so o = 3/2; and T = sigmoid(log 3) = 3/4.
    assert found.item() == pytest.approx(1.5 * 0.75 + u * 0.25)


@pytest.mark.parametrize(("gates", "count"), [("per-hop", 3), ("shared", 1)])
def test_camn(batch, gates, count):
    model = CAMN(SHAPES, gates=gates)
    found = plain(model(batch))
    assert len(model.gates) == count and found.shape == (3, 2, 30)
    a, c = plain(model.key.weight), plain(model.value.weight)
    for b, k, joined, memories in inputs(batch):
        u = plain(model.query.weight) @ joined
        for gate in list(model.gates) * (3 // count):
            weights = [math.exp(u @ (a @ x)) for x in memories]
            o = sum(weight / sum(weights) * (c @ x) for weight, x in zip(weights, memories, strict=True))
            t = 1 / (1 + np.exp(-plain(gate.weight) @ u - plain(gate.bias)))
            u = o * t + u * (1 - t)
        assert found[b, k] == pytest.approx(u, abs=1e-5)


def test_csmn(batch):
    model = CSMN(SHAPES, keep=3, threshold=-0.5)
    found, filters = plain(model(batch)), plain(model.convolution.weight)
    assert filters.shape == (64, 11, 3) and found.shape == (3, 2, 100) and len(model.hidden[::2]) == 4
    for b, k, joined, memories in inputs(batch):
        good = [x for x in memories if x[Slot.REWARD] > -0.5][-3:]
        padded, pooled = [np.zeros(11), *good, np.zeros(11)], np.zeros(64)
        for at in range(len(good)):
            total = sum(filters[:, :, j] @ padded[at + j] for j in range(3))
            pooled += np.tanh(total + plain(model.convolution.bias)) / len(good)
        assert found[b, k] == pytest.approx(perceptron(model.hidden, np.r_[joined, pooled]), abs=1e-5)


def test_fcnn_and_linear(batch):
    model = FCNN(SHAPES)
    for b, k, joined, _ in inputs(batch):
        assert plain(model(batch))[b, k] == pytest.approx(perceptron(model.hidden, joined), abs=1e-5)
        assert plain(Linear()(batch))[b, k] == pytest.approx(joined)


def test_each_fixed_head_attends_to_its_kind_of_memory(batch):
    memory = torch.zeros(1, 4, 11)
    memory[0, range(4), [Slot.LIKED, Slot.DISLIKED, Slot.LIKED, Slot.FACT]] = 1
    memory[0, :, Slot.RECENT], memory[0, 1:, Slot.NEWEST] = torch.tensor([0.25, 0.5, 1, 0]), 1
    heads = fixed_attention(batch._replace(memory=memory, mask=torch.ones(1, 4) > 0))[0]
    assert heads.tolist() == [[0, 0, 1, 0], [0.25, 0, 1, 0], [0, 0.5, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]]
