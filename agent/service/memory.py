"""Tunes the garbage collector for a process that serves."""

import gc


def freeze_heap() -> None:
    """Call it once started, or each full collection would stop all requests to walk the catalog and torch."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(100_000)  # a round's objects die together, so looking at them earlier is wasted
