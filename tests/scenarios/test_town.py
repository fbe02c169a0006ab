from datetime import UTC

import numpy as np
import pytest

from betimes.plugins.contracts.events import ItemChange, Location, Profile
from betimes.scenarios.fields import DAY, HOUR
from betimes.scenarios.town import Town


@pytest.fixture
def town(small):
    def build(city=None, **people):
        scenario = small.variant({"city": city or {}, "people": people})
        return Town(
            scenario.city, scenario.people, scenario.agent.rewards, scenario.start.replace(tzinfo=UTC), 0
        )

    return build


def worth(town, after=0, user="u0"):
    return town.worth(user, town.items, town.start.timestamp() + after)


def suggest(town, index, pleased):
    town.persons["u0"].luck = (1e-9 if pleased else 1 - 1e-9, 0.5)
    reply = town.reply("u0", town.items[index], town.start.timestamp())
    assert reply.outcome == ("accepted" if pleased else "refused")


def sent(town, kind):
    return [event for event in town.play() if isinstance(event, kind)]


def test_a_plain_rating_is_the_dot_product_of_taste_and_topics(town):
    plain = town()
    mixes = np.array([place.mix for place in plain.city.places])
    assert worth(plain, 3 * DAY) == pytest.approx(mixes @ plain.persons["u0"].tastes[0])


def test_a_place_shows_only_sampled_keywords(town):
    plain = town({"keywords": 5})
    for item in plain.items:
        assert 0 < len(item.keywords) <= 5 and set(item.keywords) <= set(plain.city.topics.bigrams)
        assert item.category is None and not item.attributes


@pytest.mark.parametrize("answers", ["rating", "yes_no"])
def test_answers_average_to_the_worth_that_regret_is_taken_from(town, answers):
    moody = town(answers=answers, ignores=0.3)
    best, rewards, earned = worth(moody).argmax(), moody.people.rewards, []
    for luck in np.random.default_rng(0).random((3000, 2)):
        moody.persons["u0"].luck = luck
        reply = moody.reply("u0", moody.items[best], moody.start.timestamp())
        earned.append(rewards.ignored if reply is None else reply.reward or getattr(rewards, reply.outcome))
    assert np.mean(earned) == pytest.approx(worth(moody)[best], abs=0.02)


def test_gradual_drift_slides_and_sudden_drift_jumps_once(town):
    gradual, sudden = town(drift={"gradual": 1}), town(drift={"sudden": 1})
    assert worth(gradual, 2 * DAY) == pytest.approx((worth(gradual) + worth(gradual, 4 * DAY)) / 2)
    assert worth(gradual) != pytest.approx(worth(gradual, 4 * DAY))
    assert len({tuple(worth(sudden, hour * HOUR).round(9)) for hour in range(96)}) == 2


def test_only_a_suggestion_that_pleases_moves_a_taste(town):
    swayed = town(answers="yes_no", influence=0.2)
    before = worth(swayed)
    least = before.argmin()
    suggest(swayed, least, pleased=False)
    assert worth(swayed) == pytest.approx(before)
    suggest(swayed, least, pleased=True)
    assert worth(swayed)[least] > before[least] + 0.05


def test_fatigue_lowers_everything_and_wears_off(town):
    nagged = town(answers="yes_no", fatigue=1, fatigue_half_life="1h")
    before = worth(nagged)
    suggest(nagged, 0, pleased=False)
    assert (worth(nagged) < worth(nagged, HOUR)).all() and (worth(nagged, HOUR) < before).all()
    assert worth(nagged, DAY) == pytest.approx(before, abs=1e-4)


def test_after_breakfast_comes_an_outing_and_not_more_breakfast(town):
    creature = town({"places": 200}, answers="yes_no", routine=2)
    families = np.array(creature.city.topics.families)
    mixes = np.array([place.mix for place in creature.city.places])
    breakfast, outing = ((mixes @ (families == family)).argmax() for family in ("breakfast", "outing"))
    before = worth(creature)
    suggest(creature, breakfast, pleased=True)
    assert worth(creature)[outing] > before[outing] and worth(creature)[breakfast] < before[breakfast]


def test_the_situation_is_sent_as_context_and_shifts_appeal(town):
    seen = {"sun": [], "rain": []}
    weathered = town(situations={"weather": {"sun": 0, "rain": -3}})
    for event in weathered.play():
        if isinstance(event, Location):
            seen[event.context["weather"]].append(worth(weathered, user=event.user).mean())
    assert max(seen["rain"]) < min(seen["sun"])


def test_places_change_whether_or_not_it_is_announced(town):
    changing = town({"turnover": 1, "announced": 0.5})
    before = worth(changing)
    assert 10 < len(sent(changing, ItemChange)) < 30
    assert (worth(changing) != before).mean() > 0.9


def test_newcomers_stay_briefly_and_resemble_their_kind(town):
    busy = town(count=60, trips=200, days=30, stay="2d", kinds=2, profiles=1)
    for user in busy.users:
        times = [sighting.at for sighting in busy.sightings if sighting.trip.person.id == user]
        assert not times or np.ptp(times) < 3 * DAY
    kinds = np.array([profile.features["kind"] for profile in sent(busy, Profile)])
    alike, same = np.corrcoef([worth(busy, user=user) for user in busy.users]), np.equal.outer(kinds, kinds)
    assert alike[same].mean() > alike[~same].mean() + 0.5


def test_facts_are_true_of_the_world_and_change_nothing_in_it(town):
    told, untold = town(vegetarians=0.5, facts=True), town(vegetarians=0.5)
    assert untold.facts == [] and sent(told, Location) == sent(untold, Location)
    assert {("miso ramen", "is a", "noodle bar"), ("noodle bar", "is a", "light meal")} <= set(told.facts)
    meaty = {fact.subject for fact in told.facts if fact.value == "meat"}
    assert meaty == {"smokehouse", "burger bar", "fish grill"}
    vegetarians = [fact.subject for fact in told.facts if fact.value == "vegetarian"]
    omnivores = town()
    changed = [user for user in told.users if (worth(told, user=user) < worth(omnivores, user=user)).any()]
    assert vegetarians and changed == vegetarians
