"""Training the neural manager: cross-entropy on dialogs, then reinforcement against simulated users."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch

from betimes.plugins.contracts.dialog import Belief, Move
from betimes.policies.dialog import MANAGER_FILE
from betimes.policies.dialog.manager.camrest import Transcript
from betimes.policies.dialog.manager.enac import Episodes, explore, improve
from betimes.policies.dialog.manager.network import NeuralManager, Turns
from betimes.policies.dialog.manager.rules import RuleManager
from betimes.policies.dialog.manager.simulation import ERROR_RATES, Simulator
from betimes.policies.dialog.manager.user import garble
from betimes.policies.dialog.tracker import hear, make
from betimes.policies.training import train

SUPERVISED_STEPS = 1500
SMOOTHING = 0.1  # keeps moves that the corpus lacks, such as confirm, within reach of exploration
BATCH = 256  # new dialogs for each natural gradient
REPLAYED = 4  # batches in each natural gradient
DIVERGENCE = 0.05


class _Teacher:
    """The rule-based manager, with its moves kept as examples."""

    def __init__(self, pupil: NeuralManager) -> None:
        self.pupil = pupil
        self.examples: list[Turns] = []

    def choose(self, beliefs: Sequence[Belief]) -> list[Move]:
        moves = RuleManager().choose(beliefs)
        self.examples.append(self.pupil.label(beliefs, moves))
        return moves


def examples(manager: NeuralManager, simulator: Simulator, corpus: Sequence[Transcript], seed: int) -> Turns:
    """The corpus as heard at each error rate or, with no corpus, dialogs of the rule-based manager."""
    if not corpus:
        teacher = _Teacher(manager)
        simulator.run(teacher, ERROR_RATES * 500, f"teach/{seed}")
        return Turns.join(teacher.examples)
    random, domain, found = Random(seed), simulator.domains[0], []
    live = [(Belief(domain), transcript, error) for transcript in corpus for error in ERROR_RATES]
    for turn in range(max(map(len, corpus))):
        live = [dialog for dialog in live if turn < len(dialog[1])]
        for belief, transcript, error in live:
            hear(belief, garble(transcript[turn][0], domain, error, random))
        found.append(manager.label([dialog[0] for dialog in live], [dialog[1][turn][1] for dialog in live]))
        for belief, transcript, _ in live:
            make(belief, transcript[turn][1])
    return Turns.join(found)


def train_manager(
    simulator: Simulator, folder: Path, *, corpus: Sequence[Transcript] = (), dialogs: int, seed: int = 0
) -> NeuralManager:
    """Write manager-supervised.npz and then manager.npz, going on from where an earlier call stopped."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        manager = NeuralManager(simulator.ontology.slots, simulator.ontology.fields)
    settings = {"slots": manager.slots, "fields": manager.fields, "corpus": len(corpus)}
    supervised, reinforced = (
        folder / "manager-supervised.checkpoint",
        (folder / MANAGER_FILE).with_suffix(".checkpoint"),
    )
    turns = examples(manager, simulator, corpus, seed)
    optimizer = torch.optim.AdamW(manager.parameters(), lr=0.01)

    def imitate(_: int) -> dict[str, float]:
        rows = torch.randint(len(turns.act), (256,))
        batch = Turns(*(column[rows] for column in turns))
        loss = -manager.log_probability(manager(batch.features), batch, SMOOTHING).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return {"loss": loss.item()}

    replay: deque[Episodes] = deque(maxlen=REPLAYED)
    steps = -(-dialogs // BATCH)

    def reinforce(number: int) -> dict[str, float]:
        errors = ERROR_RATES * (BATCH // len(ERROR_RATES))
        replay.append(explore(manager, simulator, errors, f"train/{seed}/{number}"))
        improve(manager, Episodes.join(replay), DIVERGENCE * (1.05 - number / steps))
        return {"reward": replay[-1].rewards.mean().item()}

    for step, count, label, checkpoint in (
        (imitate, SUPERVISED_STEPS, "manager, supervised", supervised),
        (reinforce, steps, "manager, reinforced", reinforced),
    ):
        train(
            step,
            count,
            label=label,
            module=manager,
            optimizer=optimizer,
            checkpoint=checkpoint,
            settings=settings,
            seed=seed,
        )
        manager.save(checkpoint.with_suffix(".npz"))
    supervised.unlink()
    reinforced.unlink()
    return manager
