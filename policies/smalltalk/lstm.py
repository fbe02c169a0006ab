"""The trainable backbone: three encoder-decoders over one vocabulary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from betimes.plugins.contracts.chat import History, Likelihood, Scores
from betimes.policies.smalltalk.lexicon import Lexicon
from betimes.policies.smalltalk.precision import fast_arithmetic
from betimes.policies.smalltalk.seq2seq import Seq2Seq
from betimes.policies.smalltalk.vocabulary import Tokens, Vocabulary
from betimes.policies.training import best_device, load_tensors, save_tensors

KIND = "small-talk model"
BATCH = 256
TEMPERATURE = 0.7


class LstmBackbone:
    """The speaker starts as a copy of the forward model. Only it is reinforced, so the rewards hold still."""

    def __init__(self, vocabulary: Vocabulary, width: int, seed: int = 0) -> None:
        self.vocabulary = vocabulary
        self.lexicon = Lexicon(vocabulary)
        self.width = width
        self.recipe: dict[str, Any] = {}
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            networks = {name: Seq2Seq(len(vocabulary), width) for name in ("ahead", "behind", "speaker")}
        self.forward_model, self.backward_model, self.speaker = networks.values()
        self.networks = nn.ModuleDict(networks)
        self.networks.to(best_device()).eval()

    @classmethod
    def load(cls, model: str | Path) -> Self:
        about, tensors = load_tensors(Path(model), KIND)
        backbone = cls(Vocabulary.from_json(about["vocabulary"]), about["width"])
        backbone.networks.load_state_dict(tensors)
        backbone.lexicon.add(map(tuple, about["lexicon"]))
        backbone.recipe = about["recipe"]
        return backbone

    def save(self, path: Path) -> None:
        about = {
            "vocabulary": self.vocabulary.to_json(),
            "lexicon": sorted(self.lexicon.spellings),
            "width": self.width,
            "recipe": self.recipe,
        }
        save_tensors(path, KIND, about, self.networks.state_dict())

    def propose(self, histories: Sequence[History], count: int, seed: int) -> list[list[str]]:
        generator = torch.Generator().manual_seed(seed)
        contexts = self.vocabulary.contexts(histories)
        temperatures = torch.tensor([0.0, *[TEMPERATURE] * (count - 1)])
        size = max(1, BATCH // count)
        replies: list[str] = []
        for start in range(0, len(contexts), size):
            part = contexts[start : start + size]
            repeated = [context for context in part for _ in range(count)]
            replies += map(self.lexicon.text, self.speak(repeated, temperatures.repeat(len(part)), generator))
        return [replies[start : start + count] for start in range(0, len(replies), count)]

    @torch.no_grad()
    def speak(
        self, contexts: Sequence[Tokens], temperatures: Tensor, generator: torch.Generator
    ) -> list[Tokens]:
        with fast_arithmetic():
            return self.speaker.generate(self.speaker.encode(contexts), self.lexicon, temperatures, generator)

    def forward(self, histories: Sequence[History], replies: Sequence[str]) -> Likelihood:
        return self._score(self.forward_model, histories, replies)

    def backward(self, turns: Sequence[str], replies: Sequence[str]) -> Likelihood:
        return self._score(self.backward_model, [[reply] for reply in replies], turns)

    @torch.no_grad()
    def encode(self, turns: Sequence[str]) -> Scores:
        with fast_arithmetic():
            encoded = self.forward_model.encode(self.vocabulary.contexts([[turn] for turn in turns]))
        return encoded.summary.cpu().numpy()

    @torch.no_grad()
    def _score(self, network: Seq2Seq, histories: Sequence[History], turns: Sequence[str]) -> Likelihood:
        contexts, targets = self.vocabulary.contexts(histories), self.vocabulary.replies(turns)
        totals = np.zeros(len(targets), np.float32)
        for rows in _batches(contexts):
            with fast_arithmetic():
                encoded = network.encode([contexts[row] for row in rows])
                scores = network.log_likelihood(encoded, [targets[row] for row in rows])
            totals[rows] = scores.sum(1).cpu().numpy()
        return Likelihood(totals, np.array([len(target) for target in targets], np.float32))


def _batches(contexts: Sequence[Tokens]) -> list[list[int]]:
    """Row numbers, with like lengths together to save padding and equal contexts together to share work."""
    order = sorted(range(len(contexts)), key=lambda row: (len(contexts[row]), contexts[row]))
    return [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
