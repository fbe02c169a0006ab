"""How events change what is known of a user, and the context that follows from it."""

from datetime import datetime, tzinfo
from math import floor
from zoneinfo import ZoneInfo

from betimes.agent.users import User
from betimes.agent.values import MAX_KEYS
from betimes.plugins.contracts.events import ContextChange, Location, Profile
from betimes.plugins.contracts.item import Context, Scalar
from betimes.plugins.geometry import metres, zone_at

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAYPARTS = (
    ["night"] * 6 + ["morning"] * 5 + ["midday"] * 3 + ["afternoon"] * 4 + ["evening"] * 4 + ["night"] * 2
)
SETTABLE = ("timezone", "language", "channel", "opt_out", "snooze_until", "test")
ROUNDING_METRES = 8.0
FRESH_SECONDS = 900.0  # for how long a fix says anything about motion or distance


def take_fix(user: User, event: Location, at: float) -> bool:
    """False if the fix is no newer than the one held."""
    _, lat, lon, accuracy, speed, _, _, _ = event
    # Rounded to about 10 m, which is all that the job needs. `round` is slower.
    lat, lon = floor(lat * 1e4 + 0.5) / 1e4, floor(lon * 1e4 + 0.5) / 1e4
    accuracy, crossed = accuracy or 0.0, True
    if user.position:
        old_lat, old_lon, old_accuracy, then, _ = user.position
        if at <= then and (at < then or (lat, lon, accuracy) == (old_lat, old_lon, old_accuracy)):
            return False
        if speed is None and 10.0 <= at - then <= FRESH_SECONDS:
            # Movement within the fixes' error is no movement.
            error = old_accuracy if old_accuracy > accuracy else accuracy
            moved = metres(old_lat, old_lon, lat, lon) - (
                error if error > ROUNDING_METRES else ROUNDING_METRES
            )
            speed = moved / (at - then) if moved > 0.0 else 0.0
        crossed = floor(old_lat * 1e2) != floor(lat * 1e2) or floor(old_lon * 1e2) != floor(lon * 1e2)
    user.position = lat, lon, accuracy, at, speed
    if crossed and (zone := zone_at(lat, lon)) != user.zone_here:
        user.zone_here, user.held_until = zone, 0
    return True


def take_context(user: User, event: ContextChange, at: float, ttl: float) -> dict[str, Scalar] | None:
    """The values that were taken in, or None if later events had overtaken them all."""
    known = user.context
    newer = {key: value for key, value in event.context.items() if key not in known or known[key][1] <= at}
    if event.context and not newer:
        return None
    for key, value in newer.items():
        known[key] = [value, at, at + (ttl if event.ttl is None else event.ttl)]
    # An entry outlives its value by a while, to fend off older events that are still on their way.
    for key in [key for key, entry in known.items() if entry[2] + ttl < at]:
        del known[key]
    for key in sorted(known, key=lambda key: known[key][1])[:-MAX_KEYS]:
        del known[key]
    return {key: value for key, value in newer.items() if value is not None}


def take_profile(user: User, event: Profile, at: float) -> bool:
    """Whether anything changed that the learner knows of. For each field the latest event wins."""
    user.held_until = 0
    before = (dict(user.features), user.test)

    def newest(key: str) -> bool:
        user.stamps[key] = max(at, user.stamps.get(key, at))
        return user.stamps[key] == at

    for key in SETTABLE:
        if (value := getattr(event, key)) is not None and newest(key):
            setattr(user, key, value)
    for key, value in (event.features or {}).items():
        if newest(f".{key}"):
            user.features.pop(key, None)
            if value is not None:
                user.features[key] = value
    for stamp in sorted((key for key in user.stamps if key[0] == "."), key=user.stamps.__getitem__)[
        :-MAX_KEYS
    ]:
        del user.stamps[stamp]
        user.features.pop(stamp[1:], None)
    return (user.features, user.test) != before


def zone_of(user: User, fallback: tzinfo) -> tzinfo:
    name = user.timezone or user.zone_here
    return ZoneInfo(name) if name else fallback


def standing_context(user: User, at: float) -> dict[str, Scalar]:
    """What context events have set and still holds."""
    return {key: value for key, (value, _, until) in user.context.items() if value is not None and at < until}


def full_context(user: User, at: float, zone: tzinfo, given: Context) -> dict[str, Scalar]:
    """The local time and the motion, under the standing context, under what the event itself gave."""
    local = datetime.fromtimestamp(at, zone)
    context: dict[str, Scalar] = {
        "hour": local.hour + local.minute / 60,
        "daypart": DAYPARTS[local.hour],
        "weekday": WEEKDAYS[local.weekday()],
    }
    if (speed := user.speed) is not None and (fix := user.fix) and at - fix.at <= FRESH_SECONDS:
        context["motion"] = (
            "still" if speed < 0.4 else "walking" if speed < 2.5 else "cycling" if speed < 7 else "driving"
        )
    if user.context:
        context.update(standing_context(user, at))
    if given:
        context.update(given)
    return context
