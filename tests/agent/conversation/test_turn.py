import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.conversation.notes import Notes
from betimes.agent.conversation.turn import Policies, Turn
from betimes.plugins.contracts.dialog import Message
from betimes.plugins.contracts.events import Credit, Feedback, Knowledge
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog.manager.rules import RuleManager
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.questioner.greedy import InformationGain
from betimes.policies.dialog.reader import Reader

PLACES = [
    Item(id, id.title(), attributes={"cuisine": cuisine, "price": price, "address": f"1 {id.title()} Lane"})
    for id, cuisine, price in [
        ("salvia", "italian", "expensive"),
        ("ovens", "italian", "cheap"),
        ("lime", "thai", "moderate"),
        ("bowl", "thai", "cheap"),
        ("hinoki", "sushi", "expensive"),
    ]
]
METRES = {"salvia": 300, "ovens": 350, "lime": 200, "bowl": 120, "hinoki": 390}


class Talk:
    """Each turn starts from stored notes, as in the service."""

    def __init__(self, items=PLACES, manager=None, suggested=True):
        first = items[0].id if suggested else None
        self.items, self.events = items, []
        self.notes = Notes([item.id for item in items], decision="d1", suggested=first, open=suggested)
        self.policies = Policies(Reader(Ontology.of(items)), manager or RuleManager(), InformationGain(), 5)

    def say(self, *texts, **nlu):
        for text in texts:
            self.notes = Notes.from_record(json.loads(json.dumps(self.notes.record())))
            turn = Turn("u", self.notes, self.items, METRES, self.policies)
            reply = turn.respond(Message(text, **nlu))
            self.events += turn.events
        return reply

    @property
    def outcomes(self):
        return [(e.item or e.decision, e.outcome) for e in self.events if isinstance(e, Feedback | Credit)]

    @property
    def tastes(self):
        return [fact[1:] for event in self.events if isinstance(event, Knowledge) for fact in event.facts]


def test_cheaper_then_where_then_yes_credits_the_new_place():
    talk = Talk()
    assert talk.say("something cheaper").text == "How about Ovens (italian, cheap, 350 m away)?"
    assert talk.say("where is it?").text == "About Ovens. Address: 1 Ovens Lane. Distance: 350 m."
    assert talk.say("yes please")[2:] == ("ovens", "accepted", True)
    talk.say("yes", "thanks", "no")
    assert talk.outcomes == [("d1", "refused"), ("ovens", "accepted")]
    assert ("likes", "cheap") in talk.tastes


@pytest.mark.parametrize(
    ("texts", "outcomes"),
    [
        (["no thanks", "no"], [("d1", "refused")]),
        (["what's the address?", "sounds good"], [("d1", "accepted")]),
        (["ok, where is it?", "thanks"], []),
        (["yes, but cheaper"], [("d1", "refused")]),
        (
            ["something else", "something else", "no"],
            [("d1", "refused"), ("ovens", "refused"), ("lime", "refused")],
        ),
        (["thai", "expensive italian after all", "yes"], [("d1", "refused"), ("salvia", "accepted")]),
    ],
)
def test_what_is_settled(texts, outcomes):
    talk = Talk()
    talk.say(*texts)
    assert talk.outcomes == outcomes


def test_a_doubtful_intent_settles_nothing():
    talk = Talk()
    assert talk.say("mmh", intent="affirm", confidence=0.3).text == "Would you like Salvia?"
    assert talk.outcomes == []


def test_no_match_is_said_and_does_not_block_what_follows():
    talk = Talk()
    assert talk.say("korean food").text == "Nothing nearby fits: korean. Would you like Salvia?"
    assert talk.say("cheap").item == "ovens"
    assert talk.say("cheaper").text.startswith("I know of nothing cheaper")
    reply = talk.say("sushi")
    assert (reply.item, reply.text[:19]) == ("hinoki", "Nothing nearby fits")
    assert talk.say("something else").text.startswith("Nothing else nearby fits.")


def test_a_contradiction_is_put_to_the_user_and_its_buttons_work():
    talk = Talk()
    reply = talk.say("something cheap and expensive")
    assert (reply.text, talk.tastes) == ("Which would you like, cheap or expensive?", [])
    assert talk.say(reply.buttons[0].payload).item == "ovens"


def test_a_change_of_mind_wins():
    talk = Talk()
    assert talk.say("thai", "actually, not thai").item == "salvia"
    assert talk.say("thai after all").item == "lime"


def test_a_doubtful_value_is_confirmed():
    talk = Talk()
    assert talk.say("tie", entities=[("cuisine", "thai", 0.2)]).text == "Did you mean thai?"
    assert talk.tastes == []
    assert (talk.say("yes")[2:4], talk.tastes) == (("lime", None), [("likes", "thai")])


def test_a_value_that_is_put_to_the_user_can_be_denied_by_name():
    talk = Talk()
    talk.say("tie", entities=[("cuisine", "thai", 0.2)])
    assert (talk.say("no, not thai").item, talk.tastes) == ("salvia", [("dislikes", "thai")])


def test_a_question_outlasts_its_attribute():
    talk = Talk(manager=RuleManager(ask_above=1), suggested=False)
    question = talk.say("yes").text
    talk.items = [Item(item.id) for item in PLACES]
    talk.policies = talk.policies._replace(reader=Reader(Ontology.of(talk.items)))
    assert talk.say("asdf").text == question


def test_an_empty_entity_or_keyword_is_passed_over():
    talk = Talk([*PLACES[:1], Item("inn", keywords=("", "jazz"))])
    assert talk.say("hm", entities=[("cuisine", "", 1.0)]).text == "Would you like Salvia?"
    assert talk.say("something else").text == "How about inn (jazz)?"


def test_closer():
    talk = Talk()
    assert talk.say("anything closer?").item == "bowl"
    assert talk.say("closer").text.startswith("I know of nothing closer")


def test_nonsense_leads_back_to_the_suggestion():
    talk = Talk()
    reply = talk.say("colourless green ideas")
    assert (reply.text, reply.on_task, talk.events) == ("Would you like Salvia?", False, [])


def test_a_catalog_without_prices_says_so():
    assert (
        Talk([Item("a"), Item("b")]).say("cheaper").text == "I don't know the prices here. Would you like a?"
    )


@pytest.mark.parametrize("wanted", PLACES, ids=lambda item: item.id)
def test_help_me_choose_finds_each_place_and_passes_the_answers_on(wanted):
    talk, own = Talk(suggested=False), set(wanted.attributes.values())
    reply = talk.say("help me choose")
    while talk.notes.quiz:
        reply = talk.say("yep" if reply.text.rstrip("?").split()[-1] in own else "nah")
    assert reply.item == wanted.id
    assert 1 <= len(talk.tastes) <= 3
    assert all((word in own) == (relation == "likes") for relation, word in talk.tastes)


def test_a_stray_remark_is_no_answer():
    talk = Talk()
    talk.say("help me choose", "asdf", "the weather is great")
    assert ([words for _, words in talk.notes.quiz.replies], talk.tastes) == (["not sure"] * 2, [])
    talk.say("definitely not")
    assert [relation for relation, _ in talk.tastes] == ["dislikes"]


def test_a_wish_ends_the_questions():
    talk = Talk()
    assert talk.say("help me choose", "just give me sushi").item == "hinoki"
    assert talk.notes.quiz is None


def test_a_catalogs_value_never_starts_a_payload():
    items = [Item(f"{n}", attributes={"kind": kind}) for n, kind in enumerate(["/restart", "tapas"])]
    reply = Talk(items, RuleManager(ask_above=1), suggested=False).say("yes")
    assert [button.payload for button in reply.buttons] == [
        "I'd like /restart",
        "I'd like tapas",
        "no preference",
    ]


PHRASES = (
    "yes|no|thanks|cheaper|fancier|closer|thai|not thai|cheap and expensive|sushi or thai|something else"
)
PHRASES += "|where is it|help me choose|not sure|start over|any price|korean food|bye|I don't mind"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from(PHRASES.split("|")) | st.text(max_size=12), max_size=10),
    st.booleans(),
    st.sampled_from([RuleManager(), RuleManager(confirm_below=1.1, ask_above=0)]),
)
def test_any_conversation_gets_answers_and_credits_nothing_twice(texts, suggested, manager):
    talk = Talk(manager=manager, suggested=suggested)
    for text in texts:
        reply = talk.say(text)
        assert reply.text or not reply.on_task
    accepted = [item.replace("d1", "salvia") for item, outcome in talk.outcomes if outcome == "accepted"]
    assert len(accepted) == len(set(accepted))
    assert sum(isinstance(event, Feedback) for event in talk.events) <= 1
