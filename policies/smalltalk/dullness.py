"""What ends a conversation: a reply that says nothing, or says it again."""

from collections import Counter
from itertools import pairwise

from betimes.plugins.contracts.chat import History
from betimes.policies.smalltalk.corpus import sentences, words

DULL_REPLIES = (
    "I don't know.",
    "I have no idea.",
    "I'm not sure.",
    "I don't know what you mean.",
    "I don't think so.",
    "I see.",
    "Okay.",
    "I'm sorry.",
)
# A sentence made of these alone fits after anything.
FILLER = frozenset(
    word
    for text in (
        *DULL_REPLIES,
        "oh ah well hmm yes yeah no ok all right alright of course really that's that is it it's am do",
        "thank thanks very much you're are welcome good great fine problem bye goodbye talking about",
    )
    for word in words(text)
)
OVERLAP = 0.8


def is_dull(reply: str) -> bool:
    """Nothing but filler. A real question invites an answer, so "What do you think?" is not dull."""
    asks = any(sentence.endswith("?") and len(words(sentence)) > 2 for sentence in sentences(reply))
    return not asks and FILLER.issuperset(words(reply))


def overlap(history: History, reply: str) -> float:
    """The most words that the reply has in common with one earlier turn, as a share of the longer of them."""
    said = Counter(words(reply))
    earlier = (Counter(words(turn)) for turn in history)
    return max(((said & turn).total() / max(said.total(), turn.total(), 1) for turn in earlier), default=0)


def is_repeat(history: History, reply: str) -> bool:
    """The reply stutters, or it and an earlier turn each have four fifths of their words in the other."""
    pairs = list(pairwise(words(reply)))
    stutters = len(set(pairs)) < len(pairs) or any(first == second for first, second in pairs)
    return stutters or overlap(history, reply) >= OVERLAP


def is_dead_end(history: History, reply: str) -> bool:
    return is_dull(reply) or is_repeat(history, reply)
