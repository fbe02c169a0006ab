"""The contextual bandit with memory: a featurizer, a reward model, a posterior and an explorer."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from betimes.plugins.contracts.explorer import Explorer
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Answer, Query, Reasons, Taste
from betimes.plugins.contracts.posterior import Array, Situations
from betimes.plugins.errors import PluginError
from betimes.plugins.inputs.encoder import ABSENT, TOKEN, tokens_of
from betimes.plugins.registry import Pick, Registry
from betimes.policies.engagement.choice import Drawn, Weighing, actions, draw, unseen_gain
from betimes.policies.engagement.learning import BLOCK, Learning
from betimes.policies.engagement.people import situate
from betimes.policies.engagement.refit import Recipe

NO_TOKEN = 0, 0, 0.0, ABSENT, False


class Bandit(Learning):
    """Adds deciding to `Learning`, and so keeps the whole Learner contract."""

    def __init__(
        self,
        registry: Registry | None = None,
        seed: int = 0,
        model: Pick = "camn",
        posterior: Pick = "hierarchical",
        explorer: Pick = "thompson",
        featurizer: Pick = "topics",
        background: bool = False,
    ) -> None:
        registry = registry or Registry()
        super().__init__(Recipe(registry, model, posterior, featurizer, seed % 2**63), background)
        self.explorer: Explorer = registry.create("explorers", explorer)
        if background:
            # A service must not compile or load the inner loops while its first user waits.
            rehearsal = Bandit(registry, seed, model, posterior, explorer, featurizer)
            rehearsal.background = True
            rehearsal.put_items([Item("item")])
            rehearsal.notice("user", {"key": "word"}, 0.0)
            rehearsal.decide([Query(0, "user", ["item"], {}, 0.0, False)])
            rehearsal.learn([Answer(0, 1.0, 0.0)])

    def _situations(self, queries: Sequence[Query], *, advance: bool) -> Situations:
        _, names, candidates, contexts, times, _ = zip(*queries, strict=True)
        self._freshen()
        people = self.people
        users = [people.rows.get(name) or (self._row(name) if advance else 0) for name in names]
        flat = np.fromiter(map(self.shelf.rows.__getitem__, chain.from_iterable(candidates)), np.int32)
        counts = np.array(list(map(len, candidates)))
        headers, items, memory = situate(
            people.headers, people.memories, np.array(users), counts, np.array(times, float), flat, advance
        )
        tokens = np.empty((len(users), 0), TOKEN)
        if people.traits or any(contexts):
            lists = [
                tokens_of(c) + people.traits.get(user, []) for c, user in zip(contexts, users, strict=True)
            ]
            width = max(map(len, lists))
            tokens = np.array([row + [NO_TOKEN] * (width - len(row)) for row in lists], TOKEN)
        return Situations(headers, items, tokens, memory, self.trainer.encoder)

    def _weigh(self, queries: Sequence[Query], situations: Situations) -> tuple[Weighing, Array, Array]:
        estimate, counts = self.trainer.posterior.predict(situations), situations.counts.copy()
        silent = np.array([query.may_stay_silent for query in queries])
        worth = estimate.own if estimate.bonuses is None else estimate.bonuses
        lulls = situations.headers["lull"].copy()
        shared, encoder = estimate.shared, situations.encoder
        if encoder.highest <= 0:
            shared = np.hypot(shared, unseen_gain(encoder.centre, self.people.answers))
        chances = self.explorer.probabilities(*actions(*estimate[:2], shared, worth, counts, silent, lulls))
        picks, taken = draw(chances, self.recipe.seed, np.array([query.number for query in queries]))
        notes = list(map(self.people.notes.get, situations.users.tolist()))
        return Weighing(counts, estimate, chances, situations.memory, self.shelf.ids, notes), picks, taken

    def decide(self, queries: Sequence[Query]) -> Sequence[Drawn]:
        choices: list[Drawn] = []
        for start in range(0, len(queries), BLOCK):
            block = queries[start : start + BLOCK]
            situations = self._situations(block, advance=True)
            weighing, picks, taken = self._weigh(block, situations)
            positions, chances, silence = picks.tolist(), taken.tolist(), situations.items.shape[1]
            if not min(chances) > 0:
                raise PluginError(
                    "The model, the posterior or the explorer gave a figure that is not a number."
                )
            self.pending.open([query.number for query in block], situations, picks)
            items = [None if p == silence else q.candidates[p] for q, p in zip(block, positions, strict=True)]
            choices += map(
                Drawn, items, chances, repeat(self.trainer.version), repeat(weighing), range(BLOCK), positions
            )
        return choices

    def assess(self, queries: Sequence[Query]) -> Sequence[Reasons]:
        reasons = []
        for start in range(0, len(queries), BLOCK):
            block = queries[start : start + BLOCK]
            weighing, picks, _ = self._weigh(block, self._situations(block, advance=False))
            reasons += [weighing.reasons(row, pick) for row, pick in enumerate(picks.tolist())]
        return reasons

    def impose(self, queries: Sequence[Query], items: Sequence[str | None]) -> None:
        if queries:
            narrowed = [
                q._replace(candidates=[item or q.candidates[0]])
                for q, item in zip(queries, items, strict=True)
            ]
            picks = np.array([item is None for item in items], np.int64)
            self.pending.open(
                [query.number for query in queries], self._situations(narrowed, advance=True), picks
            )

    def tastes(self, user: str) -> Sequence[Taste]:
        """For an item wholly of each topic: the user's expected reward, less a stranger's."""
        self._freshen()
        people, trainer = self.people, self.trainer
        labels = trainer.featurizer.labels()
        rows = [people.rows.get(user, 0), 0]
        pure = replace(
            trainer.encoder,
            vectors=np.eye(len(labels), dtype=np.float32),
            names=np.zeros(len(labels), np.int64),
        )
        headers, items = people.headers[rows], np.tile(np.arange(len(labels), dtype=np.int32), (2, 1))
        headers["count"] = len(labels)
        means, own, shared, *_ = trainer.posterior.predict(
            Situations(headers, items, np.empty((2, 0), TOKEN), people.memories[[0, 0]], pure)
        )
        figures = zip(
            labels, (means[0] - means[1]).tolist(), np.hypot(own[0], shared[0]).tolist(), strict=True
        )
        return sorted((Taste(*figure) for figure in figures if figure[0]), key=lambda taste: -taste.mean)
