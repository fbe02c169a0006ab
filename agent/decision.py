"""A decision, its record, and its explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from betimes.plugins.contracts.item import Context
from betimes.plugins.contracts.learner import Choice, Query, Reasons, Recollection

Mode = Literal["live", "shadow", "holdout"]

SILENCE_CHOSEN = "silence was the learner's choice"
_NO_CHOICE = Reasons((), (), (), 1.0, ())


class Hold(NamedTuple):
    """An occasion that was passed over before it came to a decision."""

    user: str
    at: float
    reason: str


class Decision:
    """What the agent said, or that it said nothing. Its figures are worked out only when asked for."""

    # Defaults live on the class, so that making the usual decision sets few attributes.
    item: str | None = None  # what to suggest; None is silence
    chosen: str | None = None  # the learner's pick, which shadow mode and the holdout do not pass on
    probability: float = 1.0  # the chance that `chosen` had
    choice: Choice | None = None  # None if no candidate was left to choose from
    vetoes: Mapping[str, str] = MappingProxyType({})
    hold: str | None = None
    mode: Mode = "live"
    test: bool = False
    asked: bool = False
    pushed: bool = False  # an event led to it, not a request
    metres: float | None = None  # from the user to the item

    def __init__(self, id: str, query: Query, origin: int) -> None:
        self.id = id
        self.origin = origin  # the position in its batch of the event that led to it
        self.query = query

    @property
    def number(self) -> int:
        return self.query.number

    @property
    def user(self) -> str:
        return self.query.user

    @property
    def at(self) -> float:
        return self.query.at

    @property
    def candidates(self) -> Sequence[str]:
        """Those that no guard vetoed."""
        return self.query.candidates

    @property
    def context(self) -> Context:
        return self.query.context

    @property
    def version(self) -> int:
        return 0 if self.choice is None else self.choice.version

    @property
    def reason(self) -> str | None:
        """Why nothing is said, if nothing is."""
        if self.item is not None:
            return None
        if self.chosen is not None:
            return "the agent is in shadow mode" if self.mode == "shadow" else "the user is in the holdout"
        if self.choice is not None:
            return SILENCE_CHOSEN
        return self.hold or ("every candidate was vetoed" if self.vetoes else "there was no candidate")

    def record(self) -> dict[str, Any]:
        """All of it, fit for JSON. It holds no position."""
        reasons = _NO_CHOICE if self.choice is None else self.choice.reasons()
        return {
            "id": self.id,
            "number": self.number,
            "user": self.user,
            "at": self.at,
            "item": self.item,
            "chosen": self.chosen,
            "probability": float(self.probability),
            "reason": self.reason,
            "version": int(self.version),
            "mode": self.mode,
            "test": self.test,
            "asked": self.asked,
            "may_stay_silent": self.query.may_stay_silent,
            "context": dict(self.context),
            "candidates": list(self.candidates),
            "vetoes": dict(self.vetoes),
            "means": list(map(float, reasons.means)),
            "spreads": list(map(float, reasons.spreads)),
            "probabilities": list(map(float, reasons.probabilities)),
            "silence": float(reasons.silence),
            "memories": [memory._asdict() for memory in reasons.memories],
        }

    def __repr__(self) -> str:
        return f"Decision({self.id!r}, {self.user!r}, item={self.item!r}, probability={self.probability:.3g})"


class Score(NamedTuple):
    item: str
    mean: float  # expected reward
    spread: float  # its standard deviation
    probability: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 90% interval of the expected reward."""
        return self.mean - 1.645 * self.spread, self.mean + 1.645 * self.spread


@dataclass(frozen=True)
class Explanation:
    """`str` gives it in sentences."""

    item: str | None
    reason: str | None
    probability: float
    scores: list[Score]  # the chosen item first, then by expected reward
    silence: float
    vetoes: Mapping[str, str]
    memories: list[Recollection]  # heaviest first

    def __str__(self) -> str:
        head = f"Said nothing: {self.reason}" if self.item is None else f"Suggested {self.item}"
        lines = [f"{head} (probability {self.probability:.2f})." if self.scores else f"{head}."]
        for score in self.scores[:5]:
            low, high = score.interval
            lines.append(
                f"{score.item}: expected reward {score.mean:.2f} (90% from {low:.2f} to {high:.2f}),"
                f" probability {score.probability:.2f}."
            )
        lines += [f"Vetoed {item}: {why}." for item, why in self.vetoes.items() if why != self.reason]
        for memory in self.memories:
            reward = "" if memory.reward is None else f", reward {memory.reward:g}"
            when = (
                ""
                if memory.at is None
                else f" of {datetime.fromtimestamp(memory.at, UTC):%Y-%m-%d %H:%M} UTC"
            )
            lines.append(
                f"Remembered {memory.kind}{when}: {memory.about}{reward} (weight {memory.weight:.2f})."
            )
        return "\n".join(lines)


def explain(record: Mapping[str, Any]) -> Explanation:
    """From a decision's record alone, so later learning cannot change the story."""
    scores = map(Score, record["candidates"], record["means"], record["spreads"], record["probabilities"])
    return Explanation(
        item=record["item"],
        reason=record["reason"],
        probability=record["probability"],
        scores=sorted(scores, key=lambda score: (score.item != record["chosen"], -score.mean)),
        silence=record["silence"],
        vetoes=record["vetoes"],
        memories=[Recollection(**memory) for memory in record["memories"]],
    )
