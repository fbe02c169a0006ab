"""An agenda-based simulated user (after Schatzmann et al. 2007), and the noisy channel it speaks through."""

import math
from collections.abc import Sequence
from random import Random

from betimes.plugins.contracts.dialog import ANY, Belief, Domain, Limit, Move
from betimes.policies.dialog.ontology import traits
from betimes.policies.dialog.tracker import Kind, UserAct

PATIENCE = 5  # the user hangs up at this many setbacks
CARES = 2 / 3  # the chance of caring about a slot
ASKS_THE_IMPOSSIBLE = 0.4  # the chance of starting with a wish that nothing meets, as in CamRest676
WANTS_ANOTHER = 0.2  # the chance of turning down the first fitting offer
SEPARATION = 1.5  # how many standard deviations lie between the scores of right and wrong hypotheses
_BARE: tuple[Kind, ...] = ("affirm", "deny", "alternative", "bye")


class User:
    """Has a hidden goal, reveals it bit by bit, corrects the system, and sometimes changes its mind.

    It can judge an offer only by what the offer tells. A setback is a move that ignores what it has said.
    """

    def __init__(self, domain: Domain, random: Random) -> None:
        self.domain, self.random = domain, random
        model = {slot: v for slot, v in traits(random.choice(domain.items)) if slot in domain.slots}
        cared = [slot for slot in model if random.random() < CARES] or list(model)[:1]
        self.fallback = {slot: model[slot] if slot in cared else ANY for slot in domain.slots}
        self.goal = self._impossible(cared) if random.random() < ASKS_THE_IMPOSSIBLE else self.fallback
        self.agenda = random.sample(cared, len(cared))
        curious = [field for field in domain.fields if field not in cared]
        self.questions = random.sample(curious, min(len(curious), random.choice((1, 2, 2, 3))))
        self.wants_another = random.random() < WANTS_ANOTHER
        self.said: set[str] = set()
        self.item: int | None = None
        self.told: set[str] = set()
        self.pending: list[UserAct] = []  # what the user last asked of an offer
        self.setbacks = 0

    @property
    def satisfied(self) -> bool:
        """The item last offered meets the goal, and every question about it has been answered."""
        return self.item is not None and not self._faults(self.item) and self.told.issuperset(self.questions)

    def open(self) -> list[UserAct]:
        return self._inform(self.agenda[: self.random.randint(1, max(1, len(self.agenda)))])

    def answer(self, move: Move, belief: Belief) -> list[UserAct]:
        """Reply to a move, of which `belief` supplies the item and the values that were spoken."""
        pending, self.pending = self.pending, []
        if move.act == "offer":
            if belief.offered is None:
                return self._hear_no_match(belief.constraints())
            return self._hear_offer(belief.offered, move.fields, pending)
        slot = move.slot or ""
        again = len(belief.moves) > 1 and belief.moves[-2] == move
        self.setbacks += bool(again or pending or (move.act == "request" and slot in self.said))
        if move.act == "confirm":
            if belief.ranked(slot)[0][0] == self.goal[slot]:
                self.said.add(slot)
                return [UserAct("affirm")]
            return [UserAct("deny"), *self._inform([slot])]
        extra = [other for other in self.agenda if other != slot][: self.random.random() < 0.3]
        return self._inform([slot, *extra])

    def _hear_no_match(self, constraints: Sequence[Limit]) -> list[UserAct]:
        self.item = None
        if misheard := [c.slot for c in constraints if c.values != (self.goal[c.slot],)]:
            self.setbacks += 1
            return self._inform(misheard)
        changed = [slot for slot, value in self.fallback.items() if self.goal[slot] != value]
        self.goal = self.fallback
        return self._inform(changed)

    def _hear_offer(self, item: int, fields: Sequence[str], pending: Sequence[UserAct]) -> list[UserAct]:
        same = item == self.item
        self.item, self.told = item, (self.told if same else set()).union(fields)
        if faults := [slot for slot in self._faults(item) if slot in self.told]:
            self.setbacks += not self.said.isdisjoint(faults)
            return self._inform(faults)
        if self.wants_another:
            self.wants_another = False
            return [UserAct("alternative")]
        self.setbacks += same and any(act.slot not in self.told for act in pending)
        unknown = [UserAct("request", field) for field in self.questions if field not in self.told]
        self.pending = unknown[: self.random.randint(1, 2)] or [UserAct("bye")]
        return self.pending

    def _inform(self, slots: Sequence[str]) -> list[UserAct]:
        self.said.update(slots)
        self.agenda = [slot for slot in self.agenda if slot not in slots]
        return [UserAct("inform", slot, self.goal[slot]) for slot in slots]

    def _faults(self, item: int) -> list[str]:
        index = self.domain.index
        return [slot for slot, v in self.goal.items() if v != ANY and not index[slot][v] >> item & 1]

    def _impossible(self, cared: Sequence[str]) -> dict[str, str]:
        """The goal with one value changed so that nothing meets it, where there is such a change."""
        for slot in self.random.sample(cared, len(cared)):
            others = self.domain.everything
            for other in cared:
                if other != slot:
                    others &= self.domain.index[other][self.fallback[other]]
            if lacking := [value for value, having in self.domain.index[slot].items() if not having & others]:
                return self.fallback | {slot: self.random.choice(lacking)}
        return self.fallback


def garble(acts: Sequence[UserAct], domain: Domain, error: float, random: Random) -> list[UserAct]:
    """What an NLU with this semantic error rate reports: each act is right, confused or lost.

    Confidences are calibrated but overlap. Half of the time a second hypothesis follows the first.
    """
    if not error:
        return list(acts)
    heard = []
    for act in acts:
        wrong = random.random() < error
        if wrong and random.random() < 0.2:
            continue
        score = random.gauss(-SEPARATION / 2 if wrong else SEPARATION / 2, 1)
        confidence = 1 / (1 + error / (1 - error) * math.exp(-SEPARATION * score))
        confused = _confuse(act, domain, random)
        first, second = (confused, act) if wrong else (act, confused)
        heard.append(UserAct(*first[:3], confidence))
        if random.random() < 0.5:
            heard.append(UserAct(*second[:3], min(confidence, 1 - confidence) / 2))
    return heard


def _confuse(act: UserAct, domain: Domain, random: Random) -> UserAct:
    """Mostly another value or field in the same kind of act, otherwise another kind of act."""
    if random.random() < 0.8:
        if act.kind == "inform" and (values := [v for v in (*domain.index[act.slot], ANY) if v != act.value]):
            return UserAct("inform", act.slot, random.choice(values))
        if act.kind == "request" and (fields := [field for field in domain.fields if field != act.slot]):
            return UserAct("request", random.choice(fields))
    if random.random() < 0.3:
        slot = random.choice([slot for slot in domain.slots if slot != act.slot] or domain.slots)
        return UserAct("inform", slot, random.choice([*domain.index[slot], ANY]))
    return UserAct(random.choice([kind for kind in _BARE if kind != act.kind]))
