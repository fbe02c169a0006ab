"""A pretrained left-to-right language model, and how likely it finds one text after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from betimes.plugins.contracts.chat import History, Likelihood
from betimes.plugins.errors import InputError
from betimes.policies.smalltalk.extra import chat_extra
from betimes.policies.smalltalk.precision import has_fast_bfloat16
from betimes.policies.training import best_device

with chat_extra():
    import transformers

BATCH = 64
PREFIX_TOKENS = 128
TURN_TOKENS = 64


def _script(history: History) -> str:
    """The last two turns, up to where the reply begins."""
    *before, last = history[-2:]
    return "".join(f"B: {turn}\n" for turn in before) + f"A: {last}\nB:"


class CausalModel:
    def __init__(self, model: str) -> None:
        dtype = torch.bfloat16 if has_fast_bfloat16() else torch.float32
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            self.network: Any = transformers.AutoModelForCausalLM.from_pretrained(
                model, dtype=dtype, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load {model} as a language model from the Hugging Face hub or a folder: {error}"
            ) from error
        self.network.to(best_device())

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        tokens: list[list[int]] = self.tokenizer(
            list(texts), add_special_tokens=False, split_special_tokens=True, verbose=False
        ).input_ids
        return tokens

    def turn_tokens(self, turns: Sequence[str]) -> list[list[int]]:
        """Turns as they stand in a script. The line break is scored too, so a broken-off turn scores low."""
        return [tokens[:TURN_TOKENS] for tokens in self.split([f" {turn}\n" for turn in turns])]

    def forward(self, histories: Sequence[History], replies: Sequence[str]) -> Likelihood:
        return self.likelihood([_script(history) for history in histories], replies)

    def likelihood(self, prefixes: Sequence[str], turns: Sequence[str]) -> Likelihood:
        targets = self.turn_tokens(turns)
        order = sorted(range(len(turns)), key=lambda row: (len(prefixes[row]), prefixes[row]))
        totals = np.zeros(len(turns), np.float32)
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            totals[rows] = self._score([prefixes[row] for row in rows], [targets[row] for row in rows])
        return Likelihood(totals, np.array([len(target) for target in targets], np.float32))

    def _pad(self, rows: Sequence[list[int]], side: str) -> tuple[Tensor, Tensor]:
        """Tokens, and a mask that is false at padding."""
        tensors = [torch.tensor(row, dtype=torch.long, device=self.network.device) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side)
        return padded.clamp(min=0), padded >= 0

    @torch.no_grad()
    def _score(self, prefixes: Sequence[str], targets: Sequence[list[int]]) -> list[float]:
        """Each distinct prefix is read once, and its attention cache is shared by all its targets."""
        distinct = list(dict.fromkeys(prefixes))
        heads = [tokens[-PREFIX_TOKENS:] for tokens in self.split(distinct)]
        rows = [distinct.index(prefix) for prefix in prefixes]
        tokens, seen = self._pad([head[:-1] for head in heads], "left")
        positions = (seen.cumsum(1) - 1).clamp(min=0)
        read = self.network.base_model(tokens, attention_mask=seen, position_ids=positions, use_cache=True)
        read.cache.reorder_cache(torch.tensor(rows, device=tokens.device))
        lines = [[heads[row][-1], *target] for row, target in zip(rows, targets, strict=True)]
        tokens, present = self._pad(lines, "right")
        mask = torch.cat([seen[rows], present[:, :-1]], 1)
        logits = self.network(
            tokens[:, :-1],
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1)[:, seen.shape[1] :],
            cache=read.cache,
        ).logits
        return [
            -torch.nn.functional.cross_entropy(
                row[: len(target)].float(), line[1 : len(target) + 1], reduction="sum"
            ).item()
            for row, line, target in zip(logits, tokens, targets, strict=True)
        ]
