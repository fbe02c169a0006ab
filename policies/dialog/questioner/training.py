"""Double Q-learning with replay of whole games, with or without labels for the hypotheses."""

import copy
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from betimes.policies.dialog.questioner.board import GUESS
from betimes.policies.dialog.questioner.game import WIN, Deck, Games, Wordings
from betimes.policies.dialog.questioner.network import RecurrentQuestioner, Sight, Variant, grams
from betimes.policies.training import train

GAMES = 128  # new games in each round
UPDATES = 8  # in each round
BATCH = 32  # games in each update
REPLAYED = 40  # rounds
DISCOUNT, TRACE = 0.99, 0.7
MARGIN = 0.3  # by which the hybrid is taught to prefer the labelled hypothesis
LEARNING_RATE = 3e-3


class Round(NamedTuple):
    """Games as they were played. Every tensor begins [steps, games]."""

    sight: Sight
    actions: Tensor
    rewards: Tensor
    labels: Tensor
    live: Tensor

    def pick(self, games: Tensor) -> "Round":
        steps = int(self.live[:, games].sum(0).max())
        sight = Sight(*(part[:steps, games] for part in self.sight))
        return Round(sight, *(part[:steps, games] for part in self[1:]))


def play(network: RecurrentQuestioner, games: Games, epsilon: float) -> Round:
    sights, steps, memory = [], [], None
    while games.live.any():
        sight, labels, live = network.see(games.board, games.answers), games.labels, games.live
        if network.variant == "modular":  # its policy is trained with a perfect tracker
            sight.allowed[:, :GUESS] &= torch.from_numpy(labels)[:, None] == torch.arange(GUESS)
        actions, memory = network.best(sight, memory)
        odds = sight.allowed.float()
        odds[:, GUESS] *= 1 + odds[:, GUESS + 1 :].sum(1) / 3
        actions = torch.where(torch.rand(len(odds)) < epsilon, odds.multinomial(1)[:, 0], actions)
        sights.append(sight)
        steps.append((actions.numpy(), games.step(actions.numpy()) / WIN, labels, live))
    stacked = (torch.from_numpy(np.stack(column)) for column in zip(*steps, strict=True))
    return Round(Sight(*map(torch.stack, zip(*sights, strict=True))), *stacked)


def returns(rewards: Tensor, values: Tensor, greedy: Tensor, live: Tensor) -> Tensor:
    """Watkins's Q(lambda) targets: a trace runs on while the replayed actions are the greedy ones."""
    reward, value, trace = rewards.numpy(), (values * live).numpy(), (TRACE * (greedy & live)).numpy()
    targets = reward.copy()
    for step in range(len(reward) - 1, 0, -1):
        targets[step - 1] += DISCOUNT * (value[step] + trace[step] * (targets[step] - value[step]))
    return torch.from_numpy(targets)


def loss(network: RecurrentQuestioner, target: RecurrentQuestioner, batch: Round) -> Tensor:
    sight = batch.sight
    values, _ = network(sight)
    with torch.no_grad():
        # Double Q-learning: the network picks the next action, and its older copy values it.
        best = values.masked_fill(~sight.allowed, -torch.inf).argmax(2, keepdim=True)
        later = target(sight)[0].gather(2, best)[..., 0]
        targets = returns(batch.rewards, later, best[..., 0] == batch.actions, batch.live)
    taken = values.gather(2, batch.actions[..., None])[..., 0]
    error = nn.functional.mse_loss(taken[batch.live], targets[batch.live])
    reading = batch.live & (batch.actions < GUESS)
    if network.variant == "reinforced" or not reading.any():
        return error
    labels = batch.labels[reading]
    if network.variant == "modular":
        return error + nn.functional.cross_entropy(
            network.classifier(network.read(sight.grams[reading])), labels
        )
    return error + nn.functional.multi_margin_loss(values[reading][:, :GUESS], labels, margin=MARGIN)


def train_questioner(
    deck: Deck, path: Path, *, variant: Variant, games: int, seed: int = 0
) -> RecurrentQuestioner:
    """Write the network to `path`, going on from where an earlier call stopped."""
    wordings = Wordings("training")
    phrases = (*wordings.openings, *wordings.closings, *(core for cores in wordings.cores for core in cores))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = RecurrentQuestioner(sorted({gram for phrase in phrases for gram in grams(phrase)}), variant)
    target = copy.deepcopy(network)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    replay: deque[Round] = deque(maxlen=REPLAYED)
    rounds = -(-games // GAMES)

    def step(number: int) -> dict[str, float]:
        random = np.random.default_rng([seed, number])
        played = Games(deck, wordings, GAMES, random)
        replay.append(play(network, played, epsilon=max(0.03, 0.5 - 2 * number / rounds)))
        target.load_state_dict(network.state_dict())
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1.02 - number / rounds)
        for _ in range(UPDATES):
            batch = replay[random.integers(len(replay))].pick(torch.randperm(GAMES)[:BATCH])
            optimizer.zero_grad()
            loss(network, target, batch).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        return {"wins": float(played.won.mean()), "questions": float(played.board.asked.sum(1).mean())}

    checkpoint = path.with_suffix(".checkpoint")
    train(
        step,
        rounds,
        label=f"questioner, {variant}",
        module=network,
        optimizer=optimizer,
        checkpoint=checkpoint,
        settings={"variant": variant, "deck": deck.facts.shape},
        seed=seed,
    )
    network.save(path)
    checkpoint.unlink()
    return network
