"""What the simulator asks of anyone who takes part: simulated people, replayed ones and scripted ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from betimes.agent.settings import Rewards
from betimes.plugins.contracts.events import Event, Outcome
from betimes.plugins.contracts.item import Item
from betimes.scenarios.ground import Floats


class Restart(NamedTuple):
    """Asks for the agent to be saved and started anew."""


# A part yields what it sends, or a time to wait for. By then all that it sent before has been answered.
Part = Iterator[Event | Restart | float]


class Reply(NamedTuple):
    outcome: Outcome
    reward: float | None = None  # the agent's reward for the outcome, unless given
    after: float = 15  # seconds


class Crowd:
    users: Sequence[str]
    items: Sequence[Item] = ()
    ends: float = 0  # when the last of its part is due, if that is known ahead

    def play(self) -> Part:
        raise NotImplementedError

    def worth(self, user: str, items: Sequence[Item], at: float) -> Floats | None:
        """The reward that each suggestion would earn on average, if that is known."""
        raise NotImplementedError

    def reply(self, user: str, item: Item, at: float) -> Reply | None:
        """Live through a suggestion, and answer it or not."""
        raise NotImplementedError


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Each purpose draws apart, so that changing one setting leaves the rest of a world as it was."""
    return np.random.default_rng([seed, *purpose.encode()])


def expected_reward(yes: Floats, rewards: Rewards, ignores: float = 0) -> Floats:
    return yes * rewards.accepted + (1 - yes) * (ignores * rewards.ignored + (1 - ignores) * rewards.refused)
