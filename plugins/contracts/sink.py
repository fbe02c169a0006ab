"""What delivers suggestions.

The service records that it is about to send an act, and then calls `deliver` at most once for it. The
decision can be read over HTTP by then. A user's acts are delivered one at a time.
"""

from typing import Literal, NamedTuple, Protocol

from betimes.plugins.contracts.act import Act


class Receipt(NamedTuple):
    """Only silence after a "delivered" act is learned as ignored. `detail` is kept in the record."""

    status: Literal["delivered", "unconfirmed", "undelivered"]
    detail: str = ""
    fault: bool = False  # the receiver is down or misconfigured, which /health should show


class Sink(Protocol):
    """Factories are called inside the running event loop, with the sink's settings."""

    def takes(self, act: Act) -> bool:
        """Whether it can push the act, judged by the act alone. What no sink takes waits in the outbox."""

    async def deliver(self, act: Act) -> Receipt:
        """Send once. An exception or a wait of over 30 seconds is recorded as an unconfirmed delivery."""

    async def close(self) -> None: ...
