"""What suggestions really change: live users beside the holdout, for whom they are chosen and never sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betimes.policies.evaluation.entry import Entry
from betimes.policies.evaluation.estimators import Refusal
from betimes.policies.evaluation.intervals import Interval, groups_of, interval

FEWEST_USERS = 10


class Lift(NamedTuple):
    """Shares of suggestions that were taken up. A held-out user takes one up by going there unprompted."""

    live: float
    holdout: float
    difference: Interval
    live_users: int
    holdout_users: int


def lift(entries: Sequence[Entry]) -> Lift:
    """An undelivered suggestion is one not taken up. One that is open or was asked for does not count."""
    settled = [e for e in entries if e.item and e.outcome and e.mode != "shadow" and not e.asked]
    held = np.array([entry.mode == "holdout" for entry in settled], bool)
    groups = groups_of([entry.user for entry in settled])
    live_users, held_users = (len(np.unique(groups[arm])) for arm in (~held, held))
    if min(live_users, held_users) < FEWEST_USERS:
        raise Refusal(
            f"{live_users} live and {held_users} held-out users have settled suggestions, and each side "
            f"needs {FEWEST_USERS}. Wait, or raise the setting `holdout`."
        )
    taken = np.array([entry.outcome == "accepted" or (entry.reward or 0) > 0 for entry in settled], float)
    live, holdout = float(taken[~held].mean()), float(taken[held].mean())
    # The smaller side holds most of the doubt, and its own mean has absorbed one of its few users.
    correction = np.sqrt(np.where(held, held_users / (held_users - 1), live_users / (live_users - 1)))
    influence = np.where(held, (holdout - taken) / held.sum(), (taken - live) / (~held).sum()) * correction
    return Lift(live, holdout, interval(live - holdout, influence, groups), live_users, held_users)
