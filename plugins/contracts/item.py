"""Something that can be suggested."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Scalar = str | float | int | bool
Context = Mapping[str, Scalar]


@dataclass(frozen=True, slots=True)
class Item:
    """A place, or, with no position, something like a reminder that context makes eligible."""

    id: str
    name: str | None = None
    category: str | None = None
    keywords: tuple[str, ...] = ()
    lat: float | None = None
    lon: float | None = None
    opening_hours: str | None = None
    attributes: Context = field(default_factory=dict)
    when: Context | None = None  # eligible only while the user's context has all these values
    user: str | None = None  # eligible for this user alone
    starts: float | None = None  # Unix seconds
    expires: float | None = None
    urgent: bool = False  # passes the daily cap, the minimum gap and quiet hours
