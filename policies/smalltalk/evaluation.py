"""Lets a model talk to itself from held-out openings, and measures the talk."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from itertools import pairwise

import numpy as np

from betimes.plugins.contracts.chat import Backbone, History, Reward, Scores
from betimes.policies.smalltalk.causal import CausalModel
from betimes.policies.smalltalk.corpus import Dialog, words
from betimes.policies.smalltalk.dullness import is_dead_end, is_dull
from betimes.policies.smalltalk.lstm import LstmBackbone
from betimes.policies.smalltalk.policy import best_replies

MAX_TURNS = 8

Speak = Callable[[Sequence[History]], list[str]]


def speaker(backbone: Backbone, reward: Reward, candidates: int, seed: int) -> Speak:
    """The best of some candidates. One candidate is greedy decoding."""

    def speak(histories: Sequence[History]) -> list[str]:
        proposed = backbone.propose(histories, candidates, seed * MAX_TURNS + len(histories[0]))
        return best_replies(backbone, reward, histories, proposed)

    return speak


def self_talk(speak: Speak, openings: Sequence[str]) -> list[list[str]]:
    """Each opening and the replies that follow, up to and including the first dull or repeated one."""
    conversations = going = [[opening] for opening in openings]
    for _ in range(MAX_TURNS):
        for conversation, reply in zip(going, speak(going), strict=True):
            conversation.append(reply)
        going = [turns for turns in going if not is_dead_end(turns[:-1], turns[-1])]
        if not going:
            break
    return conversations


def real_words(turns: Iterable[str], judge: CausalModel, backbones: Iterable[Backbone]) -> set[str]:
    """Those of the held-out turns, of an LSTM's training dialogs, and that are one token to the judge."""
    pieces = judge.tokenizer.batch_decode([[token] for token in range(len(judge.tokenizer))])
    whole = (piece for piece in pieces if piece.startswith(" "))
    trained = (backbone.lexicon.words() for backbone in backbones if isinstance(backbone, LstmBackbone))
    return set().union(*map(words, (*turns, *whole)), *trained)


def measure(conversations: Sequence[History], real: Set[str]) -> dict[str, float]:
    """Only `real` words, and pairs of them, count as distinct. Any other word is invented.

    Variety and dullness are measured on first replies, because a longer text repeats more of its words.
    """
    lasted = [len(turns) - 1 - is_dead_end(turns[:-1], turns[-1]) for turns in conversations]
    first = [turns[1] for turns in conversations]
    singles = [word for reply in first for word in words(reply)]
    pairs = [pair for reply in first for pair in pairwise(words(reply)) if set(pair) <= real]
    invents = [not set(words(reply)) <= real for turns in conversations for reply in turns[1:]]
    return {
        "turns": float(np.mean(lasted)),
        "dull": float(np.mean([is_dull(reply) for reply in first])),
        "distinct-1": len(set(singles) & real) / max(len(singles), 1),
        "distinct-2": len(set(pairs)) / max(len(singles), 1),
        "invented": float(np.mean(invents)),
    }


def controls(dialogs: Sequence[Dialog], seed: int) -> dict[str, list[list[str]]]:
    """Exchanges that give the coherence scale its meaning: real, off the subject, and gibberish."""
    random = np.random.default_rng(seed)
    others = [dialogs[row][1] for row in random.permutation(len(dialogs))]
    return {
        "people": [[d[0], d[1]] for d in dialogs],
        "people, wrong opening": [[d[0], other] for d, other in zip(dialogs, others, strict=True)],
        "people, shuffled": [[d[0], " ".join(random.permutation(d[1].split()))] for d in dialogs],
        "people, stuttering": [[d[0], " ".join(d[1].split()[:3] * 3)] for d in dialogs],
    }


class Judge:
    """Coherence by a language model that took no part in training.

    A reply scores its log-likelihood after the conversation, less that of its tokens drawn one by one at
    their frequencies in `reference`, a token. Shuffled words score low, and common words gain nothing from
    being common. Only a token's first occurrence earns that credit, because loops are easy to predict.
    """

    def __init__(self, model: CausalModel, reference: Sequence[str]) -> None:
        self._model = model
        counts = Counter(token for turn in model.turn_tokens(reference) for token in turn)
        smoothed = np.array([counts[token] + 0.1 for token in range(len(model.tokenizer))])
        self._background = np.log(smoothed / smoothed.sum())

    def score(self, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        background = [
            self._background[[*set(tokens)]].sum() / len(tokens)
            for tokens in self._model.turn_tokens(replies)
        ]
        return self._model.forward(histories, replies).per_token - np.array(background, np.float32)

    def coherence(self, conversations: Sequence[History], seed: int) -> dict[str, float]:
        """Over one reply of each conversation, drawn at random, so that late turns count too."""
        ends = np.random.default_rng(seed).integers(1, [len(turns) for turns in conversations])
        drawn = [turns[: end + 1] for turns, end in zip(conversations, ends, strict=True)]
        scores = self.score([turns[:-1] for turns in drawn], [turns[-1] for turns in drawn])
        return {
            "coherence": float(scores.mean()),
            "coherence error": float(scores.std() / len(scores) ** 0.5),
        }
