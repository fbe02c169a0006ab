"""Stages 2 and 3: policy gradient, on single replies or on two copies of the model talking to each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from betimes.plugins.contracts.chat import History, Reward, Scores
from betimes.policies.smalltalk.corpus import Dialog, exchanges
from betimes.policies.smalltalk.lstm import TEMPERATURE, LstmBackbone
from betimes.policies.smalltalk.precision import fast_arithmetic
from betimes.policies.smalltalk.supervised import Examples, Run, descend
from betimes.policies.smalltalk.vocabulary import Tokens
from betimes.policies.training import train

CONVERSATIONS = 32
SAMPLES = 3
# Low, because a dull turn is easy to guess backward and so raises the next turn's coherence.
DISCOUNT = 0.2
# The weight of cross-entropy on real dialogs, which keeps the policy's language from drifting.
ANCHOR = 0.3


class Schedule(NamedTuple):
    curriculum: Sequence[int]  # lengths of conversations, each for an equal share of the steps
    rate: float
    entropy: float  # the bonus for a reply's surprise a token, against settling on a few safe replies
    openings: bool  # conversations start from a dialog's first turn, and not from any point in it


class Turn(NamedTuple):
    """One turn of all conversations. Each has SAMPLES replies, and goes on from the first of them."""

    contexts: list[Tokens]
    replies: list[Tokens]
    rewards: Scores  # [conversations, samples]


@torch.no_grad()
def converse(backbone: LstmBackbone, reward: Reward, histories: Sequence[History], turns: int) -> list[Turn]:
    played = []
    for _ in range(turns):
        repeated = [history for history in histories for _ in range(SAMPLES)]
        contexts = backbone.vocabulary.contexts(repeated)
        temperatures = torch.full([len(contexts)], TEMPERATURE)
        replies = backbone.speak(contexts, temperatures, torch.default_generator)
        texts = [backbone.lexicon.text(reply) for reply in replies]
        played.append(Turn(contexts, replies, reward(backbone, repeated, texts).reshape(-1, SAMPLES)))
        histories = [[*history, text] for history, text in zip(histories, texts[::SAMPLES], strict=True)]
    return played


def advantages(rewards: Scores) -> Scores:
    """The weight of each reply's log-probability in the gradient; both [turns, conversations, samples].

    A reply is compared with the others to the same history. The one that the conversation went on from also
    answers for what followed, compared with what followed in the other conversations.
    """
    weights = (rewards - rewards.mean(2, keepdims=True)) / (rewards.shape[2] - 1)
    future = np.zeros(rewards.shape[1])
    for turn in reversed(range(len(rewards))):
        weights[turn, :, 0] += future - future.mean()
        future = DISCOUNT * (rewards[turn].mean(1) + future)
    return np.asarray(weights)


def reinforce(
    backbone: LstmBackbone,
    dialogs: Sequence[Dialog],
    reward: Reward,
    schedule: Schedule,
    steps: int,
    run: Run,
) -> None:
    curriculum, rate, entropy, openings = schedule
    speaker = backbone.speaker
    histories, replies = exchanges(dialogs)
    examples = Examples(backbone.vocabulary, histories, replies, run["seed"])
    pool = [dialog[:1] for dialog in dialogs] if openings else histories
    optimizer = torch.optim.Adam(speaker.parameters(), betas=(0.9, 0.98), fused=True)

    def step(number: int) -> dict[str, float]:
        turns = curriculum[number * len(curriculum) // steps]
        starts = [pool[row] for row in torch.randint(len(pool), [CONVERSATIONS]).tolist()]
        played = converse(backbone, reward, starts, turns)
        rewards = np.stack([turn.rewards for turn in played])
        weights = torch.as_tensor(advantages(rewards), device=speaker.bias.device)
        # Rewards of any scale then pull equally hard against the entropy bonus and the anchor.
        weights /= weights.std() + 1e-9
        # cuDNN differentiates an LSTM only in training mode. Dropout stays off, as it was for the samples.
        speaker.train().dropout.eval()
        for turn, weight in zip(played, weights, strict=True):
            with fast_arithmetic():
                encoded = speaker.encode(turn.contexts)
                scores = speaker.log_likelihood(encoded, turn.replies, TEMPERATURE, backbone.lexicon).sum(1)
            surprise = (-scores.detach() / scores.new_tensor([*map(len, turn.replies)])).view_as(weight)
            bonus = entropy * (surprise - surprise.mean(1, keepdim=True))
            (-scores @ (weight + bonus).ravel() / weights.numel()).backward()
        anchor = examples.loss(speaker.train(), number)
        (ANCHOR * anchor).backward()
        descend(speaker.eval(), optimizer, rate, number, steps)
        return {"reward": float(rewards.mean()), "cross-entropy": anchor.item()}

    train(step, steps, module=speaker, optimizer=optimizer, **run)
