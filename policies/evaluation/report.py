"""All that a log can tell, fit for JSON. A refusal stands in the place of the answer."""

from collections.abc import Mapping, Sequence
from typing import Any

from betimes.plugins.contracts.item import Item
from betimes.policies.evaluation.entry import Entry
from betimes.policies.evaluation.estimators import Evaluator, Refusal
from betimes.policies.evaluation.lift import lift
from betimes.policies.evaluation.targets import Target


def _policy(evaluator: Evaluator, target: Target) -> dict[str, Any]:
    try:
        evaluation = evaluator.evaluate(target)
    except Refusal as refusal:
        return {"refused": str(refusal)}
    estimates = {
        name: {"reward": estimate.reward._asdict(), "gain": estimate.gain._asdict()}
        for name, estimate in evaluation.estimates.items()
    }
    return {**estimates, "effective_size": evaluation.effective_size, "unreached": evaluation.unreached}


def _lift(entries: Sequence[Entry]) -> dict[str, Any]:
    try:
        measured = lift(entries)
    except Refusal as refusal:
        return {"refused": str(refusal)}
    return {**measured._asdict(), "difference": measured.difference._asdict()}


def report(
    entries: Sequence[Entry],
    targets: Mapping[str, Target],
    items: Sequence[Item] = (),
    *,
    by_day: bool = False,
) -> dict[str, Any]:
    live = [entry for entry in entries if entry.mode == "live"]
    rewards = [entry.reward for entry in live if entry.item is not None]
    log: dict[str, Any] = {
        "decisions": len(live),
        "users": len({entry.user for entry in live} - {None}),
        "suggestions": len(rewards),
        "unanswered": rewards.count(None),
        "earned": None,
    }
    try:
        evaluator = Evaluator(entries, items, by_day=by_day)
        log["earned"] = evaluator.earned._asdict()
        policies = {name: _policy(evaluator, target) for name, target in targets.items()}
    except Refusal as refusal:
        policies = {name: {"refused": str(refusal)} for name in targets}
    held_out = any(entry.mode == "holdout" for entry in entries)
    return {"log": log, "policies": policies, **({"lift": _lift(entries)} if held_out else {})}
