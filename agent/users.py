"""What the engine holds about each person: no track, only their latest fix."""

from binascii import b2a_base64
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from hashlib import blake2b
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from betimes.plugins.contracts.guard import Fix, Memo
from betimes.plugins.contracts.item import Scalar

if TYPE_CHECKING:
    from betimes.agent.ledger import Suggestion

RECENT_IDS = 256

Position = tuple[float, float, float, float, float | None]  # a fix, and the speed


@dataclass(slots=True, eq=False)
class User:
    id: str
    timezone: str | None = None  # from the profile
    language: str | None = None
    channel: str | None = None
    opt_out: bool = False
    snooze_until: float = 0
    test: bool = False
    features: dict[str, Scalar] = field(default_factory=dict)
    stamps: dict[str, float] = field(default_factory=dict)  # when each part of the profile was set
    position: Position | None = None
    zone_here: str | None = None  # from the fix
    context: dict[str, list[Any]] = field(default_factory=dict)  # key: [value, set at, holds until]
    memos: dict[str, Memo] = field(default_factory=dict)  # by guard
    recent_ids: str = ""
    last: str | None = None  # the latest suggestion
    held: str | None = None  # why the latest occasion was passed over, if it was
    extras: dict[str, Any] = field(default_factory=dict)  # for others to use, such as a dialog
    # The rest follows from the open suggestions and from use, and is not stored.
    behind: bool = False  # whether the stored record lacks a later position or event id
    open: int = 0
    watched: tuple["Suggestion", ...] = ()
    used: float = 0.0
    held_until: float = 0.0  # until when `held` is sure to stay true, which saves asking the guards

    @property
    def fix(self) -> Fix | None:
        return self.position and Fix(*self.position[:4])

    @property
    def speed(self) -> float | None:
        return self.position and self.position[4]

    def hears(self, digest: str) -> bool:
        """Note an event's id, and say whether it is new. The latest are kept end to end."""
        if digest in self.recent_ids:
            return False
        self.recent_ids = self.recent_ids[-len(digest) * (RECENT_IDS - 1) :] + digest
        return True

    def repeats(self, event_id: str) -> bool:
        return not self.hears(id_digest(event_id))

    def catch_up(self, position: Sequence[Any] | None, digests: Iterable[str]) -> None:
        """Take in what came after the record that this user was made from."""
        self.position, self.behind = cast(Position, tuple(position)) if position else None, True
        for digest in digests:
            self.hears(digest)

    def record(self) -> dict[str, Any]:
        """Fit for JSON. It shares its parts with this user, so write it out before the next step."""
        record = {key: value for key, value in zip(_STORED, _read_stored(self), strict=True) if value}
        if self.position:
            *record["fix"], record["speed"] = self.position
        return record

    def take_record(self) -> dict[str, Any]:
        """For the store, which is then no longer behind."""
        self.behind = False
        return self.record()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "User":
        rest = dict(record)
        fix, speed = rest.pop("fix", None), rest.pop("speed", None)
        return cls(**rest, position=fix and (*fix, speed))


_APART = ("position", "behind", "open", "watched", "used", "held_until")
_STORED = [part.name for part in fields(User) if part.name not in _APART]
_read_stored = attrgetter(*_STORED)


def id_digest(event_id: str) -> str:
    """Eight characters."""
    return b2a_base64(blake2b(event_id.encode(), digest_size=6).digest(), newline=False).decode()


class Users(OrderedDict[str, User]):
    """The users in memory, the longest unused first."""

    def surplus(self, limit: int, unused_since: float, *, stored: bool) -> list[User]:
        """Take out those beyond the limit or long unused."""
        gone = []
        # Those who must stay go to the back, and a step looks at only so many of them.
        passes = 64
        while self and passes:
            user = next(iter(self.values()))
            if len(self) <= limit and user.used >= unused_since:
                break
            if user.open or (user.opt_out and not stored):
                self.move_to_end(user.id)
                passes = min(passes, len(self)) - 1
            else:
                gone.append(self.pop(user.id))
        return gone
