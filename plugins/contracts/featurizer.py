"""What a featurizer must offer."""

from collections.abc import Sequence
from typing import Protocol

from betimes.plugins.contracts.posterior import Array, State


class Featurizer(Protocol):
    """Turns descriptions into vectors. Factories are supplied with `seed` if they name it.

    A description is an item's distinct words in lower case: its keywords, category, attributes (as
    "key=value") and all that the facts add to them.
    """

    def fit(self, descriptions: Sequence[Sequence[str]]) -> None:
        """Learn from a sample of the catalog, which may be empty."""

    def transform(self, descriptions: Sequence[Sequence[str]]) -> Array:
        """[N, T] float32, with T at least 1 and rows of length about 1 or less. Unseen words may occur."""

    def labels(self) -> Sequence[str]:
        """A few words for each of the T dimensions, or none for one that means nothing to people."""

    def state(self) -> State: ...

    def load(self, state: State) -> None: ...
