"""What the engine asks of whatever chooses and learns.

A learner is a deterministic state machine with no clock and no I/O. The same calls in the same order give
the same choices however they are cut into batches, and across `save` and `load`. Its arguments have been
validated by the caller. Times are Unix seconds.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from betimes.plugins.contracts.item import Context, Item, Scalar


class Query(NamedTuple):
    """One occasion to speak. Its randomness comes from the learner's seed and `number` alone."""

    number: int
    user: str
    candidates: Sequence[str]  # distinct ids of known items; at least one
    context: Context
    at: float
    may_stay_silent: bool


class Answer(NamedTuple):
    """The net reward of the open suggestion `number`. Silence is worth 0."""

    number: int
    reward: float
    at: float


class Fact(NamedTuple):
    """Outside knowledge about an item id, a keyword or a user id: ("ramen", "is a", "japanese")."""

    subject: str
    relation: str
    value: Scalar


class Recollection(NamedTuple):
    """Something remembered, and how much it weighed in a choice."""

    kind: str  # "answer", "context" or "fact"
    about: str  # an item id, or the context or fact in words
    reward: float | None
    at: float | None
    weight: float


@dataclass(frozen=True, slots=True)
class Reasons:
    """Why a choice came out as it did. The first three follow the order of the query's candidates."""

    means: Sequence[float]  # expected reward
    spreads: Sequence[float]  # standard deviation of the expected reward
    probabilities: Sequence[float]
    silence: float  # probability of silence
    memories: Sequence[Recollection]  # heaviest first


class Choice(Protocol):
    @property
    def item(self) -> str | None:
        """The chosen id, or None for silence."""

    @property
    def probability(self) -> float:
        """The exact chance that this action had."""

    @property
    def version(self) -> int:
        """How many refits the learner had adopted."""

    def reasons(self) -> Reasons:
        """The figures as they were at the time of the choice, whenever this is called."""


class Taste(NamedTuple):
    """How much more than others a user is thought to like things described by `label`."""

    label: str
    mean: float
    spread: float


class Learner(Protocol):
    """Factories are supplied with those of `seed`, `registry`, `model`, `posterior`, `explorer`,
    `featurizer` and `background` that they name. With `background` false, refits happen inside `learn`."""

    def put_items(self, items: Sequence[Item]) -> None:
        """Add items or change them. A removed item needs no call: it is just no longer a candidate."""

    def put_facts(self, facts: Sequence[Fact]) -> None: ...

    def put_profile(self, user: str, profile: Context, *, test: bool = False) -> None:
        """Replace what is known of a user. A test user's answers teach nothing about anyone else."""

    def notice(self, user: str, context: Context, at: float) -> None:
        """Put a context event in the user's memory."""

    def decide(self, queries: Sequence[Query]) -> Sequence[Choice]:
        """Choose, and keep each suggestion open under its number until `learn` or `drop`."""

    def assess(self, queries: Sequence[Query]) -> Sequence[Reasons]:
        """What `decide` would weigh, with no change of state."""

    def impose(self, queries: Sequence[Query], items: Sequence[str | None]) -> None:
        """Change state exactly as if `decide` had chosen these items: for replays, logs and dialogs."""

    def learn(self, answers: Sequence[Answer]) -> None:
        """Close open suggestions with their rewards. Each counts at once."""

    def drop(self, numbers: Sequence[int]) -> None:
        """Close open suggestions and learn nothing. Unknown numbers are passed over."""

    def tastes(self, user: str) -> Sequence[Taste]: ...

    def forget(self, user: str) -> None:
        """Erase all that is held about a user."""

    def park(self, user: str) -> bytes:
        """Hand over what is held about an idle user with no open suggestion, so that it may leave memory."""

    def resume(self, user: str, state: bytes) -> None:
        """Take a parked user back, before any other call about them."""

    def take_refit(self) -> Callable[[], object] | None:
        """With `background`: a refit that is due, as a picklable job on a copy, for any thread or process.

        No other falls due until `finish_refit` has been called.
        """

    def finish_refit(self, result: object | None) -> bool:
        """Swap in a job's result (None if the job failed), and say whether it was good enough to adopt."""

    def share(self) -> bytes:
        """All that has been learned of no user in particular, for learners of the same settings elsewhere."""

    def adopt(self, shared: bytes) -> None:
        """Take that over in place of a refit, and keep this learner's own users and open suggestions."""

    def save(self) -> Mapping[str, bytes]:
        """The whole state, open suggestions and items' features included. Versioned, and no pickle."""

    def load(self, state: Mapping[str, bytes]) -> None:
        """Take over a saved state, or raise InputError if it is unreadable or of other settings.

        A store gives the parts as bytearrays, which are the learner's to keep.
        """
