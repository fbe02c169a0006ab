"""Cuts one client's events into a part for each shard, and puts the parts' results together again."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from betimes.agent.service.shard import Result
from betimes.plugins.contracts.events import Credit, Delivery, Event, Feedback, ItemChange, Request


class Part(NamedTuple):
    events: list[Event]
    places: list[int]  # of each in the client's list


def unaddressed(events: Sequence[Event]) -> list[str]:
    """The decisions of those events that do not say whose they are."""
    return [event.decision for event in events if isinstance(event, Feedback | Delivery) and not event.user]


def split(
    events: Sequence[Event], shard_of: Callable[[str], int], owners: Mapping[str, str]
) -> dict[int, Part]:
    """`owners` gives the user by decision. An answer to an unknown one is passed over by any shard."""
    parts: dict[int, Part] = defaultdict(lambda: Part([], []))
    for place, event in enumerate(events):
        if not isinstance(event, ItemChange):
            part = parts[shard_of(event.user or owners.get(getattr(event, "decision", ""), ""))]
            part.events.append(event)
            part.places.append(place)
    return parts


def named_items(events: Sequence[Event]) -> set[str]:
    """Those that must be known, or the whole list is refused."""
    named = {event.item for event in events if isinstance(event, Credit)}
    return named.union(*(event.candidates or () for event in events if isinstance(event, Request)))


def merge(parts: Sequence[Part], results: Sequence[Result]) -> Result:
    decisions, skipped = [], []
    for (events, places), result in zip(parts, results, strict=True):
        # A user's decisions come in the order of their events, and a request leads to exactly one.
        turns: dict[str | None, deque[int]] = defaultdict(deque)
        for event, place in zip(events, places, strict=True):
            turns[getattr(event, "user", None)].append(place)
        decisions += [(turns[record["user"]].popleft(), record) for record in result.decisions]
        skipped += [(places[index], reason) for index, reason in result.skipped]
    return Result([record for _, record in sorted(decisions, key=lambda pair: pair[0])], sorted(skipped), {})
