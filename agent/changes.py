"""What a step of the engine gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from betimes.agent.decision import Decision, Hold
from betimes.agent.journal import Entry
from betimes.agent.users import Position
from betimes.plugins.contracts.act import Act, Settlement

Record = dict[str, Any]
Skip = Literal["duplicate", "late", "not open", "unknown item"]


@dataclass(frozen=True, slots=True)
class Changes:
    """What a store must write, in one transaction with the step's decisions, settlements and acts.

    It first deletes all it holds of the `erased`. In the mappings, None means delete.
    """

    number: int  # of the next decision
    erased: Sequence[str]
    users: Mapping[str, Record]
    open: Mapping[str, Record | None]
    items: Mapping[str, Record | None]
    journal: Sequence[Entry]
    positions: Mapping[str, Position | None] = field(default_factory=dict)  # which `users` leave out


NO_CHANGES = Changes(0, (), {}, {}, {}, ())


class Step:
    changes = NO_CHANGES  # filled in by a durable engine only

    def __init__(self) -> None:
        self.decisions: list[Decision] = []
        self.replies: list[Decision] = []  # the decisions that answer requests, in their order
        self.acts: list[Act] = []  # to push
        self.holds: list[Hold] = []
        self.settlements: list[Settlement] = []
        self.unloaded: Sequence[str] = ()  # the stored users who left memory at its end
        self.skipped: list[tuple[int, Skip]] = []  # by position in the batch

    @property
    def origins(self) -> list[int]:
        """For each decision, the position in the batch of the event that led to it."""
        return [decision.origin for decision in self.decisions]

    def erase(self, user: str) -> None:
        """Leave out what the step has so far produced about a user."""
        self.decisions = [decision for decision in self.decisions if decision.user != user]
        self.acts = [act for act in self.acts if act.user != user]
        self.holds = [hold for hold in self.holds if hold.user != user]
        self.settlements = [settlement for settlement in self.settlements if settlement.user != user]
