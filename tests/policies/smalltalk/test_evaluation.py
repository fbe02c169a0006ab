import pytest

from betimes.policies.smalltalk.causal import CausalModel
from betimes.policies.smalltalk.dullness import is_dull, is_repeat
from betimes.policies.smalltalk.evaluation import MAX_TURNS, Judge, controls, measure, self_talk


def test_a_conversation_ends_at_the_first_dull_or_repeated_reply():
    def speak(histories):
        scripts = {
            "dull": ["Oh, I see."],
            "loop": ["red fox", "blue jay", "Red fox!"],
            "long": list("abcdefghjk"),
        }
        return [scripts[history[0]][len(history) - 1] for history in histories]

    conversations = self_talk(speak, ["dull", "loop", "long"])
    assert [len(turns) - 1 for turns in conversations] == [1, 3, MAX_TURNS]
    assert measure(conversations)["turns"] == pytest.approx((0 + 2 + MAX_TURNS) / 3)


def test_distinct_words_and_pairs_are_counted_a_word():
    figures = measure([["x", "cats like milk"], ["y", "Cats like fish!"], ["z", "I see."]])
    assert (figures["dull"], figures["distinct-1"], figures["distinct-2"]) == (1 / 3, 6 / 8, 4 / 8)


def test_dull_replies_are_told_from_lively_ones():
    assert all(map(is_dull, ["I don't know.", "Yes, I do. Thank you!", "Really?", "..."]))
    assert not any(map(is_dull, ["What do you think?", "I don't know any jazz."]))


def test_a_stutter_is_a_repeat():
    assert all(
        is_repeat(["Hello."], reply) for reply in ("I love game game.", "Near the bank near the bank.")
    )
    assert not is_repeat(["Hello."], "The cat chased the dog.")


@pytest.mark.slow
def test_the_judge_puts_real_replies_above_unrelated_ones_and_those_above_gibberish(from_hub):
    dialogs = [
        ("My dog ran away this morning.", "Have you looked for your dog in the park?"),
        ("I am learning to play the piano.", "How often do you practise the piano?"),
        ("We are flying to Rome tomorrow.", "I hope you have a good flight to Italy."),
        ("I have a terrible headache.", "You should take an aspirin and lie down."),
        ("My sister had a baby last night.", "Congratulations! Is it a boy or a girl?"),
        ("I burned the dinner again.", "Then let me do the cooking tonight."),
    ]
    judge = Judge(from_hub(CausalModel, "distilbert/distilgpt2"), [turn for d in dialogs for turn in d])
    real, unrelated, *gibberish = (judge.coherence(c, 0)["coherence"] for c in controls(dialogs, 0).values())
    assert real > unrelated > max(gibberish)
