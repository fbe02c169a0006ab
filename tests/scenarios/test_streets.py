import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.plugins import geometry
from betimes.plugins.errors import InputError
from betimes.scenarios.ground import flatten, metres, offset
from betimes.scenarios.streets import invent_streets, read_streets


def extract(tmp_path, *ways):
    nodes = "".join(f'<node id="{n}" lat="{50 + n / 1000}" lon="4"/>' for n in range(1, 9))
    body = ""
    for id, (kind, refs) in enumerate(ways, 1):
        steps = "".join(f'<nd ref="{n}"/>' for n in refs)
        body += f'<way id="{id}">{steps}<tag k="highway" v="{kind}"/></way>'
    path = tmp_path / "map.osm"
    path.write_text(f'<osm version="0.6">{nodes}{body}</osm>')
    return path


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-75, 75), st.floats(-180, 180), st.floats(-2000, 2000), st.floats(-2000, 2000))
def test_city_distances_agree_with_great_circles(lat, lon, north, east):
    there = offset((lat, lon), np.array([north, east]))
    assert flatten((lat, lon), there) == pytest.approx([north, east], abs=1e-4)
    assert metres((lat, lon), there) == pytest.approx(geometry.metres(lat, lon, *there), rel=2e-3, abs=0.01)


@pytest.mark.parametrize("centre", [(48, 8), (-17, 180)])
def test_trips_are_shortest_paths_along_streets(centre):
    rng = np.random.default_rng(0)
    streets = invent_streets(centre, 3000, 300, rng)
    assert len(streets.waypoints) == 300
    graph = nx.Graph()
    for start, end in streets.segments():
        graph.add_edge(tuple(start), tuple(end), weight=geometry.metres(*start, *end))
    for _ in range(10):
        path, walked = streets.trip(rng, 1500)
        path = [*map(tuple, path)]
        shortest = nx.dijkstra_path_length(graph, path[0], path[-1])
        assert nx.path_weight(graph, path, "weight") == pytest.approx(shortest, rel=1e-3)
        assert walked[-1] == pytest.approx(shortest, rel=1e-3)
        assert 0 < walked[-1] <= 1500


def test_motorways_islands_and_missing_nodes_are_left_out(tmp_path):
    ways = ("residential", [1, 2, 3, 99, 4]), ("motorway", [3, 5, 6]), ("path", [7, 8])
    streets = read_streets(extract(tmp_path, *ways))
    assert streets.waypoints[:, 0].tolist() == [50.001, 50.002, 50.003]


def test_a_map_with_nothing_to_walk_on_says_so(tmp_path):
    with pytest.raises(InputError, match="no street to walk on"):
        read_streets(extract(tmp_path, ("motorway", [1, 2])))
    (tmp_path / "map.osm").write_text("<osm")
    with pytest.raises(InputError, match="cannot be read"):
        read_streets(tmp_path / "map.osm")
