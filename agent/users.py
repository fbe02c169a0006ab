"""What the engine holds about each person: no track, only their latest fix."""

from base64 import b64encode
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from hashlib import blake2b
from operator import attrgetter
from typing import Any

from betimes.plugins.contracts.guard import Fix, Memo
from betimes.plugins.contracts.item import Scalar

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
    fix: Fix | None = None
    speed: float | None = None
    zone_here: str | None = None  # from the fix
    context: dict[str, list[Any]] = field(default_factory=dict)  # key: [value, set at, holds until]
    memos: dict[str, Memo] = field(default_factory=dict)  # by guard
    recent_ids: str = ""
    last: str | None = None  # the latest suggestion
    held: str | None = None  # why the latest occasion was passed over, if it was
    extras: dict[str, Any] = field(default_factory=dict)  # for others to use, such as a dialog
    # The rest follows from the open suggestions and from use, and is not stored.
    open: int = 0
    watched: tuple[str, ...] = ()
    used: float = 0
    held_until: float = 0  # until when `held` is sure to stay true, which saves asking the guards

    def repeats(self, event_id: str) -> bool:
        """Whether this id came lately. Ids are kept as digests of eight characters, end to end."""
        digest = b64encode(blake2b(event_id.encode(), digest_size=6).digest()).decode()
        if digest in self.recent_ids:
            return True
        self.recent_ids = self.recent_ids[-8 * (RECENT_IDS - 1) :] + digest
        return False

    def position(self) -> Position | None:
        return self.fix and (*self.fix, self.speed)

    def state(self) -> dict[str, Any]:
        """All but the position. It shares its parts with this user, so write it out before the next step."""
        return {key: value for key, value in zip(_STORED, _read_stored(self), strict=True) if value}

    def record(self) -> dict[str, Any]:
        """Fit for JSON."""
        return placed(self.state(), self.position())

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "User":
        user = cls(**record)
        if user.fix:
            user.fix = Fix(*user.fix)
        return user


_APART = ("fix", "speed", "open", "watched", "used", "held_until")
_STORED = [part.name for part in fields(User) if part.name not in _APART]
_read_stored = attrgetter(*_STORED)


def placed(state: dict[str, Any], position: Sequence[Any] | None) -> dict[str, Any]:
    """A user's record, from its two parts."""
    return state | {"fix": list(position[:4]), "speed": position[4]} if position else state


class Users(OrderedDict[str, User]):
    """The users in memory, the longest unused first."""

    def surplus(self, limit: int, unused_since: float, *, stored: bool) -> list[str]:
        """Take out those beyond the limit or long unused, and name them."""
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
                gone.append(self.pop(user.id).id)
        return gone
