"""What is kept of a conversation between its turns. It is stored, exported and erased with its user."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from pydantic import TypeAdapter

from betimes.plugins.contracts.dialog import Belief, Domain, Limit
from betimes.plugins.contracts.item import Scalar

FORMAT = 1


@dataclass
class Quiz:
    """A round of "help me choose"."""

    items: list[int]  # the positions of the candidates
    questions: list[Limit]
    replies: list[tuple[int, str]] = field(default_factory=list)
    waiting: int = 0  # the question that was asked last


@dataclass
class Notes:
    items: list[str]  # what may be offered, best first; the suggestion, if there is one, is the first
    at: float = 0  # of the latest turn
    decision: str | None = None  # the user's latest suggestion when the conversation began
    suggested: str | None = None  # its item, if the conversation is about it
    open: bool = False  # whether that suggestion awaits its answer
    test: bool = False  # a test user's conversation teaches the manager nothing
    context: dict[str, Scalar] = field(default_factory=dict)
    settled: list[str] = field(default_factory=list)  # the items that must not be credited again
    quiz: Quiz | None = None
    chat: list[str] = field(default_factory=list)  # the last few turns of small talk
    belief: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: uuid4().hex)
    format: int = FORMAT

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = _NOTES.dump_python(self, mode="json")
        return record

    @staticmethod
    def from_record(record: dict[str, Any] | None) -> "Notes | None":
        return _NOTES.validate_python(record) if record and record["format"] == FORMAT else None

    def recall(self, domain: Domain) -> Belief:
        return _BELIEF.validate_python(self.belief | {"domain": domain})

    def keep(self, belief: Belief) -> None:
        self.belief = _BELIEF.dump_python(belief, mode="json", exclude={"domain"})
        self.belief["declined"] = str(belief.declined)  # it can be wider than a JSON number


_NOTES, _BELIEF = TypeAdapter(Notes), TypeAdapter(Belief)
