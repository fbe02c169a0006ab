"""Pyro's parameter store and handler stack, and torch's random stream, belong to the whole process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pyro
import torch

_LOCK = threading.RLock()


@contextmanager
def pyro_fit(seed: int = 0) -> Iterator[None]:
    """Run one fit at a time, seeded, with parameters of its own, and leave the host program's as they were."""
    with _LOCK, pyro.get_param_store().scope(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        yield
