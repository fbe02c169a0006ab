"""What every featurizer must do."""

import numpy as np

from betimes.plugins.checks.subject import Check, Subject, alike, require
from betimes.plugins.contracts.featurizer import Featurizer

WORDS = ["jazz", "coffee", "ramen", "park", "price=low", "late night"]
CATALOG = [[word for place, word in enumerate(WORDS) if number >> place & 1] for number in range(1, 40)]
ASKED = [["jazz", "ramen"], [], ["never seen"], ["park", "never seen"]]


def _fitted(subject: Subject, catalog: list[list[str]] = CATALOG) -> Featurizer:
    featurizer: Featurizer = subject.build()
    featurizer.fit(catalog)
    return featurizer


def shapes(subject: Subject) -> None:
    catalogs: list[list[list[str]]] = [CATALOG, [], [[]]]
    for catalog in catalogs:
        featurizer = _fitted(subject, catalog)
        vectors, width = featurizer.transform(ASKED), len(featurizer.labels())
        require(
            width and vectors.shape == (len(ASKED), width) and vectors.dtype == np.float32,
            f"After a fit to {len(catalog)} items, transform gave {list(vectors.shape)} of {vectors.dtype} "
            f"beside {width} labels. Return float32 [N, T], with T at least 1, and T labels.",
        )
        require(
            np.isfinite(vectors).all(),
            "An item with no known words gets NaN or infinity. Do not divide by a length of 0.",
        )


def seeding(subject: Subject) -> None:
    require(
        np.array_equal(_fitted(subject).transform(ASKED), _fitted(subject).transform(ASKED)),
        "Two fits with one seed differ. Take `seed` in the factory, and draw from it alone.",
    )


def batch_invariance(subject: Subject) -> None:
    featurizer = _fitted(subject)
    require(
        alike(featurizer.transform(ASKED), np.concatenate([featurizer.transform([each]) for each in ASKED])),
        "An item's vector depends on those given with it. Learn in fit, and change nothing in transform.",
    )


def save_and_load(subject: Subject) -> None:
    saved, loaded = _fitted(subject), subject.build()
    loaded.load(saved.state())
    require(
        np.array_equal(saved.transform(ASKED), loaded.transform(ASKED)),
        "A loaded copy gives other vectors. Put all that fit learns in `state`.",
    )


CHECKS: list[Check] = [shapes, seeding, batch_invariance, save_and_load]
