"""What a posterior is given and must offer. It owns the head, the likelihood and the uncertainty."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from betimes.plugins.inputs.compiled import Array
from betimes.plugins.inputs.situations import Situations

__all__ = ["Array", "Estimate", "Posterior", "Situations", "State"]

State = Mapping[str, Array]


class Estimate(NamedTuple):
    """Beliefs about expected rewards, in the rewards' own units. All are float64.

    Doubt that a row's candidates share says nothing about which is best, only about whether to speak, so it
    is kept apart. A candidate's whole standard deviation is hypot(own, shared).
    """

    means: Array  # [B, K]
    own: Array  # [B, K], standard deviation of the part that is a candidate's own
    shared: Array  # [B], standard deviation of the part that all of a row's candidates share
    influence: Array | None = None  # [B, K, M], how far each memory slot moved each mean, if known
    bonuses: Array | None = None  # [B, K], `own` weighted by what later decisions gain from resolving it


class Posterior(Protocol):
    """Factories are supplied with those of `model`, `shapes` and `seed` that they name.

    Results must not depend on how rows are cut into calls. Rewards have any finite scale;
    `situations.encoder.centre` and `.scale` give their mean and standard deviation as of the last refit.
    """

    def predict(self, situations: Situations) -> Estimate:
        """Changes no state. Works before any answer."""

    def update(self, answered: Situations, rewards: Array) -> Array:
        """Take in answers (one candidate a row) at once and in order, with no training loop.

        Returns the reward that was expected of each just before it was taken in. Rows marked `private` must
        teach nothing about other users.
        """

    def fit(self, answered: Situations, rewards: Array, start: State) -> State:
        """Train a newly built posterior on the log, in bounded time, and take all of the log in.

        The log holds no private rows. `start` is what the previous fit returned, to begin from; it is empty
        the first time and whenever the shapes or the item vectors have changed.
        """

    def forget(self, user: int) -> None:
        """Erase what is held for this user's row number, which may be given to someone else."""

    def state(self) -> State:
        """All that `load` needs, the model's weights included.

        A posterior that keeps something for each user also has `shared_state`, which leaves that out.
        """

    def load(self, state: State) -> None:
        """The arrays are the posterior's to keep and to write to."""
