"""Deciding and learning through the library, beside Vowpal Wabbit called directly on the same requests."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import accumulate

from betimes.agent.changes import Record
from betimes.agent.library import Agent
from betimes.scenarios.benchmarks.inputs import MORNING, Region
from betimes.scenarios.benchmarks.speed import Figure, Skipped, Trial

ARGUMENTS = "--cb_explore_adf --quiet -b 22 -q UA -l 0.5 --squarecb --gamma_scale 100"
BATCH = 256
ROUNDS = 10  # the players take turns, so that a slow spell of the machine strikes both

Task = tuple[Record, dict[str, float]]  # a request, and the rating that each candidate would get


class _Players:
    """Each method plays the tasks, and gives the sum of the ratings."""

    def __init__(self, items: Sequence[Record]) -> None:
        from vowpalwabbit import Workspace

        self._agent, self._peer = Agent(items, {"guards": []}), Workspace(ARGUMENTS)
        self._lines = {item["id"]: "|A " + " ".join(item["keywords"]) for item in items}
        self._random = random.Random(0)

    def peer(self, tasks: Sequence[Task]) -> float:
        total = 0.0
        for request, ratings in tasks:
            lines = [f"shared |U {request['user']}", *map(self._lines.__getitem__, request["candidates"])]
            chances = self._peer.predict(lines)
            (pick,) = self._random.choices(range(len(chances)), cum_weights=list(accumulate(chances)))
            total += (rating := ratings[request["candidates"][pick]])
            lines[pick + 1] = f"0:{-rating}:{chances[pick]} {lines[pick + 1]}"
            self._peer.learn(lines)
        return total

    def batches(self, tasks: Sequence[Task]) -> float:
        total = 0.0
        for start in range(0, len(tasks), BATCH):
            requests, ratings = zip(*tasks[start : start + BATCH], strict=True)
            pairs = zip(self._agent.decide_many(requests), ratings, strict=True)
            answers = [{"decision": each.id, "reward": rated[each.item]} for each, rated in pairs]
            total += sum(each.reward or 0 for each in self._agent.feedback_many(answers))
        return total

    def singly(self, tasks: Sequence[Task]) -> float:
        total = 0.0
        for request, ratings in tasks:
            decision = self._agent.decide(**request)
            total += (rating := ratings[str(decision.item)])
            self._agent.feedback(decision.id, rating)
        return total


def measure(trial: Trial) -> Iterator[Figure]:
    if find_spec("vowpalwabbit") is None:
        raise Skipped("It needs Vowpal Wabbit: pip install 'betimes[vowpal]'.")
    region, users = Region(500, keywords=30), trial.size(1000)
    players, now = _Players(list(region.items())), MORNING

    def tasks(count: int) -> Iterator[Task]:
        nonlocal now
        for _ in range(trial.size(count)):
            now += 60
            user, noise = f"u{region.random.randrange(users)}", region.random.gauss(0, 0.1)
            request = region.request(user, now)
            yield request, {item: region.worth(user, item) + noise for item in request["candidates"]}

    warming = list(tasks(10_000))
    players.peer(warming)
    players.batches(warming)
    seconds, ratings, counts = (defaultdict[str, float](float) for _ in range(3))
    for name, play, count in [("batches", players.batches, 4096), ("singly", players.singly, 300)] * ROUNDS:
        same = list(tasks(count))
        for who, player in (("peer", players.peer), (name, play)):
            started = time.perf_counter()
            ratings[who] += player(same)
            seconds[who] += time.perf_counter() - started
            counts[who] += len(same)
    peer, batches, singly = (counts[who] / seconds[who] for who in ("peer", "batches", "singly"))
    yield Figure("Vowpal Wabbit", peer, "/s")
    yield Figure("batches of 256, over Vowpal Wabbit", batches / peer, "x", least=2)
    yield Figure("one call at a time, over Vowpal Wabbit", singly / peer, "x", least=1 / 3)
    reward = (ratings["batches"] + ratings["singly"]) / ratings["peer"]
    yield Figure("reward, over Vowpal Wabbit's", reward, "x", least=1)
