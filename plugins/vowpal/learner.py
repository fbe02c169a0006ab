"""The learner contract over a Vowpal Wabbit workspace."""

import json
import random
import shlex
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from vowpalwabbit import Workspace

from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Fact, Query, Reasons, Taste
from betimes.plugins.errors import InputError, OptionError
from betimes.plugins.vowpal.features import Features

FORMAT = 1
LEAST_CHANCE = 0.01  # an imposed item may have had none, and some reductions divide by it


@dataclass(frozen=True, slots=True)
class _Choice:
    item: str | None
    probability: float
    weighed: Reasons
    version: int = 0

    def reasons(self) -> Reasons:
        return self.weighed


class _Weighing(NamedTuple):
    actions: list[str | None]
    lines: list[str]
    chances: list[float]
    reasons: Reasons


class _Open(NamedTuple):
    user: str
    item: str | None
    lines: list[str]
    place: int  # of the chosen action among the lines
    chance: float


class Vowpal:
    def __init__(self, seed: int, arguments: str) -> None:
        self.seed, self.arguments = seed, arguments
        try:
            self.words = ["--cb_explore_adf", "--quiet", *shlex.split(arguments)]
            self.workspace = Workspace(arg_list=self.words)
        except (RuntimeError, ValueError) as error:
            raise OptionError(f"Vowpal Wabbit refuses {arguments!r}: {error}", "arguments") from error
        self.features = Features()
        self.open: dict[int, _Open] = {}
        self.test_users: set[str] = set()
        self.scale = 0.0  # the largest reward so far, since the explorers expect costs of about 1

    def _weigh(self, query: Query) -> _Weighing:
        # Ties go to the first action, so the order is drawn, and owes nothing to the caller's.
        def lot(action: str | None) -> bytes:
            return blake2b(ascii((self.seed, query.number, action)).encode(), digest_size=8).digest()

        actions = sorted([*query.candidates, *[None] * query.may_stay_silent], key=lot)
        lines = self.features.lines(query, actions)
        examples = self.workspace.parse(lines)
        predicted = self.workspace.predict(examples)
        costs = {
            action: ex.get_partial_prediction() for action, ex in zip(actions, examples[1:], strict=True)
        }
        self.workspace.finish_example(examples)
        total = sum(predicted)
        chances = {action: chance / total for action, chance in zip(actions, predicted, strict=True)}
        reasons = Reasons(
            means=[-costs[item] * self.scale for item in query.candidates],
            spreads=[0.0] * len(query.candidates),
            probabilities=[chances[item] for item in query.candidates],
            silence=chances.get(None, 0.0),
            memories=[],
        )
        return _Weighing(actions, lines, list(chances.values()), reasons)

    def _take(self, query: Query, weighing: _Weighing, place: int) -> _Choice:
        item, chance = weighing.actions[place], weighing.chances[place]
        self.features.observe(query)
        taken = _Open(query.user, item, weighing.lines, place + 1, chance)
        if item is None:
            self._teach(taken, 0.0)
        else:
            self.open[query.number] = taken
        return _Choice(item, chance, weighing.reasons)

    def _teach(self, taken: _Open, reward: float) -> None:
        if taken.user not in self.test_users:
            self.scale = max(self.scale, abs(reward))
            lines = list(taken.lines)
            label = f"0:{-reward / (self.scale or 1):.6f}:{max(taken.chance, LEAST_CHANCE):.6f}"
            lines[taken.place] = f"{label} {lines[taken.place]}"
            self.workspace.learn(lines)

    def decide(self, queries: Sequence[Query]) -> Sequence[_Choice]:
        choices = []
        for query in queries:
            weighing, rng = self._weigh(query), random.Random(f"{self.seed} {query.number}")
            (place,) = rng.choices(range(len(weighing.actions)), weighing.chances)
            choices.append(self._take(query, weighing, place))
        return choices

    def assess(self, queries: Sequence[Query]) -> Sequence[Reasons]:
        return [self._weigh(query).reasons for query in queries]

    def impose(self, queries: Sequence[Query], items: Sequence[str | None]) -> None:
        for query, item in zip(queries, items, strict=True):
            weighing = self._weigh(query._replace(may_stay_silent=query.may_stay_silent or item is None))
            self._take(query, weighing, weighing.actions.index(item))

    def learn(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            if taken := self.open.pop(answer.number, None):
                self._teach(taken, answer.reward)
                self.features.answered(taken.user, str(taken.item), answer.reward)

    def drop(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self.open.pop(number, None)

    def put_items(self, items: Sequence[Item]) -> None:
        for item in items:
            self.features.put_item(item)

    def put_facts(self, facts: Sequence[Fact]) -> None:
        for fact in facts:
            self.features.put_fact(fact)

    def put_profile(self, user: str, profile: Context, *, test: bool = False) -> None:
        self.features.profiles[user] = dict(profile)
        (self.test_users.add if test else self.test_users.discard)(user)

    def notice(self, user: str, context: Context, at: float) -> None:
        """The context that still holds comes with each query."""

    def tastes(self, user: str) -> Sequence[Taste]:
        return []

    def forget(self, user: str) -> None:
        self.features.remove(user)
        self.test_users.discard(user)
        self.drop([number for number, taken in self.open.items() if taken.user == user])

    def park(self, user: str) -> bytes:
        return json.dumps(self.features.remove(user)).encode()

    def resume(self, user: str, state: bytes) -> None:
        self.features.restore(user, json.loads(state))

    def take_refit(self) -> None:
        return None

    def finish_refit(self, result: object | None) -> bool:
        return False

    def save(self) -> Mapping[str, bytes]:
        with TemporaryDirectory() as folder:
            self.workspace.save(path := Path(folder, "weights"))
            weights = path.read_bytes()
        rest = {
            "made": [FORMAT, self.arguments],
            "checksum": zlib.crc32(weights),
            "features": vars(self.features),
            "open": self.open,
            "test_users": sorted(self.test_users),
            "scale": self.scale,
        }
        return {"weights": weights, "vowpal": json.dumps(rest).encode()}

    def load(self, state: Mapping[str, bytes]) -> None:
        try:
            rest, weights = json.loads(state["vowpal"]), state["weights"]
        except (KeyError, ValueError) as error:
            raise InputError("The saved state is damaged, or is not that of the learner vowpal.") from error
        if rest["made"] != [FORMAT, self.arguments]:
            raise InputError(
                f"The saved state has the format and arguments {rest['made']}, unlike this learner."
            )
        if rest["checksum"] != zlib.crc32(weights):
            raise InputError("The saved weights are damaged.")
        with TemporaryDirectory() as folder:
            (path := Path(folder, "weights")).write_bytes(weights)
            self.workspace = Workspace(
                arg_list=[*self.words, "--preserve_performance_counters", "-i", str(path)]
            )
        self.features, self.scale = Features(**rest["features"]), rest["scale"]
        self.open = {int(number): _Open(*taken) for number, taken in rest["open"].items()}
        self.test_users = set(rest["test_users"])
