"""The baseline that learns nothing."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Fact, Query, Reasons, Taste
from betimes.plugins.errors import InputError


class _Choice(NamedTuple):
    item: str | None
    probability: float
    query: Query
    version: int = 0

    def reasons(self) -> Reasons:
        count, share = len(self.query.candidates), self.probability
        return Reasons([0.0] * count, [0.0] * count, [share] * count, share * self.query.may_stay_silent, [])


class Chance:
    """Every candidate, and silence where it is allowed, is equally likely.

    A learner that needs only a few of the calls can start from this one.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def _choose(self, query: Query) -> _Choice:
        actions = [*query.candidates, *[None] * query.may_stay_silent]
        return _Choice(random.Random(f"{self.seed} {query.number}").choice(actions), 1 / len(actions), query)

    def decide(self, queries: Sequence[Query]) -> Sequence[_Choice]:
        return [self._choose(query) for query in queries]

    def assess(self, queries: Sequence[Query]) -> Sequence[Reasons]:
        return [self._choose(query).reasons() for query in queries]

    def put_items(self, items: Sequence[Item]) -> None: ...

    def put_facts(self, facts: Sequence[Fact]) -> None: ...

    def put_profile(self, user: str, profile: Context, *, test: bool = False) -> None: ...

    def notice(self, user: str, context: Context, at: float) -> None: ...

    def impose(self, queries: Sequence[Query], items: Sequence[str | None]) -> None: ...

    def learn(self, answers: Sequence[Answer]) -> None: ...

    def drop(self, numbers: Sequence[int]) -> None: ...

    def forget(self, user: str) -> None: ...

    def park(self, user: str) -> bytes:
        return b""

    def resume(self, user: str, state: bytes) -> None: ...

    def tastes(self, user: str) -> Sequence[Taste]:
        return []

    def take_refit(self) -> None:
        return None

    def finish_refit(self, result: object | None) -> bool:
        return False

    def share(self) -> bytes:
        return b""

    def adopt(self, shared: bytes) -> None: ...

    def save(self) -> Mapping[str, bytes]:
        return {}

    def load(self, state: Mapping[str, bytes]) -> None:
        if state:
            raise InputError("The saved state is another learner's; the random learner keeps none.")
