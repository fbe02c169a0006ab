"""Dialogs between a manager and simulated users, many in step."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import NamedTuple

from betimes.plugins.contracts.dialog import Belief, Manager, Move
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.policies.dialog.manager.user import PATIENCE, User, garble
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.tracker import hear, make

ERROR_RATES = (0.0, 0.15, 0.3, 0.45)
SUCCESS = 20
MOST_TURNS = 25
NEARBY = 120  # a simulated user of a larger catalog has this many items around
OPENS_WITH_SUGGESTION = 1 / 3


def reward(success: bool, turns: int) -> float:
    return SUCCESS * success - turns


@dataclass(slots=True)
class Dialog:
    user: User
    belief: Belief
    error: float
    turns: int = 0

    @property
    def reward(self) -> float:
        return reward(self.user.satisfied, self.turns)


class Score(NamedTuple):
    success: float
    turns: float
    reward: float


class Simulator:
    def __init__(self, items: Sequence[Item]) -> None:
        self.ontology = Ontology.of(items)
        if not self.ontology.slots:
            raise InputError(
                "The catalog gives nothing to talk about. Its items need categories, keywords, "
                "or attributes such as cuisine or price that take at least two values."
            )
        random = Random(0)
        places = [items] if len(items) <= NEARBY else [random.sample(items, NEARBY) for _ in range(64)]
        self.domains = [self.ontology.domain(nearby) for nearby in places]

    def run(self, manager: Manager, errors: Sequence[float], seed: str) -> list[Dialog]:
        """One dialog for each error rate. With one seed, all managers meet the same users."""
        live = dialogs = [self._open(error, Random(f"{seed}/{n}")) for n, error in enumerate(errors)]
        while live:
            moves = manager.choose([dialog.belief for dialog in live])
            live = [dialog for dialog, move in zip(live, moves, strict=True) if _turn(dialog, move)]
        return dialogs

    def score(self, manager: Manager, error: float, dialogs: int, seed: int = 0) -> Score:
        played = self.run(manager, [error] * dialogs, f"test/{seed}")
        return Score(*map(fmean, zip(*((d.user.satisfied, d.turns, d.reward) for d in played), strict=True)))

    def _open(self, error: float, random: Random) -> Dialog:
        domain = random.choice(self.domains)
        dialog = Dialog(User(domain, random), Belief(domain), error)
        if random.random() < OPENS_WITH_SUGGESTION:
            dialog.belief.offered = random.randrange(len(domain.items))
            dialog.belief.moves.append(Move("offer", fields=domain.slots))
            acts = dialog.user.answer(dialog.belief.moves[0], dialog.belief)
        else:
            acts = dialog.user.open()
        hear(dialog.belief, garble(acts, domain, error, random))
        return dialog


def _turn(dialog: Dialog, move: Move) -> bool:
    """Play one exchange, and say whether the dialog goes on."""
    user, belief = dialog.user, dialog.belief
    dialog.turns += 1
    make(belief, move)
    if move.act == "bye":
        return False
    hear(belief, garble(user.answer(move, belief), belief.domain, dialog.error, user.random))
    return user.setbacks < PATIENCE and dialog.turns < MOST_TURNS
