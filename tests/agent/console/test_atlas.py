import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.console.atlas import MOST_PLACES, Atlas, View
from betimes.plugins.contracts.item import Item


def atlas_of(positions):
    return Atlas([Item(f"p{n}", lat=float(lat), lon=float(lon)) for n, (lat, lon) in enumerate(positions)])


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.integers(-20, 20), st.integers(-180, 180)), max_size=30),
    st.integers(-360, 180),
    st.integers(0, 360),
)
def test_a_view_holds_exactly_its_places_also_across_the_date_line(positions, west, width):
    places, count = atlas_of(positions).within(View(-10, 10, west, width))
    expected = {
        f"p{n}"
        for n, (lat, lon) in enumerate(positions)
        if -10 <= lat <= 10 and any(west <= lon + turn <= west + width for turn in (-360, 0, 360))
    }
    assert {place.id for place in places} == expected
    assert count == len(expected)


def test_a_crowded_view_is_thinned_evenly_and_zooming_in_loses_no_dot():
    atlas = atlas_of((n / 20_000, 0.5) for n in range(20_000))
    wide, count = atlas.within(View(0, 1, 0, 1))
    assert (len(wide), count) == (MOST_PLACES, 20_000)
    assert np.histogram([place.lat for place in wide], 5)[0].min() > 0.8 * MOST_PLACES / 5
    close, _ = atlas.within(View(0, 0.5, 0, 1))
    assert {place.id for place in wide if place.lat <= 0.5} < {place.id for place in close}


def test_the_map_opens_on_the_busiest_spot_and_not_between_two_cities():
    assert atlas_of([(48.0, 8.0), (48.0, 8.0), (40.0, -74.0)]).centre == (48.0, 8.0)
    assert Atlas([Item("reminder")]).centre is None


def test_a_place_is_found_by_id_or_by_part_of_its_name():
    names = {"a": "Straße Café and Bakery", "b": "Straße Café", "c": None}
    atlas = Atlas([Item(id, name, lat=0, lon=0) for id, name in names.items()])
    assert [atlas.find(words).id for words in ("STRASSE", "bakery", "c", "a")] == ["b", "a", "c", "a"]
    assert atlas.find("zoo") is None
