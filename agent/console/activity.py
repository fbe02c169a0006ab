"""Acceptance, silence and delivery over time."""

from collections import Counter
from collections.abc import Iterator

from betimes.agent.changes import Record
from betimes.agent.store.records import Records


def _counts_towards(row: Record) -> Iterator[tuple[str, bool]]:
    """The rates that a kind of decision enters, and whether as a hit. What is not known yet enters none."""
    yield "silence", not row["spoke"]
    if row["spoke"] and row["delivery"] in ("delivered", "undelivered"):
        yield "delivery", row["delivery"] == "delivered"
    if row["spoke"] and row["outcome"] in ("accepted", "refused", "ignored"):
        yield "acceptance", row["outcome"] == "accepted"


def activity(records: Records, now: float, step: int, periods: int) -> Record:
    """For each rate, `[hits, total]` in each of the latest periods of `step` seconds."""
    since = (now // step + 1 - periods) * step
    counts = Counter[tuple[str, int, bool]]()
    for row in records.timeline(since, step):
        for rate, hit in _counts_towards(row):
            counts[rate, round((row["at"] - since) / step), hit] += row["count"]
    rates = {
        rate: [[hits := counts[rate, n, True], hits + counts[rate, n, False]] for n in range(periods)]
        for rate in ("acceptance", "silence", "delivery")
    }
    return {"since": since, "step": step, "rates": rates}
