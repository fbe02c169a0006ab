"""What an explorer must offer."""

from typing import Protocol

from betimes.plugins.contracts.posterior import Array


class Explorer(Protocol):
    def probabilities(self, means: Array, spreads: Array, bonuses: Array) -> Array:
        """[B, A] chances of the actions, from their expected rewards and those rewards' standard deviations.

        A bonus is the standard deviation weighted by how much later decisions would gain from resolving it.
        The last action is silence. One that is not open has the mean -inf and must get 0. The learner draws
        from what is returned, so the logged probability is exact.
        """
