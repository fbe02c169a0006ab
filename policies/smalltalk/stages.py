"""Runs the stages of training. Each leaves a complete model in the folder, named after the stage."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from betimes.plugins.errors import InputError
from betimes.policies.smalltalk.corpus import Dialog, exchanges
from betimes.policies.smalltalk.folder import model_path
from betimes.policies.smalltalk.lstm import LstmBackbone
from betimes.policies.smalltalk.reinforce import Schedule, reinforce
from betimes.policies.smalltalk.rewards import Blend
from betimes.policies.smalltalk.supervised import Examples, Run, fit
from betimes.policies.smalltalk.vocabulary import Vocabulary

SCHEDULES = {
    "mmi": Schedule((1,), rate=7e-4, entropy=0.4, openings=False),
    # With more entropy the samples would earn `variety` by chance, and the greedy reply would stay common.
    "selfplay": Schedule((2, 3, 4, 5), rate=1e-3, entropy=0.05, openings=True),
}


def perplexity(backbone: LstmBackbone, dialogs: Sequence[Dialog]) -> tuple[float, float]:
    """Of the forward and of the backward model, a token."""
    histories, replies = exchanges(dialogs)
    both = backbone.forward(histories, replies), backbone.backward([h[-1] for h in histories], replies)
    forward, backward = (math.exp(-each.total.sum() / each.tokens.sum()) for each in both)
    return forward, backward


class Course:
    """A stage that was finished with the same dialogs and settings is not repeated, nor ever overwritten."""

    def __init__(self, dialogs: Sequence[Dialog], folder: Path, seed: int) -> None:
        self._dialogs = dialogs
        self._turns = [turn for dialog in dialogs for turn in dialog]
        self._folder = folder
        self._seed = seed
        self._recipe = {"dialogs": hashlib.sha256(json.dumps(dialogs).encode()).hexdigest(), "seed": seed}

    def supervise(self, vocabulary: int, width: int, epochs: int) -> LstmBackbone:
        recipe = {**self._recipe, "vocabulary": vocabulary, "width": width, "epochs": epochs}
        if finished := self._finished("supervised", recipe):
            return finished
        pieces = Vocabulary.learn(self._turns, vocabulary)
        backbone = LstmBackbone(pieces, width, self._seed)
        backbone.lexicon.learn(self._turns)
        histories, replies = exchanges(self._dialogs)
        forward, backward = self._run("forward", recipe), self._run("backward", recipe)
        fit(backbone.forward_model, Examples(pieces, histories, replies, self._seed), epochs, forward)
        reverse = Examples(pieces, [[reply] for reply in replies], [h[-1] for h in histories], self._seed)
        # The backward model only scores, and has less to read: it needs fewer passes.
        fit(backbone.backward_model, reverse, math.ceil(0.7 * epochs), backward)
        backbone.speaker.load_state_dict(backbone.forward_model.state_dict())
        return self._finish("supervised", backbone, forward, backward)

    def reinforce(self, stage: str, start: Path, reward: Blend, steps: int) -> LstmBackbone:
        backbone = LstmBackbone.load(start)
        recipe = {**self._recipe, "start": backbone.recipe, "rewards": reward.weights, "steps": steps}
        if finished := self._finished(stage, recipe):
            return finished
        # The start may have been trained on other dialogs.
        backbone.lexicon.learn(self._turns)
        run = self._run(stage, recipe)
        reinforce(backbone, self._dialogs, reward, SCHEDULES[stage], steps, run)
        return self._finish(stage, backbone, run)

    def _run(self, label: str, recipe: Mapping[str, Any]) -> Run:
        return Run(
            label=label, checkpoint=self._folder / f"{label}.checkpoint", settings=recipe, seed=self._seed
        )

    def _finished(self, stage: str, recipe: Mapping[str, Any]) -> LstmBackbone | None:
        path = model_path(self._folder, stage)
        if not path.exists():
            return None
        backbone = LstmBackbone.load(path)
        if changed := [key for key, value in recipe.items() if backbone.recipe.get(key) != value]:
            raise InputError(
                f"{path} is from a run that differs in {', '.join(changed)}. "
                "Delete it, or choose another folder."
            )
        return backbone

    def _finish(self, stage: str, backbone: LstmBackbone, *runs: Run) -> LstmBackbone:
        backbone.recipe = dict(runs[0]["settings"])
        backbone.save(model_path(self._folder, stage))
        for run in runs:
            run["checkpoint"].unlink()
        return backbone
