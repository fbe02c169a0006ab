"""What a conversation asks of its three dialog policies: a manager, a questioner and a small talker.

All three are offered through the `betimes_dialog_policies` hook. A set of items is an int whose bit `i`
stands for `Domain.items[i]`, so that a catalog query is a few `&`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from betimes.plugins.contracts.item import Item

ANY = "*"  # the value of a slot that the user does not care about

Act = Literal["request", "offer", "confirm", "select", "bye"]
Verdict = Literal["yes", "no", "unknown"]


class Message(NamedTuple):
    """What a user said, with whatever an NLU made of it. An entity is (name, value, confidence)."""

    text: str
    intent: str | None = None
    entities: Sequence[tuple[str, str, float]] = ()
    confidence: float = 1.0


class Limit(NamedTuple):
    """A firm constraint: an item has one of the values or, if they are not wanted, none of them."""

    slot: str
    values: tuple[str, ...]
    wanted: bool = True


class Move(NamedTuple):
    """A manager's turn. `slot` is what it requests, confirms or selects; `fields` are what an offer tells."""

    act: Act
    slot: str | None = None
    fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Domain:
    """The items that one conversation may offer, the most promising first."""

    items: Sequence[Item]
    index: Mapping[str, Mapping[str, int]]  # slot -> value -> the items that have it
    slots: tuple[str, ...]  # the slots of `index` that are worth asking about
    fields: tuple[str, ...]  # what can be told of an item

    @property
    def everything(self) -> int:
        return (1 << len(self.items)) - 1

    def allowed(self, limit: Limit) -> int:
        having = 0
        for value in limit.values:
            having |= self.index.get(limit.slot, {}).get(value, 0)
        return having if limit.wanted else self.everything & ~having


@dataclass(slots=True)
class Belief:
    """What the user is thought to want, and where the conversation stands."""

    domain: Domain
    # slot -> value -> probability, likeliest first
    goals: dict[str, dict[str, float]] = field(default_factory=dict)
    limits: list[Limit] = field(default_factory=list)
    # field -> probability that it awaits an answer
    requested: dict[str, float] = field(default_factory=dict)
    # the kinds of user act in the last turn, with their confidences
    heard: dict[str, float] = field(default_factory=dict)
    offered: int | None = None  # the position of the item under discussion
    declined: int = 0  # the items that the user has turned down
    moves: list[Move] = field(default_factory=list)
    doubt: float = 0.0  # a running mean of one minus the confidence of what was heard

    def ranked(self, slot: str) -> list[tuple[str, float]]:
        return list(self.goals.get(slot, {}).items())

    def constraints(self) -> list[Limit]:
        """The firm limits, and each slot's likeliest value."""
        likeliest = ((slot, next(iter(values))) for slot, values in self.goals.items() if values)
        return self.limits + [Limit(slot, (value,)) for slot, value in likeliest if value != ANY]

    def matches(self) -> int:
        """The items that meet the constraints, declined or not."""
        return reduce(and_, map(self.domain.allowed, self.constraints()), self.domain.everything)


@runtime_checkable
class Manager(Protocol):
    def choose(self, beliefs: Sequence[Belief]) -> Sequence[Move]:
        """The next move of each conversation. The caller picks the item to offer and words the move."""


@runtime_checkable
class Questioner(Protocol):
    def ask(
        self, facts: NDArray[np.bool_], replies: Sequence[tuple[int, str]]
    ) -> tuple[Sequence[Verdict], int | None]:
        """Read the replies so far, and pick the next question, or None to guess now.

        `facts[item, question]` is each candidate's true answer. A reply is (question, the user's words).
        """


@runtime_checkable
class SmallTalker(Protocol):
    def reply(self, turns: Sequence[str]) -> str:
        """Answer the last of the turns, which alternate and end with the user's. Runs in a worker thread."""
