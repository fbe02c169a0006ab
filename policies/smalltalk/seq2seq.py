"""An LSTM encoder-decoder with attention."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from betimes.policies.smalltalk.lexicon import Lexicon
from betimes.policies.smalltalk.vocabulary import END, PAD, REPLY_TOKENS, Tokens

BLOCK = 256

State = tuple[Tensor, Tensor]


class Encoded(NamedTuple):
    states: Tensor  # [batch, tokens, width]
    present: Tensor  # [batch, tokens], false at padding
    summary: Tensor  # [batch, width], the mean state

    def take(self, rows: Tensor) -> "Encoded":
        return Encoded(*(part.index_select(0, rows) for part in self))


class Seq2Seq(nn.Module):
    """Attention reads the decoder's output and is not fed back, so a known reply is scored in one pass."""

    def __init__(self, vocabulary: int, width: int, dropout: float = 0.2) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = nn.LSTM(width, width, batch_first=True)
        self.bridge = nn.Linear(width, 2 * width)
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.query = nn.Linear(width, width, bias=False)
        self.blend = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.dropout = nn.Dropout(dropout)

    def _pad(self, rows: Sequence[Sequence[int]]) -> Tensor:
        padded = np.full((len(rows), max(map(len, rows))), PAD)
        for target, row in zip(padded, rows, strict=True):
            target[: len(row)] = row
        return torch.as_tensor(padded, device=self.bias.device)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self._drop(self.embedding(tokens) * self.embedding.embedding_dim**0.5)

    def _drop(self, steps: Tensor) -> Tensor:
        """Dropout with one mask for all steps of a sequence."""
        mask: Tensor = self.dropout(torch.ones_like(steps[:, :1]))
        return steps * mask

    def encode(self, contexts: Sequence[Tokens]) -> Encoded:
        """Equal contexts are encoded once."""
        distinct: dict[tuple[int, ...], int] = {}
        rows = [distinct.setdefault(tuple(context), len(distinct)) for context in contexts]
        tokens = self._pad(list(distinct))
        present = tokens != PAD
        embedded = self._embed(tokens)
        # With the word itself in each state, attention can pick it up even after little training.
        states = self.encoder(embedded)[0] + 0.25 * embedded
        summary = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return Encoded(states, present, summary).take(torch.tensor(rows, device=tokens.device))

    def _start(self, encoded: Encoded) -> State:
        rows = torch.arange(len(encoded.states), device=self.bias.device)
        last = encoded.states[rows, encoded.present.sum(1) - 1]
        hidden, cell = self.bridge(last + encoded.summary).float()[None].chunk(2, -1)
        return hidden.tanh(), cell.contiguous()

    def _attend(self, outputs: Tensor, encoded: Encoded) -> Tensor:
        """Decoder outputs [batch, steps, width] joined with what they attend to, in the same shape."""
        with torch.autocast(outputs.device.type, enabled=False):
            outputs = outputs.float()
            scores = self.query(outputs) @ encoded.states.mT * outputs.shape[-1] ** -0.5
            read = scores.masked_fill(~encoded.present[:, None], -torch.inf).softmax(-1) @ encoded.states
        blended = self.norm(self.blend(torch.cat([outputs, read], -1)).float().tanh())
        return self._drop(blended)

    def _logits(self, features: Tensor, temperature: float = 1) -> Tensor:
        return functional.linear(features / temperature, self.embedding.weight, self.bias / temperature)

    def log_likelihood(
        self,
        encoded: Encoded,
        replies: Sequence[Tokens],
        temperature: float = 1,
        lexicon: Lexicon | None = None,
    ) -> Tensor:
        """log p(token | context, earlier tokens), [batch, tokens], and 0 at padding.

        With a lexicon, p is the distribution that `generate` draws from.
        """
        targets = self._pad(replies)
        inputs = functional.pad(targets[:, :-1], (1, 0), value=END)
        features = self._attend(self.decoder(self._embed(inputs), self._start(encoded))[0], encoded)
        present = targets != PAD
        # In blocks, the scores over the vocabulary stay in the processor's cache.
        logits = (self._logits(block, temperature) for block in features[present].split(BLOCK))
        if lexicon:
            begun = [reply[:length] for reply in replies for length in range(len(reply))]
            forbidden = torch.as_tensor(lexicon.forbidden(begun), device=targets.device).split(BLOCK)
            logits = (x.masked_fill(mask, -torch.inf) for x, mask in zip(logits, forbidden, strict=True))
        blocks = zip(logits, targets[present].split(BLOCK), strict=True)
        losses = torch.cat([functional.cross_entropy(x, y, reduction="none") for x, y in blocks])
        return losses.new_zeros(targets.shape).masked_scatter(present, -losses)

    def generate(
        self, encoded: Encoded, lexicon: Lexicon, temperatures: Tensor, generator: torch.Generator
    ) -> list[Tokens]:
        """One reply a row, in words of the lexicon. Temperature 0 is greedy."""
        device = self.bias.device
        replies: list[Tokens] = [[] for _ in temperatures]
        rows = torch.arange(len(replies), device=device)
        temperatures = temperatures.to(device).clamp(min=1e-6)
        tokens, (hidden, cell) = torch.full_like(rows, END), self._start(encoded)
        for _ in range(REPLY_TOKENS):
            outputs, (hidden, cell) = self.decoder(self._embed(tokens[:, None]), (hidden, cell))
            logits = self._logits(self._attend(outputs, encoded)[:, 0]).float()
            begun = [replies[row] for row in rows.tolist()]
            forbidden = torch.as_tensor(lexicon.forbidden(begun), device=device)
            logits.masked_fill_(forbidden, -torch.inf)
            # Inverting the distribution function is twenty times as fast as torch.multinomial on a CPU.
            cumulative = (logits / temperatures[rows, None]).softmax(-1).cumsum(-1)
            draws = 1 - torch.rand(len(rows), 1, generator=generator).to(device)
            tokens = torch.searchsorted(cumulative, draws * cumulative[:, -1:])[:, 0]
            # A GPU sums in parallel, and its rounding can leave a sliver of probability on a forbidden piece.
            if (slipped := forbidden.gather(1, tokens[:, None])[:, 0]).any():
                tokens[slipped] = logits[slipped].argmax(1)
            for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
                replies[row].append(token)
            going = (tokens != END).nonzero()[:, 0]
            if not len(going):
                break
            if len(going) < len(rows):
                rows, tokens, encoded = rows[going], tokens[going], encoded.take(going)
                hidden, cell = hidden[:, going], cell[:, going]
        return replies
