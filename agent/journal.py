"""Every call that changes the learner goes through here. A snapshot and the calls since give it back."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from betimes.agent.parsing import item_record, parse_item
from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Choice, Fact, Learner, Query
from betimes.plugins.errors import InputError


class Entry(NamedTuple):
    user: str | None  # whose data it holds
    call: str
    args: list[Any]  # fit for JSON


class Journal:
    def __init__(self, learner: Learner, *, keep: bool) -> None:
        self.learner = learner
        self.entries: list[Entry] = []
        self._keep = keep
        self._answers: list[Answer] = []

    def flush(self) -> None:
        """Answers in a row reach the learner as one batch."""
        if self._answers:
            answers, self._answers = self._answers, []
            self.learner.learn(answers)

    def _note(self, user: str | None, call: str, *args: Any) -> None:
        self.flush()
        if self._keep:
            self.entries.append(Entry(user, call, list(args)))

    def _note_choice(self, query: Query, item: str | None) -> None:
        number, user, candidates, context, at, may_stay_silent = query
        self._note(user, "impose", number, list(candidates), dict(context), at, may_stay_silent, item)

    def decide(self, queries: Sequence[Query]) -> Sequence[Choice]:
        self.flush()
        choices = self.learner.decide(queries)
        if self._keep:
            for query, choice in zip(queries, choices, strict=True):
                self._note_choice(query, choice.item)
        return choices

    def impose(self, query: Query, item: str) -> None:
        self._note_choice(query, item)
        self.learner.impose([query], [item])

    def learn(self, user: str, answer: Answer) -> None:
        self._answers.append(answer)
        if self._keep:
            self.entries.append(Entry(user, "learn", list(answer)))

    def drop(self, user: str, number: int) -> None:
        self._note(user, "drop", number)
        self.learner.drop([number])

    def notice(self, user: str, context: Context, at: float) -> None:
        self._note(user, "notice", dict(context), at)
        self.learner.notice(user, context, at)

    def put_profile(self, user: str, profile: Context, test: bool) -> None:
        self._note(user, "put_profile", dict(profile), test)
        self.learner.put_profile(user, dict(profile), test=test)

    def put_facts(self, user: str, facts: Sequence[Fact]) -> None:
        self._note(user, "put_facts", *map(list, facts))
        self.learner.put_facts(facts)

    def put_items(self, items: Sequence[Item]) -> None:
        self.flush()
        if self._keep:
            for owner, run in groupby(items, key=lambda item: item.user):
                self._note(owner, "put_items", *map(item_record, run))
        self.learner.put_items(items)

    def forget(self, user: str) -> None:
        self.entries = [entry for entry in self.entries if entry.user != user]
        self._note(user, "forget")
        self.learner.forget(user)


def replay(learner: Learner, entries: Iterable[Sequence[Any]]) -> None:
    """Make the journalled calls again, in batches where they allow it."""
    for call, run in groupby(entries, key=lambda entry: entry[1]):
        rows = [(user, args) for user, _, args in run]
        if call == "impose":
            learner.impose(
                [Query(args[0], user, *args[1:5]) for user, args in rows], [args[5] for _, args in rows]
            )
        elif call == "learn":
            learner.learn([Answer(*args) for _, args in rows])
        elif call == "drop":
            learner.drop([args[0] for _, args in rows])
        else:
            for user, args in rows:
                _replay_one(learner, user, call, args)


def _replay_one(learner: Learner, user: str, call: str, args: list[Any]) -> None:
    match call:
        case "notice":
            learner.notice(user, *args)
        case "put_profile":
            learner.put_profile(user, args[0], test=args[1])
        case "put_facts":
            learner.put_facts([Fact(*fact) for fact in args])
        case "put_items":
            learner.put_items([parse_item(record) for record in args])
        case "forget":
            learner.forget(user)
        case _:
            raise InputError(f"The journal holds an unknown call, {call!r}. Did a later release write it?")
