"""The rule-based manager, which needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass

from betimes.plugins.contracts.dialog import Belief, Move
from betimes.policies.dialog.tracker import divides, standing


@dataclass(frozen=True)
class RuleManager:
    """Checks what it doubts, asks while many items match, and otherwise offers."""

    confirm_below: float = 0.3
    bye_above: float = 0.4
    ask_above: int = 100

    def choose(self, beliefs: Sequence[Belief]) -> list[Move]:
        return [self._move(belief) for belief in beliefs]

    def _move(self, belief: Belief) -> Move:
        slots, matches = belief.domain.slots, belief.matches()
        if belief.offered is not None and belief.heard.get("bye", 0.0) > self.bye_above:
            return Move("bye")
        if not standing(belief, matches):
            for slot in slots:
                chances = [chance for _, chance in belief.ranked(slot)]
                if chances and chances[0] < self.confirm_below:
                    torn = len(chances) > 1 and chances[1] > chances[0] / 2
                    return Move("select" if torn else "confirm", slot)
        if belief.offered is None and matches.bit_count() > self.ask_above:
            limited = {limit.slot for limit in belief.limits}
            for slot in slots:
                question = Move("request", slot)
                known = belief.goals.get(slot) or slot in limited or question in belief.moves
                if not known and divides(belief, slot, matches):
                    return question
        return Move("offer", fields=(*slots, *belief.requested))
