"""Each check fails on a plugin that is broken in its one way."""

import random
import re
import time

import numpy as np
import pytest
import torch
from torch import nn

from betimes.plugins.checks import CHECKED_KINDS, assert_conforms, checks_of, run_check
from betimes.plugins.checks.subject import Subject
from betimes.plugins.contracts.guard import Guard
from betimes.plugins.contracts.posterior import Estimate
from betimes.plugins.errors import PluginError
from betimes.plugins.posteriors.variational import Variational
from betimes.plugins.registry import Offer, Registry
from betimes.policies.engagement.chance import Chance


def sound(self, batch):
    used = batch.mask[..., None]
    taste = (self.layer(batch.memory) * used).sum(1) / used.sum(1).clamp(min=1)
    return batch.candidates * taste[:, None, :1]


def model(forward=sound, setup=lambda self: None):
    class Model(nn.Module):
        def __init__(self, shapes):
            super().__init__()
            self.layer = nn.Linear(shapes.memory, 2)
            setup(self)

    Model.forward = forward
    return Model


def dawdling(result):
    until = time.process_time() + 0.6
    while time.process_time() < until:
        pass
    return result


def changed(base, **methods):
    return type("Broken", (base,), methods)


def predicting(change):
    return changed(Variational, predict=lambda self, asked: change(Variational.predict(self, asked), asked))


def shifted(shift):
    return predicting(lambda estimate, asked: estimate._replace(means=estimate.means + shift(asked)))


def public(self, answered, rewards):
    answered.headers["private"] = False
    return Variational.update(self, answered, rewards)


class Counting(Chance):
    """Its choices depend on how often decide has been called."""

    made = 0

    def _choose(self, query):
        return super()._choose(query._replace(candidates=sorted(query.candidates)[: 1 + self.made % 4]))

    def decide(self, queries):
        choices = super().decide(queries)
        self.made += 1
        return choices


class Certain(Chance):
    def _choose(self, query):
        return super()._choose(query)._replace(probability=1.0)


class First(Chance):
    def assess(self, queries):
        return [
            type(weighed)(weighed.means, weighed.spreads, np.eye(len(weighed.means))[0], 0.0, [])
            for weighed in super().assess(queries)
        ]


class Words:
    def __init__(self):
        self.words = ["none"]

    def fit(self, descriptions):
        self.words = sorted({word for each in descriptions for word in each}) or self.words

    def transform(self, descriptions):
        return np.array([[word in each for word in self.words] for each in descriptions], np.float32)

    def labels(self):
        return self.words

    def state(self):
        return {}

    def load(self, state):
        pass


def transforming(change):
    return changed(Words, transform=lambda self, given: change(Words.transform(self, given)))


def exploring(score):
    def probabilities(self, means, spreads, bonuses):
        weights = score(means) * (means > -np.inf)
        return weights / weights.sum(1, keepdims=True)

    return changed(object, probabilities=probabilities)


class Once(Guard):
    spoken = False

    def hold(self, occasion, memo):
        return "it has spoken" if self.spoken else None

    def decided(self, occasion, item, memo):
        self.spoken = True


def unmasked(self, batch):
    return batch.candidates * self.layer(batch.memory).mean(1)[:, None, :1]


BROKEN = [
    ("sinks", "loading", "not an instance", object()),
    ("models", "shapes", r"\[B, K, D\]", model(lambda s, b: sound(s, b).sum(-1))),
    ("models", "shapes", "squeeze", model(lambda s, b: sound(s, b).squeeze())),
    ("models", "shapes", "float32", model(lambda s, b: sound(s, b).double())),
    ("models", "shapes", "test_faults.py, line", model(lambda s, b: s.layer(b.context))),
    ("models", "seeding", "Two calls", model(lambda s, b: sound(s, b) + torch.rand(1))),
    ("models", "seeding", "one seed", model(setup=lambda s: s.layer.bias.data.fill_(random.random()))),
    ("models", "empty_memory", "clamp", model(lambda s, b: sound(s, b) / b.mask.sum(1)[:, None, None])),
    ("models", "padding", "batch.mask", model(unmasked)),
    ("models", "padding", "dimension 1", model(lambda s, b: sound(s, b).softmax(1))),
    ("models", "candidate_order", "its place", model(lambda s, b: sound(s, b).cumsum(1))),
    ("models", "batch_invariance", "dimension 0", model(lambda s, b: sound(s, b).softmax(0))),
    ("models", "inputs_untouched", "changed the batch", model(lambda s, b: b.candidates.mul_(2))),
    ("models", "gradients", "reaches layer.weight", model(lambda s, b: sound(s, b).detach())),
    ("models", "gradients", "not finite", model(lambda s, b: sound(s, b).square().sqrt())),
    (
        "models",
        "save_and_load",
        "register_buffer",
        model(lambda s, b: sound(s, b) * s.gain, lambda s: setattr(s, "gain", torch.rand(1))),
    ),
    ("models", "speed", "times as long", model(lambda s, b: dawdling(sound(s, b)))),
    ("posteriors", "shapes", r"\[B\]", predicting(lambda e, _: e._replace(shared=e.own))),
    ("posteriors", "shapes", "prior", predicting(lambda e, _: Estimate(e.means, 0 * e.own, 0 * e.shared))),
    ("posteriors", "seeding", "Two calls", shifted(lambda _: random.random())),
    ("posteriors", "padding", "counts", shifted(lambda asked: asked.items.mean(1, keepdims=True))),
    ("posteriors", "candidate_order", "its place", shifted(lambda asked: np.arange(asked.items.shape[1]))),
    ("posteriors", "batch_invariance", "cut into calls", shifted(len)),
    ("posteriors", "learning", "in update", changed(Variational, update=lambda s, a, rewards: rewards)),
    (
        "posteriors",
        "learning",
        "own units",
        predicting(lambda e, a: e._replace(means=e.means / a.encoder.scale)),
    ),
    ("posteriors", "learning", "narrow", predicting(lambda e, _: Estimate(e.means, e.own**0, e.shared**0))),
    ("posteriors", "private_answers", "private", changed(Variational, update=public)),
    ("posteriors", "save_and_load", "loaded copy", changed(Variational, load=lambda s, state: None)),
    ("posteriors", "speed", "times as long", predicting(lambda estimate, _: dawdling(estimate))),
    ("featurizers", "shapes", "float32", transforming(lambda vectors: vectors.astype(float))),
    ("featurizers", "shapes", "NaN", transforming(lambda v: np.where(v.any(1, keepdims=True), v, np.nan))),
    ("featurizers", "seeding", "one seed", transforming(lambda vectors: vectors * random.random())),
    ("featurizers", "batch_invariance", "given with it", transforming(lambda v: v - v.mean(0))),
    ("featurizers", "save_and_load", "loaded copy", Words),
    ("explorers", "probabilities", "sum to 1", changed(object, probabilities=lambda s, m, d, b: d)),
    ("explorers", "probabilities", "not open", changed(object, probabilities=lambda s, m, d, b: d**0 / 5)),
    (
        "explorers",
        "seeding",
        "Two calls",
        exploring(lambda means: np.random.default_rng().random(means.shape)),
    ),
    ("explorers", "candidate_order", "tie", exploring(lambda means: np.eye(5)[means.argmax(1)])),
    ("explorers", "batch_invariance", "other rows", exploring(lambda means: np.exp(means / len(means)))),
    ("learners", "probabilities", "no distribution", Certain),
    ("learners", "probabilities", "assess and decide", First),
    ("learners", "seeding", "one seed", lambda: Chance(random.random())),
    ("learners", "candidate_order", "tie", First),
    ("learners", "batch_invariance", "cut into batches", Counting),
    ("learners", "replay", "impose", Counting),
    ("learners", "parking", "parked", changed(Counting, park=lambda self, user: setattr(self, "made", 0))),
    ("learners", "save_and_load", "restart", Counting),
    ("guards", "reasons", "in words", changed(Guard, hold=lambda *_: True)),
    ("guards", "save_and_load", "memo", Once),
]


@pytest.fixture(scope="module")
def registry():
    return Registry()


@pytest.mark.parametrize(
    ("kind", "name", "mend", "factory"),
    [
        pytest.param(*row, id="-".join(row[:3]), marks=[pytest.mark.slow] * (row[1] == "speed"))
        for row in BROKEN
    ],
)
def test_a_check_names_the_mend(registry, kind, name, mend, factory):
    registry.offers[kind]["broken"] = Offer("test", factory)
    (check,) = (check for check in checks_of(kind) if check.__name__ == name)
    assert re.search(mend, run_check(check, Subject(registry, kind, "broken")).fault or "")


def test_every_check_has_a_broken_plugin():
    shown = {row[:2] for row in BROKEN}
    assert all((kind, check.__name__) in shown for kind in CHECKED_KINDS for check in checks_of(kind)[1:])


def test_one_fault_is_reported_alone(registry):
    registry.offers["models"] |= {"sound": Offer("test", model()), "broken": Offer("test", model(unmasked))}
    assert_conforms("models", "sound", registry)
    with pytest.raises(PluginError, match=r"^padding: [^\n]*$"):
        assert_conforms("models", "broken", registry)
