import random

import pytest

from betimes.plugins.errors import InputError
from betimes.plugins.registry import Registry
from betimes.policies.smalltalk.rewards import MUTUAL_INFORMATION, SELF_PLAY, Blend
from betimes.policies.smalltalk.stages import Course

TOPICS = ("jazz", "tennis", "soup", "chess", "poetry", "rain", "cats", "trains")


def chatter(count, seed):
    """Dialogs in which a dull reply is the likeliest one, as it is in real corpora."""
    draw = random.Random(seed)
    dialogs = []
    for _ in range(count):
        topic = draw.choice(TOPICS)
        turns = [f"I love {topic}."]
        for _ in range(5):
            other = draw.choice(TOPICS)
            lively = (
                f"Why do you like {topic}?",
                f"I hate {topic}. Do you enjoy {other}?",
                f"I miss {topic}.",
            )
            kind = draw.choices(range(4), (2, 2, 2, 4))[0]
            turns.append((*lively, "I don't know.")[kind])
            topic = other if kind == 1 else topic
        dialogs.append(tuple(turns))
    return dialogs


@pytest.fixture(scope="session")
def registry():
    return Registry()


@pytest.fixture(scope="session")
def dialogs():
    return chatter(400, seed=0)


@pytest.fixture(scope="session")
def held_out():
    return chatter(100, seed=1)


@pytest.fixture(scope="session")
def folder(tmp_path_factory, registry, dialogs):
    """A tiny model for each stage. Both reinforced ones start from the first, to have room to improve."""
    folder = tmp_path_factory.mktemp("smalltalk")
    course = Course(dialogs, folder, seed=0)
    course.supervise(vocabulary=200, width=32, epochs=8)
    course.reinforce("mmi", folder / "supervised.npz", Blend(registry, MUTUAL_INFORMATION), steps=40)
    course.reinforce("selfplay", folder / "supervised.npz", Blend(registry, SELF_PLAY), steps=24)
    return folder


@pytest.fixture(scope="session")
def from_hub():
    def load(kind, name):
        try:
            return kind(name)
        except InputError as error:
            pytest.skip(f"{name} cannot be downloaded: {error}")

    return load
