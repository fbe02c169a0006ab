import pytest

from betimes.plugins.contracts.dialog import ANY, Message
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog import woz
from betimes.policies.dialog.english import verdict
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.reader import Reader


@pytest.fixture(scope="module")
def reader(restaurants):
    return Reader(Ontology.of(restaurants))


def read(reader, message, asked=()):
    return {" ".join(filter(None, act[:3])) for act in reader.read(message, asked)}


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        ("Cheap THAI food downtown", {"inform price cheap", "inform food thai", "inform area centre"}),
        ("moderately priced sea food", {"inform price moderate", "inform food seafood"}),
        ("modern european please", {"inform food modern european"}),
        ("itallian", {"inform food italian"}),
        ("I don\u2019t want thai or greek", {"exclude food thai", "exclude food greek"}),
        ("no, thai", {"deny", "inform food thai"}),
        ("something less expensive", {"cheaper"}),
        ("any part of town", {f"inform area {ANY}"}),
        ("price doesn't matter", {f"inform price {ANY}"}),
        ("with outdoor seating", {"inform outdoor_seating yes"}),
        ("a good jazz place", {"inform keyword jazz"}),
        ("korean food", {"inform keyword korean"}),
        ("Is it expensive?", {"request price"}),
        ("what's the address and phone number", {"request address", "request phone"}),
        ("I don't know what I want", {"unsure"}),
        ("sounds good, thanks", {"affirm", "bye"}),
        ("I don't like it", {"alternative"}),
        ("price?", {"request price"}),
        ("no thanks", {"deny", "bye"}),
        ("the weather is great", set()),
        ("no one likes Mondays", set()),
        ("I don't know why the sky is blue", set()),
        ("where is my cat", set()),
    ],
)
def test_plain_text(reader, text, acts):
    assert read(reader, Message(text)) == acts


def test_indifference_goes_to_the_slot_that_was_asked_about(reader):
    assert read(reader, Message("I don't mind"), ["area"]) == {f"inform area {ANY}"}
    assert read(reader, Message("I don't mind")) == set()


def test_an_nlu_supplies_what_the_text_does_not_and_its_confidence_counts(reader):
    message = Message(
        "pad kee mao, north", "betimes_cheaper", [("cuisine", "Thai", 0.7), ("area", "north", 0.4)], 0.9
    )
    assert {act[:3]: act.confidence for act in reader.read(message)} == {
        ("cheaper", "", ""): 0.9,
        ("inform", "food", "thai"): 0.7,
        ("inform", "area", "north"): 0.4,
    }


def test_an_entity_does_not_undo_a_negation(reader):
    assert read(reader, Message("not thai", entities=[("food", "thai", 1.0)])) == {"exclude food thai"}


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Yep!", "yes"),
        ("no doubt", "yes"),
        ("of course not", "no"),
        ("no idea", "unknown"),
        ("zzz", "unknown"),
    ],
)
def test_verdicts(text, meant):
    assert verdict(text) == meant


def test_details_and_numbers_are_told_but_never_asked_about():
    items = [
        Item(f"{n}", attributes={"cuisine": f"thai;kind {n}", "phone": f"x{n}", "stars": n}) for n in range(3)
    ]
    ontology = Ontology.of(items)
    assert (ontology.slots, ontology.fields) == (("cuisine",), ("cuisine", "phone", "stars"))
    assert ontology.domain(items).index["cuisine"]["thai"] == 0b111


def test_joint_goal_accuracy_on_the_validation_split(public_data):
    right = [turn.found == turn.labelled for turn in woz.track(public_data / "woz2", "validate")]
    assert sum(right) / len(right) >= 0.88
