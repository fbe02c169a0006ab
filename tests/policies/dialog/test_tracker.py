import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.plugins.contracts.dialog import Belief, Move
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.tracker import UserAct, hear, make


def belief_over(items):
    return Belief(Ontology.of(items).domain(items))


def test_new_evidence_takes_its_share_from_the_old(restaurants):
    belief = belief_over(restaurants)
    hear(belief, [UserAct("inform", "food", "thai", 0.8)])
    hear(belief, [UserAct("inform", "food", "greek", 0.3)])
    assert belief.goals["food"] == pytest.approx({"thai": 0.56, "greek": 0.3})
    make(belief, Move("confirm", "food"))
    hear(belief, [UserAct("deny", confidence=0.9)])
    assert belief.ranked("food")[0] == ("greek", 0.3)
    make(belief, Move("confirm", "food"))
    hear(belief, [UserAct("affirm")])
    assert belief.goals["food"] == {"greek": 1.0}


@pytest.mark.parametrize("prices", [("cheap", "moderate", "expensive"), ("$", "$$", "$$$"), (9, 12.5, 100)])
def test_cheaper_and_dearer_follow_any_way_of_writing_prices(prices):
    items = [Item(f"{n}", attributes={"Price": price}) for n, price in enumerate(prices)]
    for kind, matches in (("cheaper", 0b001), ("dearer", 0b100)):
        belief = belief_over(items)
        belief.offered = 1
        hear(belief, [UserAct(kind)])
        assert belief.matches() == matches


food = st.sampled_from(["thai", "greek", "indian"])
acts = st.builds(UserAct, st.sampled_from(["inform", "exclude"]), st.just("food"), food, st.floats(0, 1))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(acts, max_size=3), max_size=6), food)
def test_chances_stay_chances_and_a_clear_last_word_wins(restaurants, turns, last):
    belief = belief_over(restaurants)
    for turn in turns:
        hear(belief, turn)
        assert sum(chance for _, chance in belief.ranked("food")) <= 1 + 1e-9
    hear(belief, [UserAct("inform", "food", last)])
    assert belief.matches() == belief.domain.index["food"][last]
