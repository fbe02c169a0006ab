"""The trainer's learner: told what every shard's was told, it has the model that all of them share."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future

from betimes.agent.journal import Entry, replay
from betimes.plugins.contracts.learner import Learner

# Between refits, a model is published whenever the answers have grown by this share.
GROWTH = 0.02

log = logging.getLogger(__name__)


class Pupil:
    """It may join the journal anywhere, and passes over answers to choices that it has not seen."""

    def __init__(self, learner: Learner, refits: Executor) -> None:
        self.learner, self._refits = learner, refits
        self._refit: Future[object] | None = None
        self._fitted = False
        self.users: set[str | None] = {None}
        self._open: dict[int, str | None] = {}
        self._answers = self._published = 0

    def _counts(self, entry: Entry) -> bool:
        user, call, args = entry
        self.users.add(user)
        if call == "impose" and args[-1] is not None:
            self._open[args[0]] = user
        elif call in ("learn", "drop"):
            if self._open.pop(args[0], None) is None:
                return False
            self._answers += call == "learn"
        return True

    def take(self, entries: Iterable[Entry]) -> None:
        replay(self.learner, (entry for entry in entries if self._counts(entry)))

    def forget(self, users: Sequence[str]) -> None:
        if known := self.users.intersection(users):
            theirs = [number for number, user in self._open.items() if user in known]
            self.take([Entry(self._open[number], "drop", [number]) for number in theirs])
            self.take([Entry(user, "forget", []) for user in known])
            self.users -= known

    def train(self) -> bytes | None:
        """Start or end a refit. Returns the shared model if it has changed enough to be published."""
        adopted = False
        if self._refit and self._refit.done():
            if error := self._refit.exception():
                log.error("A refit failed. The model stays as it was.", exc_info=error)
            adopted = self.learner.finish_refit(None if error else self._refit.result())
            self._refit, self._fitted = None, True
        if not self._refit and (job := self.learner.take_refit()):
            self._refit = self._refits.submit(job)
        # Until its first refit has ended, it knows less than the model that the shards have.
        ready = self._fitted or not self._refit
        if ready and (adopted or self._answers > self._published * (1 + GROWTH)):
            self._published = self._answers
            return self.learner.share()
        return None
