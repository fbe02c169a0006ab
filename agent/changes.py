"""What a step of the engine gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    # All that fixes have changed, by user. Those whom nothing else has changed are not among `users`.
    positions: Mapping[str, Position | None]
    event_ids: Sequence[tuple[str, str]]  # as digests


NO_CHANGES = Changes(0, (), {}, {}, {}, (), {}, ())


class Step:
    changes = NO_CHANGES  # filled in by a durable engine only

    def __init__(self) -> None:
        self.decisions: list[Decision] = []
        self.replies: list[Decision] = []  # the decisions that answer requests, in their order
        self.acts: list[Act] = []  # to push
        # The fields of each hold, end to end. Most fixes end in one, and few of those are looked at.
        self.held: list[Any] = []
        self.settlements: list[Settlement] = []
        self.unloaded: Sequence[str] = ()  # the stored users who left memory at its end
        self.skipped: list[tuple[int, Skip]] = []  # by position in the batch

    @property
    def holds(self) -> list[Hold]:
        return list(map(Hold, self.held[::3], self.held[1::3], self.held[2::3]))

    @property
    def hold_reasons(self) -> dict[str, str]:
        """The last of each user's."""
        return dict(zip(self.held[::3], self.held[2::3], strict=True))

    @property
    def origins(self) -> list[int]:
        """For each decision, the position in the batch of the event that led to it."""
        return [decision.origin for decision in self.decisions]

    def erase(self, user: str) -> None:
        """Leave out what the step has so far produced about a user."""
        self.decisions = [decision for decision in self.decisions if decision.user != user]
        self.acts = [act for act in self.acts if act.user != user]
        self.held = [field for hold in self.holds if hold.user != user for field in hold]
        self.settlements = [settlement for settlement in self.settlements if settlement.user != user]
