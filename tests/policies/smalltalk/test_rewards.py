import math

import numpy as np
import pytest

from betimes.plugins.contracts.chat import Likelihood
from betimes.plugins.errors import InputError, PluginError
from betimes.plugins.hooks import hookimpl
from betimes.plugins.registry import Registry
from betimes.policies.smalltalk.rewards import CONVERSATION, Blend


class Arithmetic:
    """A backbone whose figures can be worked out on paper."""

    def forward(self, histories, replies):
        totals = [-float(len(history[-1])) for history in histories]
        return Likelihood(np.array(totals), np.array([len(reply.split()) for reply in replies]))

    def backward(self, turns, replies):
        return Likelihood(np.full(len(turns), -12.0), np.full(len(turns), 4.0))

    def encode(self, turns):
        return np.array([{"east": [2, 0], "north east": [1, 1], "west": [-1, 0]}[turn] for turn in turns])


HISTORY = ["east", "abcdef"]


@pytest.mark.parametrize(
    ("weights", "history", "reply", "expected"),
    [
        ({"ease": {"dull": ["no", "no idea"]}}, HISTORY, "west", (4 / 1 + 4 / 2) / 2),
        ({"flow": 1}, HISTORY, "north east", math.log(2) / 2),
        ({"flow": 1}, HISTORY, "east", 0),
        ({"flow": 1}, HISTORY, "west", math.log(10)),
        ({"flow": 1}, ["east"], "west", 0),
        ({"coherence": 1}, HISTORY, "north east", -6 / 2 - 12 / 4),
        ({"mmi": {"backward": 0.25}}, HISTORY, "north east", 0.75 * -6 + 0.25 * -12),
        ({"survival": 1}, HISTORY, "west", 1),
        ({"survival": 1}, HISTORY, "north east", 1 - (0.5 / 0.8) ** 4),
        ({"survival": 1}, HISTORY, "west by west", 0.6),
        ({"survival": 1}, HISTORY, "East!", 0),
        (
            {**CONVERSATION, "ease": {"weight": 0.25, "dull": ["no"]}},
            HISTORY,
            "north east",
            0.25 * 10 + 0.25 * math.log(2) / 2 + 0.5 * -6,
        ),
    ],
)
def test_rewards_follow_their_formulas(registry, weights, history, reply, expected):
    assert Blend(registry, weights)(Arithmetic(), [history], [reply]) == pytest.approx([expected], abs=1e-5)


def test_variety_splits_a_pair_among_the_histories_that_it_answered(registry):
    replies = ["you like jazz", "you like jazz", "you like green tea"]
    scores = Blend(registry, {"variety": 1})(Arithmetic(), [["a"], ["a"], ["b"]], replies)
    assert scores == pytest.approx([1.5 / 3, 1.5 / 3, 2.5 / 4])


def test_variety_remembers_only_the_latest_histories(registry):
    variety = Blend(registry, {"variety": {"memory": 2}})
    scores = [variety(Arithmetic(), [[history]], ["how nice"])[0] for history in "abcd"]
    assert scores == pytest.approx([1 / 2, 1 / 4, 1 / 6, 1 / 6])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({}, "at least one"),
        ({"flwo": 1}, "Did you mean 'flow'"),
        ({"flow": math.nan}, "must be a number"),
        ({"flow": {"floor": 0}}, "floor"),
        ({"mmi": {"backward": 2}}, "backward"),
        ({"ease": {"dull": []}}, "dull"),
        ({"variety": {"memory": -1}}, "memory"),
    ],
)
def test_bad_settings_are_named(registry, weights, cause):
    with pytest.raises(InputError, match=cause):
        Blend(registry, weights)


def test_a_reward_that_gives_nan_is_named_before_it_can_spoil_a_model():
    class Plugin:
        @hookimpl
        def betimes_chat_rewards(self):
            return {"broken": lambda: lambda backbone, histories, replies: [math.nan]}

    registry = Registry()
    registry.add("test", Plugin())
    with pytest.raises(PluginError, match="broken"):
        Blend(registry, {"broken": 1})(Arithmetic(), [HISTORY], ["west"])
