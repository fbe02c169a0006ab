"""The built-in guards."""

from betimes.plugins.hooks import Factories, hookimpl

DEFAULT_GUARDS = {
    "min_gap": "betimes.plugins.guards.pace:MinGap",
    "daily_cap": "betimes.plugins.guards.pace:DailyCap",
    "quiet_hours": "betimes.plugins.guards.pace:QuietHours",
    "fix_quality": "betimes.plugins.guards.position:FixQuality",
    "jitter": "betimes.plugins.guards.position:Jitter",
    "no_repeat": "betimes.plugins.guards.items:NoRepeat",
    "opening_hours": "betimes.plugins.guards.items:Open",
}


@hookimpl
def betimes_guards() -> Factories:
    return DEFAULT_GUARDS
