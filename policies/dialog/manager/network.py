"""The neural manager of Su et al. 2016: one hidden layer, and heads for the act, the query and the offer."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor, nn

from betimes.plugins.contracts.dialog import ANY, Act, Belief, Move
from betimes.policies.dialog.tracker import SURE, divides, standing
from betimes.policies.training import load_tensors, save_tensors

ACTS: tuple[Act, ...] = get_args(Act)
OFFER = ACTS.index("offer")
HEARD = ("inform", "request", "affirm", "deny", "alternative", "bye")
HIDDEN = 32
_BARRED = -1e9


class Turns(NamedTuple):
    """N decisions. With S slots, query S is "none"."""

    features: Tensor  # [N, inputs]
    queries_allowed: Tensor  # [N, acts, S + 1]
    fields_allowed: Tensor  # [N, fields]
    act: Tensor  # [N]
    query: Tensor  # [N]
    told: Tensor  # [N, fields]

    @staticmethod
    def join(parts: Sequence["Turns"]) -> "Turns":
        return Turns(*map(torch.cat, zip(*parts, strict=True)))


class NeuralManager(nn.Module):
    """Its inputs are probabilities and counts and never name a value, so items may come and go."""

    def __init__(self, slots: Sequence[str], fields: Sequence[str]) -> None:
        super().__init__()
        self.slots, self.fields = tuple(slots), tuple(fields)
        self.sizes = [len(ACTS), len(slots) + 1, len(fields)]
        self.inputs = 7 * len(slots) + len(fields) + len(HEARD) + len(ACTS) + 10
        self.hidden = nn.Linear(self.inputs, HIDDEN)
        self.heads = nn.Linear(HIDDEN, sum(self.sizes))

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.heads(self.hidden(features).tanh())
        return logits

    def choose(self, beliefs: Sequence[Belief]) -> list[Move]:
        return self.moves(self.decide(beliefs))

    @torch.no_grad()
    def decide(self, beliefs: Sequence[Belief], random: torch.Generator | None = None) -> Turns:
        """The likeliest moves, or with `random`, moves drawn from the policy."""
        features, queries_allowed, fields_allowed = self.observe(beliefs)
        acts, queries, fields = self(features).split(self.sizes, 1)
        if random:
            acts, queries = (
                x - torch.empty_like(x).exponential_(generator=random).log() for x in (acts, queries)
            )
            fields = fields + torch.rand(fields.shape, generator=random).logit()
        act = acts.masked_fill(~queries_allowed.any(2), _BARRED).argmax(1)
        query = queries.masked_fill(~queries_allowed[torch.arange(len(act)), act], _BARRED).argmax(1)
        told = (fields > 0) & fields_allowed & (act == OFFER)[:, None]
        return Turns(features, queries_allowed, fields_allowed, act, query, told)

    def moves(self, turns: Turns) -> list[Move]:
        slots = (*self.slots, None)
        return [
            Move(ACTS[act], slots[query], tuple(f for f, said in zip(self.fields, told, strict=True) if said))
            for act, query, told in zip(
                turns.act.tolist(), turns.query.tolist(), turns.told.tolist(), strict=True
            )
        ]

    def label(self, beliefs: Sequence[Belief], moves: Sequence[Move]) -> Turns:
        """Someone else's moves as decisions of this network, less those that it may not make."""
        slots = (*self.slots, None)
        act = torch.tensor([ACTS.index(move.act) for move in moves])
        query = torch.tensor([slots.index(move.slot) for move in moves])
        told = torch.tensor([[field in move.fields for field in self.fields] for move in moves])
        turns = Turns(*self.observe(beliefs), act, query, told)
        allowed = turns.queries_allowed[torch.arange(len(act)), act, query]
        return Turns(*(column[allowed] for column in turns))

    def log_probability(self, logits: Tensor, turns: Turns, smoothing: float = 0.0) -> Tensor:
        """Of each decision, [N]. With smoothing, that share of each label goes to all allowed choices."""

        def chosen(scores: Tensor, allowed: Tensor, choice: Tensor) -> Tensor:
            logs = scores.masked_fill(~allowed, _BARRED).log_softmax(1)
            spread = (logs * allowed).sum(1) / allowed.sum(1)
            return (1 - smoothing) * logs.gather(1, choice[:, None])[:, 0] + smoothing * spread

        acts, queries, fields = logits.split(self.sizes, 1)
        told = turns.told * (1 - smoothing) + smoothing / 2
        offer = -nn.functional.binary_cross_entropy_with_logits(fields, told, reduction="none")
        return (
            chosen(acts, turns.queries_allowed.any(2), turns.act)
            + chosen(queries, turns.queries_allowed[torch.arange(len(acts)), turns.act], turns.query)
            + (offer * turns.fields_allowed).sum(1) * (turns.act == OFFER)
        )

    def observe(self, beliefs: Sequence[Belief]) -> tuple[Tensor, Tensor, Tensor]:
        rows = torch.from_numpy(np.array([self._row(belief) for belief in beliefs], np.float32))
        features, queries, fields = rows.split([self.inputs, len(ACTS) * self.sizes[1], self.sizes[2]], 1)
        return features, queries.bool().unflatten(1, (len(ACTS), -1)), fields.bool()

    def _row(self, belief: Belief) -> list[float]:
        """The inputs, then which queries each act allows, then which fields an offer may tell.

        Only senseless moves are barred, such as confirming a slot of which nothing was heard.
        """
        matches, last = belief.matches(), belief.moves[-1] if belief.moves else Move("bye")
        count = matches.bit_count()
        features: list[float] = []
        request, confirm, select, weakest = [], [], [], 1.0
        for slot in self.slots:
            ranked = belief.ranked(slot)
            limited = any(limit.slot == slot for limit in belief.limits)
            first = ranked[0][1] if ranked else float(limited)
            second = ranked[1][1] if len(ranked) > 1 else 0.0
            asked = sum(move.slot == slot for move in belief.moves)
            useful = not first and divides(belief, slot, matches)
            indifferent = bool(ranked) and ranked[0][0] == ANY
            features += (
                first > 0,
                first and 1 - first,
                second,
                indifferent,
                useful,
                asked / 2,
                last.slot == slot,
            )
            weakest = min(weakest, first or 1.0)
            unsettled = first < SURE and slot in belief.domain.slots
            request.append(unsettled and (first > 0 or (useful and asked < 2)))
            confirm.append(unsettled and first > 0)
            select.append(unsettled and second > 0)
        features += [belief.requested.get(field, 0.0) for field in self.fields]
        features += [belief.heard.get(kind, 0.0) for kind in HEARD]
        features += [last.act == act for act in ACTS]
        features += (count == 0, count == 1, 1 < count <= 5, count > 15, belief.offered is not None)
        features += (standing(belief, matches), len(belief.moves) / 10, 3 * belief.doubt, 2 - 2 * weakest)
        features.append(sum(move.act == "offer" for move in belief.moves) / 5)
        no_slot = [False] * len(self.slots)
        bye = "bye" in belief.heard or (not belief.heard and belief.offered is not None)
        allowed = [*request, False, *no_slot, True, *confirm, False, *select, False, *no_slot, bye]
        return [*features, *allowed, *(f in self.slots or f in belief.requested for f in self.fields)]

    def save(self, path: Path) -> None:
        save_tensors(path, "dialog manager", {"slots": self.slots, "fields": self.fields}, self.state_dict())


def load_manager(path: str | Path) -> NeuralManager:
    about, tensors = load_tensors(Path(path), "dialog manager")
    manager = NeuralManager(about["slots"], about["fields"])
    manager.load_state_dict(tensors)
    return manager
