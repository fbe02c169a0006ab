"""An engine and its store, working through rounds of jobs with one commit for each round.

It is synchronous, and all that goes in or out can be pickled, so it can live in a thread or in an actor.
"""

import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, islice
from typing import Any, NamedTuple

from betimes.agent.changes import Record
from betimes.agent.store.database import StoreError
from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.retention import delete_older
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import Credit, Event, ItemChange, Request
from betimes.plugins.contracts.learner import Query
from betimes.plugins.errors import BetimesError, InputError
from betimes.plugins.geometry import zone_at

RETENTION_EVERY_SECONDS = 3600
SCRUB_EVERY_SECONDS = 30
# A client is told when these name an unknown item. The rest is passed over and reported as skipped.
_CHECKED = frozenset({Request, Credit, ItemChange})


class Call(NamedTuple):
    """`function(store, now, *args)`, with the user loaded. Before any change it may raise BetimesError."""

    user: str
    function: Callable[..., Any]
    args: tuple[Any, ...]


class Result(NamedTuple):
    """What came of one client's events."""

    decisions: list[Record]
    skipped: list[tuple[int, str]]
    held: dict[str, str]  # by user: why an occasion to speak led to no decision


Job = Sequence[Event] | Call


class News(NamedTuple):
    """What a round has committed. Of test users it has only the acts."""

    decisions: int
    suggestions: int
    acts: list[tuple[Act, bool]]  # each with whether a sink may be given it; a test user's may not
    settlements: list[Settlement]


class Shard:
    def __init__(self, store: DurableEngine, retention_days: float | None) -> None:
        self.store, self._retention_days = store, retention_days
        self._next_retention = self._next_scrub = 0.0
        self._refitting: object = None

    def warm_up(self) -> None:
        """Load the time zones and the compiled code now, or the first client would wait for them."""
        zone_at(0, 0)
        engine = self.store.engine
        for item in islice(engine.catalog.items, 1):
            engine.learner.assess([Query(0, "", [item], {}, time.time(), True)])

    def run(self, now: float, jobs: Sequence[Job]) -> tuple[list[Any], News]:
        """Each job's result or its own error. If this raises, memory is set back to what the store holds."""
        results: list[Any] = [None] * len(jobs)
        with self.store.changing() as engine:
            self._step(now, jobs, results)
            for index, job in enumerate(jobs):
                if isinstance(job, Call):
                    self.store.load_users([job.user])
                    try:
                        results[index] = job.function(self.store, now, *job.args)
                    except StoreError:
                        raise
                    except BetimesError as error:
                        results[index] = error
                    engine.step(now)
            steps = self.store.commit()
        records = [record for done in steps for record in done.records]
        tests = {record["id"] for record in records if record["test"]}
        return results, News(
            len(records) - len(tests),
            sum(record["item"] is not None and not record["test"] for record in records),
            [(act, act.decision not in tests) for done in steps for act in done.step.acts],
            [
                each
                for done in steps
                for each in done.step.settlements
                if not getattr(engine.users.get(each.user), "test", False)
            ],
        )

    def _step(self, now: float, jobs: Sequence[Job], results: list[Any]) -> None:
        """All clients' events as one batch, which is what makes the learner fast."""
        engine = self.store.engine
        events: list[Event] = []
        owners: list[Result] = []
        sizes = []
        for index, job in enumerate(jobs):
            if isinstance(job, Call):
                continue
            try:
                if not _CHECKED.isdisjoint(map(type, job)):
                    engine.check(event for event in job if type(event) in _CHECKED)
            except InputError as error:
                results[index] = error
                continue
            results[index] = Result([], [], {})
            owners.append(results[index])
            sizes.append(len(job))
            events += job
        self.store.load(events)
        step = engine.step(now, events)
        starts = [0, *accumulate(sizes)]
        for origin, record in zip(step.origins, engine.unsaved[-1].records, strict=True):
            owners[bisect_right(starts, origin) - 1].decisions.append(record)
        if 1 in sizes and (reasons := step.hold_reasons):  # for lists it would cost more than it tells
            for start, size, result in zip(starts, sizes, owners, strict=False):
                if (
                    size == 1
                    and not result.decisions
                    and (user := getattr(events[start], "user", "")) in reasons
                ):
                    result.held[user] = reasons[user]
        for position, reason in step.skipped:
            owner = bisect_right(starts, position) - 1
            owners[owner].skipped.append((position - starts[owner], reason))

    def retain(self) -> bool:
        """Delete a batch of what is past its time, if that is due. Says whether more may be left."""
        if time.monotonic() >= self._next_scrub:  # positions that were overwritten would add up to a track
            self._next_scrub = time.monotonic() + SCRUB_EVERY_SECONDS
            self.store.database.scrub()
        if self._retention_days is None or time.monotonic() < self._next_retention:
            return False
        if delete_older(self.store, time.time() - self._retention_days * 86_400):
            return True
        self._next_retention = time.monotonic() + RETENTION_EVERY_SECONDS
        return False

    def take_refit(self) -> Callable[[], object] | None:
        self._refitting = learner = self.store.engine.learner
        return learner.take_refit()

    def finish_refit(self, result: object | None) -> bool:
        with self.store.changing() as engine:
            # A learner that was read afresh in the meantime is not waiting for this result.
            adopted = engine.learner is self._refitting and engine.learner.finish_refit(result)
        self.store.learning.outdated |= adopted
        return adopted
