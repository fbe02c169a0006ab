"""The policies that can be evaluated. Each gives its chance of every candidate of every decision.

What a decision's chances leave of 1 is the chance of silence.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from betimes.plugins.contracts.learner import Answer, Learner
from betimes.policies.evaluation.entry import Entry

Target = Callable[[Sequence[Entry]], Iterable[Sequence[float]]]


def uniform(entries: Sequence[Entry]) -> Iterator[list[float]]:
    """Every candidate, and silence where it was allowed, is equally likely."""
    for entry in entries:
        yield [1 / (len(entry.candidates) + entry.may_stay_silent)] * len(entry.candidates)


def always(item: str) -> Target:
    """Suggest this item. Where it is no candidate, stay silent if allowed, or else pick at random."""

    def chances(entries: Sequence[Entry]) -> Iterator[list[float]]:
        for entry, otherwise in zip(entries, uniform(entries), strict=True):
            decided = item in entry.candidates or entry.may_stay_silent
            yield [float(candidate == item) for candidate in entry.candidates] if decided else otherwise

    return chances


def replayed(learner: Learner) -> Target:
    """A learner that knows the log's items, and before each decision has been taught the earlier ones."""

    def chances(entries: Sequence[Entry]) -> Iterator[Sequence[float]]:
        for number, entry in enumerate(entries):
            query = entry.query(number)
            yield learner.assess([query])[0].probabilities
            learner.impose([query], [entry.item])
            if entry.reward is None:
                learner.drop([number])
            else:
                learner.learn([Answer(number, entry.reward, entry.at)])

    return chances
