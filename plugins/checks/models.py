"""What every reward model must do."""

import copy

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import pad

from betimes.plugins.checks.samples import situations
from betimes.plugins.checks.subject import Check, Subject, alike, require, require_pace
from betimes.plugins.contracts.model import Batch

ROWS, CANDIDATES = 7, 5


def _batch() -> Batch:
    return situations(ROWS, CANDIDATES).batch()


def _model(subject: Subject, seed: int = 0) -> nn.Module:
    """With its weights shaken, because a layer that starts at zero would hide the faults below it."""
    model = subject.build(seed)
    require(
        isinstance(model, nn.Module), f"The factory gave {type(model).__name__}. Return a torch.nn.Module."
    )
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn(weight.shape, generator=generator)
    built: nn.Module = model.eval()
    return built


def _read(model: nn.Module, batch: Batch) -> Tensor:
    with torch.no_grad():
        features: Tensor = model(batch)
    return features


def shapes(subject: Subject) -> None:
    model, widths = _model(subject), set()
    for rows, candidates in (ROWS, CANDIDATES), (1, 1):
        batch = situations(rows, candidates).batch()
        features = _read(model, batch)
        require(
            isinstance(features, Tensor) and features.shape[:-1] == (rows, candidates),
            f"forward gave {list(getattr(features, 'shape', ()))} for B={rows} and K={candidates}. Return a "
            "tensor [B, K, D] of features, and leave the head to the posterior. "
            "Give any squeeze() its dimension.",
        )
        require(features.dtype == torch.float32, f"forward gave {features.dtype}. Return float32.")
        widths.add(features.shape[-1])
        if callable(recall := getattr(model, "recall", None)):
            found = recall(batch).shape
            require(
                len(found) == 3 and found[::2] == batch.mask.shape,
                f"recall gave {list(found)} for a mask of {list(batch.mask.shape)}. Return [B, H, M].",
            )
    require(len(widths) == 1, f"D was {sorted(widths)} in turn. Make it independent of B and K.")


def empty_memory(subject: Subject) -> None:
    batch = _batch()
    empty = batch._replace(memory=torch.zeros_like(batch.memory), mask=torch.zeros_like(batch.mask))
    require(
        _read(_model(subject), empty).isfinite().all(),
        "A user with no memories gets NaN or infinity. Divide by `count.clamp(min=1)`, and mask a softmax "
        "with a large finite number such as -1e30 in place of -inf.",
    )


def padding(subject: Subject) -> None:
    model, batch = _model(subject), _batch()
    features = _read(model, batch)
    littered = batch._replace(memory=torch.where(batch.mask[..., None], batch.memory, 3.0))
    require(
        alike(features, _read(model, littered)),
        "What lies in unused memory slots changes the features. Apply `batch.mask` wherever memory is read.",
    )
    padded = batch._replace(candidates=pad(batch.candidates, (0, 0, 0, 3)))
    require(
        alike(features, _read(model, padded)[:, :CANDIDATES]),
        "Candidates that only pad a row change the others' features. "
        "Do not pool or normalise over dimension 1.",
    )


def candidate_order(subject: Subject) -> None:
    model, batch = _model(subject), _batch()
    turned = _read(model, batch._replace(candidates=batch.candidates.roll(2, 1)))
    require(
        alike(_read(model, batch).roll(2, 1), turned),
        "A candidate's features depend on its place in the list. Apply the same layers to each candidate.",
    )


def batch_invariance(subject: Subject) -> None:
    model, batch = _model(subject), _batch()
    alone = [_read(model, Batch(*(part[row : row + 1] for part in batch))) for row in range(ROWS)]
    require(
        alike(_read(model, batch), torch.cat(alone)),
        "A row's features depend on the other rows. "
        "Do not pool or normalise over dimension 0; use LayerNorm.",
    )


def inputs_untouched(subject: Subject) -> None:
    batch = _batch()
    _read(_model(subject), batch)
    require(
        all(map(torch.equal, batch, _batch())),
        "forward changed the batch, which others read too. Write `x = x * y` in place of `x *= y`.",
    )


def gradients(subject: Subject) -> None:
    model, batch = _model(subject), _batch()
    batch.mask[0] = False
    weights = {name: weight.detach().requires_grad_() for name, weight in model.named_parameters()}
    with torch.enable_grad():
        features = functional_call(model, weights, (batch,))
        if features.requires_grad:
            features.square().sum().backward()
    for name, _ in filter(lambda named: named[1].requires_grad, model.named_parameters()):
        gradient = weights[name].grad
        require(
            gradient is not None,
            f"No gradient reaches {name}. "
            "Use it in forward, with no detach(), NumPy or torch.tensor() after it.",
        )
        require(
            gradient is None or gradient.isfinite().all(),
            f"The gradient of {name} is not finite. "
            "Keep sqrt, log and divisors away from 0 with a small constant.",
        )


def seeding(subject: Subject) -> None:
    first, second, batch = _model(subject), _model(subject), _batch()
    features = _read(first, batch)
    require(
        torch.equal(features, _read(first, batch)),
        "Two calls on one batch differ. "
        "Keep randomness and state out of forward: doubt is the posterior's job.",
    )
    require(
        torch.equal(features, _read(second, batch)),
        "Two models built with one seed differ. Draw initial weights from torch, which is seeded for you.",
    )


def save_and_load(subject: Subject) -> None:
    saved, batch = _model(subject), _batch()
    loaded = copy.deepcopy(_model(subject, seed=1))
    loaded.load_state_dict(saved.state_dict())
    require(
        torch.equal(_read(saved, batch), _read(loaded, batch)),
        "Its state_dict does not restore it. Hold tensors as nn.Parameter or through register_buffer, "
        "and lists of layers as nn.ModuleList.",
    )


def speed(subject: Subject) -> None:
    model, builtin, batch = _model(subject), _model(subject.builtin("camn")), situations(64, 10).batch()
    require_pace(lambda: _read(model, batch), lambda: _read(builtin, batch), "camn")


CHECKS: list[Check] = [
    shapes,
    seeding,
    empty_memory,
    padding,
    candidate_order,
    batch_invariance,
    inputs_untouched,
    gradients,
    save_and_load,
    speed,
]
