"""What the engine says, what comes of it, and the plugins that bring events in."""

from collections.abc import AsyncIterator
from typing import Any, Literal, NamedTuple, Protocol

from betimes.plugins.contracts.events import Event, Outcome


class Button(NamedTuple):
    title: str
    outcome: Outcome  # the feedback that pressing it stands for
    payload: str  # "OUTCOME:DECISION", well within Telegram's 64 bytes


class Act(NamedTuple):
    """A suggestion in words. The text is plain: whatever shows it must not read it as markup."""

    decision: str
    user: str
    item: str
    text: str
    buttons: tuple[Button, ...]
    language: str
    channel: str | None
    at: float
    expires: float  # not worth delivering after this

    def record(self) -> dict[str, Any]:
        return self._asdict() | {"buttons": [button._asdict() for button in self.buttons]}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Act":
        return cls(**record)._replace(buttons=tuple(Button(**button) for button in record["buttons"]))


# "answer" was given by the user and "visit" was read from their movement. "timeout" means that the window
# ended, "failure" that the sink gave up, and "credit" that no decision led to it.
Cause = Literal["answer", "visit", "timeout", "failure", "credit"]


class Settlement(NamedTuple):
    """How a suggestion ended. Each has exactly one."""

    decision: str
    user: str
    item: str  # the item credited, which a dialog may have changed
    outcome: Outcome
    reward: float | None  # None if undelivered
    cause: Cause
    at: float


class Source(Protocol):
    def events(self) -> AsyncIterator[Event]:
        """The events to publish. The next is asked for only when the bus has room."""
