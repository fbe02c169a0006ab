import json
import os
from pathlib import Path

import osmium
import pytest

from betimes.agent.formats.catalog import MAX_PROBLEMS, load_items, read_catalog
from betimes.agent.parsing import item_record
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

LUNA = Item(
    "007", "Café Luna", "cafe", ("coffee", "live music"), 40.751, -73.99, "Mo-Fr 08:00-18:00", {"rating": 4.5}
)
FACTS = {
    "name": "Café Luna",
    "category": "cafe",
    "keywords": ["coffee", "live music"],
    "opening_hours": "Mo-Fr 08:00-18:00",
}
RECORD = FACTS | {"id": "007", "lat": 40.751, "lon": -73.99, "attributes": {"rating": 4.5}}
FEATURE = {
    "type": "Feature",
    "id": "007",
    "geometry": {"type": "Point", "coordinates": [-73.99, 40.751, 12]},
    "properties": FACTS | {"rating": 4.5},
}
SAVED = {
    "plain.csv": "id,name,category,keywords,lat,lon,opening_hours,rating\n"
    "007,Café Luna,cafe,coffee;live music,40.751,-73.99,Mo-Fr 08:00-18:00,4.5",
    "european.CSV": "My places\n\nPlace ID;Title;Type;Tags;Latitude;LNG;Opening Hours;Rating\n"
    "007;Cafe\u0301 Luna;cafe;coffee, live music;40,751;\u221273,99;Mo-Fr 08:00-18:00;4,5\n;;;",
    "frame.tsv": "id\tname\tcategory\tkeywords\tgeometry\thours\trating\tnote\n"
    "007\tCafé Luna\tcafe\t['coffee', 'live music']\tPOINT (-73.99 40.751)\tMo-Fr 08:00-18:00\t4.5\tNaN",
    "pasted.csv": "id,name,category,keywords,location,hours,rating\n"
    '007,Café Luna,cafe,coffee|live music,"40.751, -73.99",Mo-Fr 08:00-18:00,4.5',
    "records.jsonl": json.dumps(RECORD),
    "features.ndjson": json.dumps(FEATURE),
    "list.json": json.dumps([RECORD]),
    "wrapped.json": json.dumps({"places": [RECORD]}),
    "one.geojson": json.dumps(FEATURE),
    "all.geojson": json.dumps({"type": "FeatureCollection", "bbox": [0, 0, 1, 1], "features": [FEATURE]}),
}
MAP = """<osm version="0.6">
<node id="1" lat="40.1" lon="-73.1"><tag k="amenity" v="restaurant"/><tag k="name" v="Basil"/>
  <tag k="cuisine" v="thai;street_food"/><tag k="diet:vegan" v="yes"/><tag k="opening_hours" v="whenever"/>
  <tag k="addr:housenumber" v="5"/><tag k="addr:street" v="Canal Walk"/></node>
<node id="2" lat="40.0" lon="-73.0"><tag k="amenity" v="dentist"/><tag k="name" v="Smile"/></node>
<node id="3" lat="40.0" lon="-73.3"><tag k="amenity" v="cafe"/></node>
<node id="4" lat="40.3" lon="-73.0"/>
<way id="1"><nd ref="2"/><nd ref="3"/><nd ref="4"/><nd ref="99"/><nd ref="2"/>
  <tag k="leisure" v="park"/><tag k="name" v="Green"/><tag k="opening_hours" v="24/7"/></way>
</osm>"""


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_item(file, name):
    assert load_items(file(name, SAVED[name])) == [LUNA]


def test_ids_made_from_names_do_not_depend_on_the_order(file):
    rows = ["Chain,40.1,-73.1", "Chain,40.2,-73.1", "Drink water,,"]
    ids = [item.id for item in load_items(file("a.csv", "\n".join(["name,lat,lon", *rows])))]
    turned = [item.id for item in load_items(file("b.csv", "\n".join(["name,lat,lon", *rows[::-1]])))]
    assert ids == turned[::-1] == ["Chain@40.10000,-73.10000", "Chain@40.20000,-73.10000", "Drink water"]


def test_categories_and_keywords_keep_their_first_spelling(file):
    items = load_items(file("a.csv", "id,category,keywords\na,Cafe,Jazz\nb,CAFE.,jazz;JAZZ;n/a"))
    assert [(item.category, item.keywords) for item in items] == [("Cafe", ("Jazz",))] * 2


def test_a_reminder_reads_from_csv_and_from_its_own_record(file):
    text = "id,when,user,expires,urgent\numbrella,weather=rain; floor=2,u1,2030-01-01,Yes"
    expected = Item(
        "umbrella", when={"weather": "rain", "floor": 2}, user="u1", expires=1893456000, urgent=True
    )
    assert load_items(file("a.csv", text)) == [expected]
    assert load_items(file("a.jsonl", json.dumps(item_record(expected)))) == [expected]


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("b,B,north,2,,", "lat 'north' is not a number"),
        ("b,B,139.7,35.7,,", "is it swapped"),
        ("b,B,1,,,", "a lat but no lon"),
        ("b,B,0,0,,", "failed address look-up"),
        ("a,B,1,2,,", "already that of line 2"),
        (",,1,2,,", "neither an id nor a name"),
        ("Total,,1,2,,", "is no item"),
        ("b,B,1,2,nine to five,", "write them like Mo-Fr"),
        ("b,B,1,2,,evenings", "when: it must look like"),
        ("b" * 300 + ",B,1,2,,", "at most 256"),
    ],
)
def test_a_bad_row_is_named_and_stops_loading(file, row, why):
    path = file("a.csv", f"id,name,lat,lon,hours,when\na,A,1,2,,\n{row}\nc,C,1,2,,")
    reading = read_catalog(path)
    assert [item.id for item in reading.items] == ["a", "c"]
    assert [problem.where for problem in reading.problems] == ["line 3"]
    with pytest.raises(InputError, match=f"line 3: .*{why}"):
        load_items(path)


@pytest.mark.parametrize(
    "cells",
    [
        {"description": "x" * 5000},
        {"x" * 300: 1},
        {"size": 1e200},
        {"id": "a\0"},
        {"id": None, "name": "x" * 250, "lat": 1, "lon": 2},
        {"keywords": "x" * 5000},
        {"keywords": list(range(10_001))},
        {"hours": "; ".join(["Mo 09:00-10:00"] * 300)},
        {"user": "x" * 300},
        {"starts": "1900-01-01"},
        {"when": "=rain"},
    ],
)
def test_a_row_that_a_store_could_not_read_back_is_bad(file, cells):
    assert len(read_catalog(file("a.jsonl", json.dumps({"id": "a"} | cells))).problems) == 1


def test_bad_features_are_named(file):
    deep = json.loads('{"a":' * 20 + "1" + "}" * 20)
    entries = [
        3,
        FEATURE | {"geometry": {"coordinates": [1]}},
        FEATURE | {"properties": deep},
        {"id": ["a"]},
        FEATURE,
    ]
    reading = read_catalog(file("a.geojson", json.dumps({"features": entries})))
    assert reading.items == [LUNA]
    assert [problem.where for problem in reading.problems] == ["entry 1", "entry 2", "entry 3", "entry 4"]


def test_an_outline_stands_at_its_centre_and_overpass_tags_are_understood(file):
    ring = [[1, 1], [3, 1], [3, 3], [1, 3], [1, 1]]
    tags = {
        "@id": "way/7",
        "amenity": "fast_food",
        "name": "Slice",
        "cuisine": "pizza",
        "opening_hours": "late",
    }
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": tags}
    expected = Item("way/7", "Slice", "fast_food", ("fast food", "pizza"), 2, 2, None, {"cuisine": "pizza"})
    assert load_items(file("a.geojson", json.dumps(feature))) == [expected]


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.csv", "id,name\n", "holds no items"),
        ("a.csv", "colour,size\n" + "red,1\n" * (MAX_PROBLEMS + 1), "over 1000 bad rows"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.json", '{"id": "a"}\n{"id": "b"}', r"name the file \.jsonl"),
        ("a.geojson", '{"crs": {"properties": {"name": "EPSG:3857"}}, "features": []}', "WGS 84"),
        ("a.osm", "<html>", "OpenStreetMap extract"),
    ],
    ids=range(6),
)
def test_an_unusable_file_names_the_cause(file, name, text, why):
    with pytest.raises(InputError, match=why):
        read_catalog(file(name, text))


def test_a_map_gives_its_named_venues_as_xml_and_as_pbf(file, tmp_path):
    path = file("map.osm", MAP)
    with osmium.SimpleWriter(tmp_path / "map.osm.pbf") as writer:
        for feature in osmium.FileProcessor(path):
            writer.add(feature)
    keywords, attributes = (
        ("restaurant", "thai", "street food", "vegan"),
        {"cuisine": "thai", "address": "5 Canal Walk"},
    )
    assert load_items(path) == load_items(tmp_path / "map.osm.pbf") == load_items(file("Old.Town.OSM", MAP))
    assert load_items(path) == [
        Item("node/1", "Basil", "restaurant", keywords, 40.1, -73.1, None, attributes),
        Item("way/1", "Green", "park", ("park",), 40.1, -73.1, "24/7"),
    ]


@pytest.mark.skipif(
    "BETIMES_DATA" not in os.environ, reason="BETIMES_DATA does not name the public data sets"
)
def test_midtown_manhattan_loads_with_no_bad_row():
    items = load_items(Path(os.environ["BETIMES_DATA"]) / "osm" / "manhattan.osm.pbf")
    assert 780 < sum(item.category == "restaurant" for item in items) < 850
    assert all(40.73 < item.lat < 40.77 for item in items)
