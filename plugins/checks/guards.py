"""What every guard must do."""

import json
from datetime import UTC

from betimes.plugins.checks.subject import Check, Subject, require
from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.guard import Fix, Guard, Memo, Occasion
from betimes.plugins.contracts.item import Item

ITEMS = [Item("bare"), Item("cafe", "Café", "cafe", ("coffee",), 40.75, -73.99, "Mo-Fr 08:00-18:00")]


def _play(subject: Subject, restart: bool = False) -> list[object]:
    """All that it says over two days of one user, who is not always located."""
    guard, memo, said = subject.build(), Memo(), list[object]()
    require(isinstance(guard, Guard), f"The factory gave {type(guard).__name__}. Subclass Guard.")
    for step in range(100):
        if restart:
            guard, memo = subject.build(), json.loads(json.dumps(memo, default=repr))
        at, item = 1.8e9 + 1800 * step, ITEMS[step % 2]
        occasion = Occasion("ann", at, UTC, {}, Fix(40.75 + step / 1e4, -73.99, 10, at) if step % 3 else None)
        reasons = [guard.hold(occasion, memo), guard.veto(occasion, item, memo)]
        said += reasons
        guard.decided(occasion, None if any(reasons) else item, memo)
        if not any(reasons):
            guard.settled(Settlement(f"d{step}", "ann", item.id, "refused", -0.3, "answer", at + 60), memo)
    return said


def reasons(subject: Subject) -> None:
    for reason in _play(subject):
        require(
            reason is None or (isinstance(reason, str) and reason),
            f"hold or veto gave {reason!r}. Return the reason in words, or None for no objection.",
        )


def save_and_load(subject: Subject) -> None:
    require(
        _play(subject) == _play(subject, restart=True),
        "A restart changes what it says. Keep all state in the memo, as JSON with text for keys.",
    )


CHECKS: list[Check] = [reasons, save_and_load]
