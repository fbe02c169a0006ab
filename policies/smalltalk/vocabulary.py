"""Turns to token numbers and back: lower-case word pieces, learned from the training dialogs."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from betimes.plugins.contracts.chat import History
from betimes.policies.smalltalk.extra import chat_extra

with chat_extra():
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

PAD, UNKNOWN, END = range(3)
REPLY_TOKENS = 28
CONTEXT_TOKENS = 48
SPACE = "\u2581"
MARKS = ".,?!;:"

Tokens = list[int]


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        # A user who types "<end>" has typed five characters, not ended a turn.
        self._tokenizer.encode_special_tokens = True
        self._stops = {tokenizer.token_to_id(mark) for mark in ".?!"}
        # The pieces that end the word before them.
        self.breaks = {token for piece, token in tokenizer.get_vocab().items() if piece[0] in SPACE + MARKS}

    @classmethod
    def learn(cls, turns: Iterable[str], size: int) -> Self:
        tokenizer = Tokenizer(models.BPE(unk_token="<unknown>"))
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.NFKC(), normalizers.Lowercase(), normalizers.Replace("\u2019", "'")]
        )
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Metaspace(SPACE), *(pre_tokenizers.Split(mark, "isolated") for mark in MARKS)]
        )
        tokenizer.decoder = decoders.Metaspace(SPACE)
        specials = ["<pad>", "<unknown>", "<end>"]
        trainer = trainers.BpeTrainer(
            vocab_size=size, special_tokens=specials, limit_alphabet=size // 2, show_progress=False
        )
        tokenizer.train_from_iterator(turns, trainer)
        return cls(tokenizer)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(Tokenizer.from_str(text))

    def to_json(self) -> str:
        return str(self._tokenizer.to_str())

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def split(self, turns: Iterable[str]) -> dict[str, Tokens]:
        return {turn: self._tokenizer.encode(turn).ids for turn in set(turns)}

    def contexts(self, histories: Sequence[History]) -> list[Tokens]:
        """The last two turns of each history, each closed by END. What is too long loses its beginning."""
        split = self.split(turn for history in histories for turn in history[-2:])
        return [
            [token for turn in history[-2:] for token in (*split[turn], END)][-CONTEXT_TOKENS:]
            for history in histories
        ]

    def replies(self, turns: Sequence[str]) -> list[Tokens]:
        """Each turn closed by END. A long one keeps the whole sentences that fit, or is left unclosed."""
        split = self.split(turns)
        return [self._close(split[turn]) for turn in turns]

    def _close(self, tokens: Tokens) -> Tokens:
        if len(tokens) < REPLY_TOKENS:
            return [*tokens, END]
        stops = [index for index, token in enumerate(tokens[: REPLY_TOKENS - 1]) if token in self._stops]
        return [*tokens[: stops[-1] + 1], END] if stops else tokens[:REPLY_TOKENS]

    def text(self, tokens: Tokens) -> str:
        text = self._tokenizer.decode(tokens).strip()
        return re.sub(r"(?:^|(?<=[.?!] ))\w|\bi\b", lambda match: match[0].upper(), text)
