"""The words of the training dialogs, and no others, as the decoder may spell them from word pieces.

Left free, a speaker that is paid for variety glues pieces into words that nobody has used: "trainates".
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from betimes.policies.smalltalk.corpus import words
from betimes.policies.smalltalk.vocabulary import END, UNKNOWN, Tokens, Vocabulary

# The pieces from one break, a space or a punctuation mark, up to the next.
Spelling = tuple[int, ...]


class Lexicon:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.spellings: set[Spelling] = set()
        # For each beginning of a spelling, the pieces that continue it.
        self._next: dict[Spelling, Tokens] = {}

    def learn(self, turns: Iterable[str]) -> None:
        chunks = self._vocabulary.split(chunk for turn in turns for chunk in turn.split())
        self.add(each for tokens in chunks.values() for each in self._cut(tokens) if UNKNOWN not in each)

    def add(self, spellings: Iterable[Spelling]) -> None:
        self.spellings.update(spellings)
        following = defaultdict(set)
        for spelling in self.spellings:
            for length, token in enumerate(spelling):
                following[spelling[:length]].add(token)
        self._next = {begun: list(tokens) for begun, tokens in following.items()}

    def words(self) -> set[str]:
        return {word for spelling in self.spellings for word in words(self._vocabulary.text(list(spelling)))}

    def _cut(self, tokens: Tokens) -> list[Spelling]:
        starts = [index for index, token in enumerate(tokens) if token in self._vocabulary.breaks]
        return [tuple(tokens[start:end]) for start, end in pairwise([*starts, len(tokens)])]

    def forbidden(self, replies: Sequence[Tokens]) -> NDArray[np.bool_]:
        """The pieces that cannot follow each unfinished reply, [replies, pieces]. No reply may be empty."""
        after_word = np.ones(len(self._vocabulary), bool)
        after_word[[END, *self._next.get((), [])]] = False
        masks = np.ones((len(replies), len(after_word)), bool)
        for mask, reply in zip(masks, replies, strict=True):
            begun = self._cut(reply)[-1] if reply else ()
            if begun in self.spellings:
                mask[:] = after_word
            mask[self._next.get(begun, [])] = False
        return masks

    def text(self, reply: Tokens) -> str:
        """A reply that ran into the length limit loses the word that it was spelling."""
        *before, last = self._cut([token for token in reply if token != END])
        kept = [*before, last] if last in self.spellings else before
        return self._vocabulary.text([token for spelling in kept for token in spelling])
