import gzip
import json
import os
from pathlib import Path

import pytest

from betimes.policies.smalltalk.restraint import asks_about_a_place, restrain


@pytest.mark.parametrize(
    "claim",
    [
        "It's open until nine.",
        "Yes.",
        "Okay, no problem.",
        "No, not on Sundays.",
        "The ramen is great.",
        "luigi's has a garden.",
        "I love their ramen.",
        "I love that luigi's has ramen.",
        "I love that luigi's bakes bread.",
        "I love Luigi's ramen.",
        "I hope you like our terrace.",
        "I'm sorry, we don't take dogs.",
        "I'm sorry, no dogs.",
        "I'm sorry, dogs aren't welcome.",
        "I'm glad you can bring dogs.",
        "You can bring dogs.",
        "Did you know luigi's bakes bread?",
        "Do you want a table for 2?",
        "Why don't you try the soup?",
        "Das Lokal hat einen Garten.",
        "I love https://example.com.",
    ],
)
def test_claims_are_dropped_and_the_rest_is_kept(claim):
    assert (
        restrain(f"That sounds fun! {claim} What music do you like?")
        == "That sounds fun! What music do you like?"
    )


@pytest.mark.parametrize(
    "reply",
    ["I'm sorry to hear that. How are you feeling?", "Oh, congratulations!", "I love jazz. Do you play?"],
)
def test_small_talk_passes_whole(reply):
    assert restrain(reply) == reply


def test_a_sentence_that_was_cut_off_is_dropped():
    assert restrain("I love jazz. What kind of music do you") == "I love jazz."


def test_questions_about_a_place_are_told_from_chat():
    assert all(
        map(
            asks_about_a_place,
            ["is it open late", "Do they allow dogs?", "How far is that?", "Hm, can I bring my dog"],
        )
    )
    assert not any(map(asks_about_a_place, ["How are you?", "I had a long day at the shop."]))


@pytest.mark.skipif("BETIMES_DATA" not in os.environ, reason="BETIMES_DATA is not set")
def test_no_fact_survives_from_what_real_restaurant_guides_said():
    data = Path(os.environ["BETIMES_DATA"])
    with gzip.open(data / "woz2/woz_test_en.json.gz") as file:
        turns = [turn["system_transcript"] for dialog in json.load(file) for turn in dialog["dialogue"]]
    places = json.loads((data / "camrest676/CamRest.json").read_text().split("\n", 5)[-1])
    facts = {place[key].lower() for place in places for key in ("name", "address", "phone") if key in place}

    def telling(texts):
        return [text for text in texts if any(fact in text.lower() for fact in facts)]

    assert len(telling(turns)) > 500
    assert telling(map(restrain, turns)) == []
