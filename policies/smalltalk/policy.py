"""The dialog policy: a backbone proposes replies and the rewards choose among them."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from betimes.plugins.contracts.chat import Backbone, History, Reward
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Pick, Registry
from betimes.policies.smalltalk.dullness import is_dull, is_repeat
from betimes.policies.smalltalk.folder import trained_models
from betimes.policies.smalltalk.restraint import asks_about_a_place, restrain
from betimes.policies.smalltalk.rewards import CONVERSATION, Blend, Weights

MAX_CANDIDATES = 64


def load_backbone(registry: Registry, model: str, backbone: Pick | None) -> Backbone:
    """A training folder stands for its last stage."""
    model = str([model, *trained_models(Path(model))][-1])
    default = "lstm" if Path(model).suffix == ".npz" else "pretrained"
    loaded: Backbone = registry.create("chat_backbones", backbone or default, model=model)
    return loaded


def best_replies(
    backbone: Backbone, reward: Reward, histories: Sequence[History], candidates: Sequence[Sequence[str]]
) -> list[str]:
    """For each history, the candidate with the highest reward."""
    distinct = [list(dict.fromkeys(replies)) for replies in candidates]
    if all(len(replies) == 1 for replies in distinct):
        return [replies[0] for replies in distinct]
    repeated = [history for history, replies in zip(histories, distinct, strict=True) for _ in replies]
    scores = reward(backbone, repeated, [reply for replies in distinct for reply in replies])
    groups = np.split(scores, np.cumsum([len(replies) for replies in distinct[:-1]], dtype=int))
    return [replies[group.argmax()] for replies, group in zip(distinct, groups, strict=True)]


class SmallTalk:
    """Replies to talk that is off the task, or gives "" when it has nothing harmless to say."""

    def __init__(
        self,
        registry: Registry,
        model: str,
        backbone: Pick | None = None,
        rewards: Weights = CONVERSATION,
        candidates: int = 8,
    ) -> None:
        if not 1 <= candidates <= MAX_CANDIDATES:
            raise InputError(f"`candidates` must lie between 1 and {MAX_CANDIDATES}, not {candidates}.")
        self._reward = Blend(registry, rewards)
        self._backbone = load_backbone(registry, model, backbone)
        self._candidates = candidates

    def reply(self, turns: Sequence[str]) -> str:
        if not turns or asks_about_a_place(turns[-1]):
            return ""
        fresh = [
            reply for reply in map(restrain, self._propose(turns)) if reply and not is_repeat(turns, reply)
        ]
        if not fresh:
            return ""
        lively = [reply for reply in fresh if not is_dull(reply)]
        return best_replies(self._backbone, self._reward, [turns], [lively or fresh])[0]

    def unrestrained(self, turns: Sequence[str]) -> str:
        """The best candidate as it is, for studying a model. It may well invent facts."""
        return best_replies(self._backbone, self._reward, [turns], [self._propose(turns)])[0]

    def _propose(self, turns: Sequence[str]) -> list[str]:
        return self._backbone.propose([turns], self._candidates, zlib.crc32(ascii(list(turns)).encode()))[0]
