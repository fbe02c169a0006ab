"""Pyro's parameter store and handler stack, and torch's random stream, belong to the whole process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_LOCK = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give torch a random stream of this seed, one thread at a time, and then put the host program's back."""
    with _LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def pyro_fit(seed: int = 0) -> Iterator[None]:
    """Run one fit at a time, seeded, with parameters of its own."""
    import pyro  # only fits need it, and a restart should not wait for it

    with seeded(seed), pyro.get_param_store().scope(), torch.enable_grad():
        yield
