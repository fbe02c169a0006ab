import numpy as np
import pytest

from betimes.plugins.errors import InputError
from betimes.scenarios.city import City
from betimes.scenarios.reviews import Lexicon
from betimes.scenarios.spec import CitySpec, ReviewFile
from betimes.scenarios.topics import fit_topics

SAID = {
    "pizza": "Great thin crust. Wood oven, pizza slice! Fresh basil; tomato sauce",
    "sushi": "Awful tuna roll. Miso soup, sushi chef! Green tea; sea urchin",
}


@pytest.fixture
def reviews(tmp_path):
    rows = [f'{kind} {n};u{n};"{text}"' for kind, text in SAID.items() for n in range(4)]
    rows += [f"{kind} {n};advertiser;Visit spam dot example" for kind in SAID for n in range(4)]
    path = tmp_path / "reviews.csv"
    path.write_text("\n".join(["Venue;Author;Review", *rows]))
    return ReviewFile(file=path)


def test_bigrams_lose_emotion_and_stop_at_clauses_and_links():
    text = "LOVED the amazing fish and chips. Cold beer http://bit.ly/x2y terrible"
    assert Lexicon.load().bigrams(text) == ["fish chips", "cold beer"]


def test_the_fit_recovers_every_theme_behind_the_made_up_reviews():
    topics = fit_topics(None, 15)
    themes = {theme.name: theme.bigrams for theme in topics.lexicon.themes}
    assert sorted(topics.labels) == sorted(themes)
    for topic, label in enumerate(topics.labels):
        assert set(topics.top(topic, 6)) <= set(themes[label])
    assert topics.mixes.sum(axis=1) == pytest.approx(1)


def test_a_file_of_reviews_gives_its_topics_without_one_authors_advertisement(reviews):
    topics = fit_topics(reviews, 2)
    assert {frozenset(topics.top(topic, 5)) for topic in (0, 1)} == {
        frozenset(topics.lexicon.bigrams(text)) for text in SAID.values()
    }
    assert "spam dot" not in topics.bigrams


def test_too_little_text_is_named(reviews):
    with pytest.raises(InputError, match="too little text for 15 topics"):
        fit_topics(reviews, 15)


def test_venues_get_their_own_reviews_or_those_that_sound_like_them(reviews, tmp_path):
    venues = {3: ("Sushi 1", "pizza"), 4: ("Luigi", "pizza"), 5: ("Kyoto", "sushi")}
    nodes = "".join(
        f'<node id="{id}" lat="50" lon="4"><tag k="amenity" v="restaurant"/><tag k="name" v="{name}"/>'
        f'<tag k="cuisine" v="{cuisine}"/></node>'
        for id, (name, cuisine) in venues.items()
    )
    street = '<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="path"/></way>'
    path = tmp_path / "map.osm"
    ends = '<node id="1" lat="50" lon="4"/><node id="2" lat="50.01" lon="4"/>'
    path.write_text(f'<osm version="0.6">{ends}{nodes}{street}</osm>')
    city = City.build(CitySpec(map=path, reviews=reviews, topics=2), np.random.default_rng(0))
    main = {place.item.name: city.topics.top(place.mix.argmax(), 5) for place in city.places}
    assert [name for name, top in main.items() if "thin crust" in top] == ["Luigi"]
