"""What the engine is told. `betimes.agent.parsing` makes these from JSON and checks them.

Times are Unix seconds. An event with no `at`, or with one in the future, happened when it arrived.
An event whose `id` was lately seen for the same user is passed over.
"""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from types import MappingProxyType
from typing import Literal, NamedTuple

from betimes.plugins.contracts.item import Context, Item, Scalar
from betimes.plugins.contracts.learner import Fact

Outcome = Literal["accepted", "refused", "ignored", "undelivered"]

NO_CONTEXT: Context = MappingProxyType({})


class Location(NamedTuple):
    """A fix, and an occasion to speak. Its context holds for this occasion only."""

    user: str
    lat: float
    lon: float
    accuracy: float | None = None  # metres
    speed: float | None = None  # metres a second
    context: Context = NO_CONTEXT
    at: float | None = None
    id: str | None = None


class ContextChange(NamedTuple):
    """Values that hold for `ttl` seconds, and an occasion to speak. None withdraws a value."""

    user: str
    context: Mapping[str, Scalar | None]
    ttl: float | None = None
    at: float | None = None
    id: str | None = None


class Profile(NamedTuple):
    """A change to what is known of a user. A field that is None stays as it was."""

    user: str
    timezone: str | None = None
    language: str | None = None
    channel: str | None = None
    opt_out: bool | None = None
    snooze_until: float | None = None
    test: bool | None = None
    features: Mapping[str, Scalar | None] | None = None  # merged in; None withdraws a value
    at: float | None = None
    id: str | None = None


class Feedback(NamedTuple):
    """The answer to a suggestion: a net reward, an outcome, or both."""

    decision: str
    reward: float | None = None
    outcome: Outcome | None = None
    item: str | None = None  # the item that the answer is about, if a dialog led to another one
    user: str | None = None  # if given, it counts only when the decision is this user's
    at: float | None = None
    id: str | None = None


class Delivery(NamedTuple):
    """Whether a suggestion reached its user. Only then does their silence mean anything."""

    decision: str
    delivered: bool = True
    user: str | None = None
    at: float | None = None
    id: str | None = None


class Credit(NamedTuple):
    """A user's opinion of an item that no decision suggested, such as a choice made in a dialog."""

    user: str
    item: str
    reward: float | None = None
    outcome: Outcome | None = None  # "accepted" if neither this nor a reward is given
    context: Context = NO_CONTEXT
    at: float | None = None
    id: str | None = None
    offered: bool = False  # the item was just put to the user, so the guards count it as asked for


class ItemChange(NamedTuple):
    put: Sequence[Item] = ()
    remove: Sequence[str] = ()
    at: float | None = None
    id: str | None = None


class Knowledge(NamedTuple):
    """Facts learned about one user, such as those stated in a dialog. They are erased with the user."""

    user: str
    facts: Sequence[Fact]
    at: float | None = None
    id: str | None = None


class Erasure(NamedTuple):
    """Forget everything about a user."""

    user: str
    at: float | None = None
    id: str | None = None


class Request(NamedTuple):
    """A call for a decision, which the caller delivers. Each request gets exactly one."""

    user: str
    candidates: Sequence[str] | None = None  # distinct ids; None for whatever is near or eligible
    context: Context = NO_CONTEXT
    at: float | None = None
    may_stay_silent: bool = True
    asked: bool = False  # the user asked for it, so it interrupts nothing and only items are vetoed
    zone: tzinfo | None = None  # stands in for the user's time zone while that is unknown


Event = (
    Location
    | ContextChange
    | Profile
    | Feedback
    | Delivery
    | Credit
    | ItemChange
    | Knowledge
    | Erasure
    | Request
)
