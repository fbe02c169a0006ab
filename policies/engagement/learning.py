"""All that the bandit holds, and how users, facts and answers change it."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import orjson

from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Fact
from betimes.plugins.contracts.posterior import Array, Situations
from betimes.plugins.errors import InputError
from betimes.plugins.inputs.encoder import TOKEN
from betimes.policies.engagement.archive import pack, unpack
from betimes.policies.engagement.pending import Pending
from betimes.policies.engagement.people import People, remember_answers
from betimes.policies.engagement.refit import WINDOW, Challenger, Recipe, Refit
from betimes.policies.engagement.sheet import Sheet
from betimes.policies.engagement.shelf import Shelf
from betimes.policies.engagement.trainer import Trainer

FORMAT = 1
BLOCK = 256  # rows worked on together; more would only leave the processor's cache
KEPT = 2000  # of each user's answers, beyond the window
STATED = {"likes": np.inf, "dislikes": -np.inf}

log = logging.getLogger(__name__)


class Learning:
    def __init__(self, recipe: Recipe, background: bool) -> None:
        self.recipe, self.background = recipe, background
        self.shelf, self.people, self.pending = Shelf(), People(), Pending()
        self.trainer = Trainer(recipe, self.shelf)

    def put_items(self, items: Sequence[Item]) -> None:
        for item in items:
            self.shelf.put_item(item)

    def put_facts(self, facts: Sequence[Fact]) -> None:
        for fact in self.shelf.put_facts(facts):
            if fact.subject in self.people.rows:
                self._know(fact.subject, [fact])

    def put_profile(self, user: str, profile: Context, *, test: bool = False) -> None:
        row = self._row(user)
        self.people.headers[row]["private"] = test
        self.people.describe(row, profile)

    def notice(self, user: str, context: Context, at: float) -> None:
        self.people.notice(self._row(user), context, at)

    def _row(self, user: str) -> int:
        if user not in self.people.rows:
            self.people.add(user)
            if facts := self.shelf.about(user):
                self._know(user, facts)
        return self.people.rows[user]

    def _know(self, user: str, new: Sequence[Fact]) -> None:
        """Facts become memories and profile features, and a stated taste counts as an answer."""
        people, row = self.people, self.people.rows[user]
        facts = [fact for fact in self.shelf.about(user) if fact.relation not in STATED]
        people.know(row, facts, list(map(self.shelf.row_of, facts)))
        if stated := [fact for fact in new if fact.relation in STATED]:
            items = np.array([[self.shelf.row_of(fact)] for fact in stated], np.int32)
            rows = [row] * len(stated)
            self._freshen()
            empty = np.empty((len(rows), 0), TOKEN)
            said = Situations(
                people.headers[rows], items, empty, people.memories[[0] * len(rows)], self.trainer.encoder
            )
            self.trainer.enter_private(said, np.array([STATED[fact.relation] for fact in stated]))

    def _freshen(self) -> None:
        if self.shelf.stale:
            self.trainer.freshen()
            self._refit_if_due()

    def learn(self, answers: Sequence[Answer]) -> None:
        pending, people, trainer = self.pending, self.people, self.trainer
        answers, done = [answer for answer in answers if answer.number in pending.places], 0
        self._freshen()
        while done < len(answers):
            numbers, rewards, times = zip(*answers[done : done + BLOCK], strict=True)
            places = np.array([pending.places[number] for number in numbers])
            # Stopping where a refit falls due makes the result the same however answers are batched.
            private = pending.sheet.headers["private"][places].tolist()
            count = trainer.admit(rewards, private, stop=not self.background)
            taken, at = np.array([rewards[:count], times[:count]], float)
            answered = trainer.enter(pending.sheet, places[:count], taken)
            pending.close(numbers[:count])
            remember_answers(
                people.headers,
                people.memories,
                answered.headers,
                answered.items,
                taken,
                at,
                trainer.encoder.centre,
            )
            done += count
            self._refit_if_due()

    def drop(self, numbers: Sequence[int]) -> None:
        self.pending.close(numbers)

    def forget(self, user: str) -> None:
        self.shelf.forget(user)
        if user in self.people.rows:
            self.pending.forget(self.people.rows[user])
            self._release(user)

    def _release(self, user: str) -> None:
        self.trainer.forget(self.people.rows[user])
        self.people.remove(user)

    def park(self, user: str) -> bytes:
        """The user stays until their answers have left the window, as others still learn from those."""
        if user not in self.people.rows:
            return b""
        row, answered = self.people.rows[user], self.trainer.log
        theirs = answered.rows_of(row)[-KEPT:]
        state = pack(person=self.people.record(row), log=answered.state(theirs))
        if len(theirs):
            self.people.parked.add(user)
        else:
            self._release(user)
        return state

    def resume(self, user: str, state: bytes) -> None:
        if user in self.people.rows or not state:
            self.people.parked.discard(user)
            return
        groups, row = unpack(state), self.people.add(user)
        self.people.restore(row, groups["person"])
        theirs = Sheet.of(groups["log"])
        theirs.headers["user"] = row
        self._freshen()
        # The shared effects had these answers once already.
        self.trainer.enter_private(theirs, theirs.rewards)

    def _trim(self) -> Array:
        """The rows of the log to keep: the window, and before it the last KEPT of each user not parked."""
        users = self.trainer.log.users
        recent = np.arange(len(users)) >= len(users) - WINDOW
        lately = set(users[recent].tolist())
        gone = [user for user in sorted(self.people.parked) if self.people.rows[user] not in lately]
        leaving = [0, *(self.people.rows[user] for user in gone)]
        for user in gone:
            self.trainer.posterior.forget(self.people.rows[user])
            self.people.remove(user)
        order = np.argsort(users, kind="stable")
        later = np.empty(len(users), np.int64)
        later[order] = np.searchsorted(users[order], users[order], "right") - np.arange(len(users))
        return np.flatnonzero((recent | (later <= KEPT)) & ~np.isin(users, leaving))

    def take_refit(self) -> Refit | None:
        if self.shelf.stale:
            self.trainer.freshen()
        if not self.trainer.due:
            return None
        keep = self._trim()
        left = [self.people.rows[user] for user in self.people.parked]
        return self.trainer.take_refit(keep, left, background=self.background)

    def finish_refit(self, result: object | None) -> bool:
        self.trainer.finish_refit(result if isinstance(result, Challenger) else None)
        return isinstance(result, Challenger)

    def share(self) -> bytes:
        self._freshen()
        return pack(**self.trainer.share())

    def adopt(self, shared: bytes) -> None:
        self._freshen()
        self.trainer.adopt(unpack(shared), self._trim())

    def _refit_if_due(self) -> None:
        if not self.background and self.trainer.due and (refit := self.take_refit()):
            result = None
            try:
                result = refit()
            except Exception:
                log.exception("A refit failed. The learner goes on as it was.")
            self.finish_refit(result)

    def _signature(self) -> bytes:
        picks = self.recipe.model, self.recipe.posterior, self.recipe.featurizer
        parts = [{"name": pick} if isinstance(pick, str) else dict(pick) for pick in picks]
        return orjson.dumps({"format": FORMAT, "parts": parts}, default=str, option=orjson.OPT_SORT_KEYS)

    def save(self) -> Mapping[str, bytes]:
        return {
            "signature": self._signature(),
            **self.shelf.save(),
            "people": pack(people=self.people.state(), pending=self.pending.state()),
            **{name: pack(**groups) for name, groups in self.trainer.state().items()},
        }

    def load(self, state: Mapping[str, bytes]) -> None:
        if (found := state.get("signature", b"no bandit")) != self._signature():
            raise InputError(
                f"The saved learner is {found.decode(errors='replace')}, "
                f"but this one is {self._signature().decode()}."
            )
        shelf, people, pending = Shelf(), People(), Pending()
        trainer = Trainer(self.recipe, shelf)
        try:
            groups = {
                k: v
                for part in ("people", "features", "log", "posterior")
                for k, v in unpack(state[part]).items()
            }
            shelf.load(state)
            people.load(groups["people"])
            pending.load(groups["pending"])
            trainer.load(groups)
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"The saved learner is damaged ({type(error).__name__}: {error}).") from error
        self.shelf, self.people, self.pending, self.trainer = shelf, people, pending, trainer
