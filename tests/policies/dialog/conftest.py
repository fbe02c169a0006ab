import os
from pathlib import Path

import pytest

from betimes.plugins.contracts.item import Item

FOODS = ("thai", "italian", "modern european", "indian", "seafood", "greek")


@pytest.fixture(scope="session")
def restaurants():
    return [
        Item(
            f"r{n}",
            f"Place {n}",
            keywords=("jazz", "good") if n % 7 == 0 else (),
            attributes={
                "food": FOODS[n % 6],
                "price": ("cheap", "moderate", "expensive")[n // 6 % 3],
                "area": ("centre", "north", "south", "east", "west")[n % 5],
                "outdoor_seating": n % 4 == 0,
                "address": f"{n} High Street",
                "phone": f"555 01{n:02}",
            },
        )
        for n in range(48)
    ]


@pytest.fixture
def public_data():
    if "BETIMES_DATA" not in os.environ:
        pytest.skip("BETIMES_DATA does not name the public data sets")
    return Path(os.environ["BETIMES_DATA"])
