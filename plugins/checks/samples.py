"""Made-up inputs, for the checks and for a plugin's own tests."""

import numpy as np

from betimes.plugins.contracts.posterior import Array, Situations
from betimes.plugins.inputs.encoder import TOKEN, Encoder, tokens_of
from betimes.plugins.inputs.memory import FACT, LIKED, MEMORY, SLOTS
from betimes.plugins.inputs.situations import HEADER

ITEMS, USERS, WIDTH = 20, 6, 6
_VECTORS = np.random.default_rng(0).normal(size=(ITEMS, WIDTH)) / WIDTH**0.5
ENCODER = Encoder(_VECTORS.astype(np.float32), names=np.arange(1, ITEMS + 1))


def situations(rows: int, candidates: int, seed: int = 0) -> Situations:
    """Every row has at least one memory, and at least one unused slot."""
    rng = np.random.default_rng(seed)
    headers = np.zeros(rows, HEADER)
    headers["user"] = headers["name"] = rng.integers(USERS, size=rows)
    headers["count"], headers["turn"], headers["minute"] = candidates, SLOTS, 60 * SLOTS
    items = rng.random((rows, ITEMS)).argsort()[:, :candidates].astype(np.int32)
    contexts = zip(rng.choice(["rain", "sun"], rows), rng.random(rows), strict=True)
    tokens = np.array([tokens_of({"weather": weather, "speed": speed}) for weather, speed in contexts], TOKEN)
    memory = np.zeros((rows, SLOTS), MEMORY)
    memory["about"], memory["reward"] = rng.integers(ITEMS, size=memory.shape), rng.normal(size=memory.shape)
    memory["turn"], memory["minute"] = np.arange(SLOTS), 60 * np.arange(SLOTS)
    used = np.arange(SLOTS) < rng.integers(1, SLOTS, size=(rows, 1))
    memory["kind"] = rng.integers(LIKED, FACT + 1, size=memory.shape) * used
    return Situations(headers, items, tokens, memory, ENCODER)


def expected_rewards(asked: Situations) -> Array:
    """[B, K]. Everybody likes the same things, so that any model can learn it."""
    return np.asarray(ENCODER.vectors[asked.items, 0] - ENCODER.vectors[asked.items, 1], float)


def answers(rows: int, seed: int = 0, scale: float = 1.0) -> tuple[Situations, Array]:
    """A log, with its encoder fitted as before a refit."""
    answered = situations(rows, 1, seed)
    noise = np.random.default_rng(seed + 1).normal(0, 0.2, rows)
    rewards = scale * (expected_rewards(answered)[:, 0] + noise)
    answered.encoder = ENCODER.fitted(answered.tokens, rewards)
    return answered, rewards
