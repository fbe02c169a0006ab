"""The posterior, the log that it learned from, and the refits that replace it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from betimes.plugins.contracts.posterior import Array, Situations, State
from betimes.plugins.inputs.compiled import grown
from betimes.plugins.inputs.encoder import Encoder
from betimes.policies.engagement.archive import from_array, to_array
from betimes.policies.engagement.refit import (
    WINDOW,
    Challenger,
    Recipe,
    Refit,
    featurize,
    take_in,
    vectors_of,
)
from betimes.policies.engagement.sheet import Sheet
from betimes.policies.engagement.shelf import Shelf


def _interval(answers: int, staying: float, background: bool) -> int:
    """Refits grow rarer as the log grows and has less to change, the more so if the caller waits for them.

    Only a refit lets go of users who have left, so in a long log only the share that is `staying` counts.
    """
    wait = max(2, int(answers * (0.5 if background else np.clip(answers / 3000, 0.5, 4))))
    return min(wait, max(WINDOW // 2, int(wait * staying)))


class Trainer:
    def __init__(self, recipe: Recipe, shelf: Shelf) -> None:
        self.recipe, self.shelf, self.log = recipe, shelf, Sheet()
        self.featurizer = recipe.new_featurizer()
        self.encoder = Encoder(featurize(self.featurizer, [], []), shelf.names([]))
        self.posterior = recipe.new_posterior(self.encoder.shapes)
        self.start: State = {}
        self.version = 0
        self.wait = 1  # answers until the next refit
        self.usual = -np.inf, np.inf  # a reward outside these calls for a refit at once
        self.described, self.changes = 0, 0  # rows when topics were learned, and changes to them since
        self.copied: int | None = None  # while a refit is out: the length of the log that it has
        self._changed: set[int] = set()  # rows of the shelf, since it went out
        self._forgotten: list[int] = []  # users, likewise

    @property
    def outgrown(self) -> bool:
        return 4 * self.changes > self.described

    @property
    def due(self) -> bool:
        return self.copied is None and self.log.length > 0 and (self.wait <= 0 or self.outgrown)

    def _catalog(self) -> tuple[list[Sequence[str]], list[int]]:
        self.described, self.changes = len(self.shelf.ids), 0
        return list(map(self.shelf.describe, range(self.described))), self.shelf.shared_rows()

    def freshen(self) -> None:
        """Give new and changed items their vectors."""
        rows = sorted(self.shelf.stale)
        self.shelf.stale.clear()
        self.changes += sum(map(self.shelf.is_shared, rows))
        if self.outgrown and not (self.log.length or self.version) and self.copied is None:
            self.encoder = Encoder(
                featurize(self.featurizer, *self._catalog()), self.shelf.names(range(self.described))
            )
            self.posterior, self.start = self.recipe.new_posterior(self.encoder.shapes), {}
            return
        self._vectorise(rows)
        if self.copied is not None:
            self._changed.update(rows)

    def _vectorise(self, rows: Sequence[int]) -> None:
        if rows:
            self.encoder.vectors = grown(self.encoder.vectors, len(self.shelf.ids))
            self.encoder.names = grown(self.encoder.names, len(self.shelf.ids))
            self.encoder.names[rows] = self.shelf.names(rows)
            self.encoder.vectors[rows] = vectors_of(self.featurizer, list(map(self.shelf.describe, rows)))

    def admit(self, rewards: Sequence[float], private: Sequence[bool], *, stop: bool) -> int:
        """Count answers toward the next refit: all, or with `stop` as many as it takes to make one due."""
        low, high = self.usual
        for count, reward in enumerate(rewards):
            if not private[count]:
                self.wait = self.wait - 1 if low <= reward <= high else 0
                if stop and self.wait <= 0:
                    return count + 1
        return len(rewards)

    def append(self, source: Situations | Sheet, rows: Array, rewards: Array) -> slice:
        places = np.arange(self.log.extend(len(rows)), self.log.length)
        self.log.write(places, source, rows, np.zeros(len(rows), np.int64))
        added = slice(self.log.length - len(rows), self.log.length)
        self.log.rewards[added] = rewards
        return added

    def enter(self, source: Sheet, rows: Array, rewards: Array) -> Situations:
        """Log answers, and let them count at once."""
        added = self.append(source, rows, rewards)
        answered = self.log.situations(added.start, added.stop, self.encoder)
        self.log.expected[added] = self.posterior.update(answered, rewards)
        return answered

    def enter_private(self, source: Situations | Sheet, rewards: Array) -> None:
        """Log what teaches only its own user's head."""
        added = self.append(source, np.arange(len(rewards)), rewards)
        self.log.headers["private"][added] = True
        take_in(self.posterior, self.log, np.arange(added.start, added.stop), self.encoder)

    def forget(self, user: int) -> None:
        if len(rows := self.log.rows_of(user)):
            self.log.blank(rows)
            self.posterior.forget(user)
            if self.copied is not None:
                self._forgotten.append(user)

    def take_refit(self, keep: Array, left: Sequence[int], *, background: bool) -> Refit:
        """Cut the log down to the rows in `keep`, and hand out a copy. The users in `left` are parked."""
        if len(keep) < self.log.length:
            self.log = Sheet.of(self.log.state(keep))
        self.copied = self.log.length
        rewards = self.log.rewards[: self.copied][~self.log.headers["private"][: self.copied]]
        staying = np.count_nonzero(~np.isin(self.log.users, left)) / max(self.copied, 1)
        self.wait = _interval(len(rewards), staying, background)
        if len(rewards):
            low, high = float(rewards.min()), float(rewards.max())
            self.usual = low - (high - low), high + (high - low)
        encoder = Encoder(self.encoder.vectors.copy(), self.encoder.names.copy())
        log = Sheet.of(self.log.state(np.arange(self.copied)))
        return Refit(self.recipe, log, encoder, self.start, self._catalog() if self.outgrown else None)

    def finish_refit(self, challenger: Challenger | None) -> None:
        """Swap the challenger in, and bring it up to date with all that has happened since its copy."""
        if challenger and self.copied is not None:
            self._adopt(challenger)
            self._vectorise(sorted(self._changed))
            for user in self._forgotten:
                self.posterior.forget(user)
            take_in(
                self.posterior,
                self.log,
                self.copied + np.flatnonzero(self.log.users[self.copied :]),
                self.encoder,
            )
            self.version += 1
        elif self.copied is not None:
            self.wait //= 3  # the next try comes sooner
        self.copied, self._changed, self._forgotten = None, set(), []

    def _adopt(self, challenger: Challenger) -> None:
        # The old one goes first, or every user's head would be in memory three times.
        self.posterior = self.recipe.new_posterior(challenger.encoder.shapes)
        self.posterior.load(challenger.posterior)
        self.encoder, self.start = challenger.encoder, challenger.start
        if challenger.featurizer is not None:
            self.featurizer.load(challenger.featurizer)

    def share(self) -> dict[str, State]:
        posterior = getattr(self.posterior, "shared_state", self.posterior.state)()
        encoder = replace(self.encoder, vectors=self.encoder.vectors[:0], names=self.encoder.names[:0])
        version = {"version": np.array(self.version)}
        return {
            "encoder": encoder.state(),
            "featurizer": self.featurizer.state(),
            "posterior": posterior,
            "version": version,
        }

    def adopt(self, groups: Mapping[str, State], keep: Array) -> None:
        """Take over what another trainer shared, and rebuild the users' heads from the rows in `keep`."""
        encoder = Encoder.from_state(groups["encoder"])
        ours, theirs = self.featurizer.state(), groups.get("featurizer", {})
        same = all(np.array_equal(ours.get(name, ()), array) for name, array in theirs.items())
        if same:
            encoder.vectors, encoder.names = self.encoder.vectors, self.encoder.names
        self._adopt(Challenger(encoder, groups["posterior"], {}, theirs))
        self._vectorise(range(0 if same else len(self.shelf.ids)))
        self.log, self.version = Sheet.of(self.log.state(keep)), int(groups["version"]["version"])
        self.described, self.changes = len(self.shelf.ids), 0
        # The shared effects have had these answers, or soon will.
        private = self.log.headers["private"].copy()
        self.log.headers["private"] = True
        take_in(self.posterior, self.log, np.arange(self.log.length), encoder)
        self.log.headers["private"] = private

    def state(self) -> dict[str, dict[str, State]]:
        """In parts, by how often they change."""
        wait = self.wait if self.copied is None else 0
        counts = to_array([self.version, wait, self.described, self.changes])
        return {
            "features": {
                "encoder": self.encoder.state(),
                "featurizer": self.featurizer.state(),
                "start": self.start,
            },
            "log": {"log": self.log.state(), "schedule": {"counts": counts, "usual": np.array(self.usual)}},
            "posterior": {"posterior": self.posterior.state()},
        }

    def load(self, groups: dict[str, State]) -> None:
        encoder = Encoder.from_state(groups["encoder"])
        self._adopt(
            Challenger(encoder, groups["posterior"], groups.get("start", {}), groups.get("featurizer", {}))
        )
        self.log, self.usual = Sheet.of(groups["log"]), tuple(groups["schedule"]["usual"].tolist())
        self.version, self.wait, self.described, self.changes = from_array(groups["schedule"]["counts"])
