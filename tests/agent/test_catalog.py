import random

import pytest

from betimes.agent.catalog import Catalog
from betimes.plugins.contracts.item import Item
from betimes.plugins.geometry import metres


def test_distance_from_paris_to_new_york():
    assert metres(48.8566, 2.3522, 40.7128, -74.006) == pytest.approx(5_837_000, rel=1e-3)


@pytest.mark.parametrize(
    ("lat", "lon", "span"), [(40.75, -73.99, 0.01), (-16.8, 180, 0.01), (89.989, 0, 180)]
)
def test_near_agrees_with_a_scan_through_any_changes(lat, lon, span):
    rng, catalog = random.Random(0), Catalog()

    def point():
        return lat + rng.uniform(-0.01, 0.01), (lon + rng.uniform(-span, span) + 180) % 360 - 180

    def places(count):
        spots = [point() for _ in range(count)]
        return [Item(f"p{rng.randrange(2000)}", lat=spot[0], lon=spot[1]) for spot in spots]

    catalog.change(places(3000))
    for _ in range(40):
        catalog.change(
            places(rng.choice([1, 5, 200])), [f"p{rng.randrange(2000)}" for _ in range(rng.choice([0, 99]))]
        )
        here, limit = point(), rng.choice([1, 20, 5000])
        scan = sorted(
            (round(metres(*here, item.lat, item.lon), 3), item.id) for item in catalog.items.values()
        )
        expected = [hit for hit in scan if hit[0] <= 500][:limit]
        found = catalog.near(*here, 500, limit)
        assert expected
        assert [item.id for item, _ in found] == [id for _, id in expected]
        assert [away for _, away in found] == pytest.approx([away for away, _ in expected], abs=0.01)


def test_an_emptied_catalog_finds_nothing():
    catalog = Catalog()
    catalog.change([Item("a", lat=0, lon=0)])
    catalog.change(remove=["a", "never there"])
    assert catalog.near(0, 0, 100, 5) == []
