import pytest

from betimes.policies.smalltalk.causal import CausalModel
from betimes.policies.smalltalk.dullness import is_dull, is_repeat
from betimes.policies.smalltalk.evaluation import MAX_TURNS, Judge, controls, measure, real_words, self_talk
from betimes.policies.smalltalk.lstm import LstmBackbone

REAL = {"cats", "like", "milk", "fish", "i", "see"}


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
    assert measure(conversations, set())["turns"] == pytest.approx((0 + 2 + MAX_TURNS) / 3)


def test_distinct_words_and_pairs_are_counted_a_word():
    figures = measure([["x", "cats like milk"], ["y", "Cats like fish!"], ["z", "I see."]], REAL)
    assert (figures["dull"], figures["distinct-1"], figures["distinct-2"]) == (1 / 3, 6 / 8, 4 / 8)


def test_invented_words_are_reported_and_earn_no_variety():
    figures = measure(
        [["x", "Cats like milkates.", "I see."], ["y", "Catlings like fish.", "I fishify."]], REAL
    )
    assert (figures["invented"], figures["distinct-1"], figures["distinct-2"]) == (3 / 4, 3 / 6, 2 / 6)


def test_dull_replies_are_told_from_lively_ones():
    assert all(map(is_dull, ["I don't know.", "Yes, I do. Thank you!", "Really?", "..."]))
    assert not any(map(is_dull, ["What do you think?", "I don't know any jazz."]))


def test_a_stutter_is_a_repeat():
    assert all(
        is_repeat(["Hello."], reply) for reply in ("I love game game.", "Near the bank near the bank.")
    )
    assert not is_repeat(["Hello."], "The cat chased the dog.")


@pytest.fixture(scope="module")
def language_model(from_hub):
    return from_hub(CausalModel, "distilbert/distilgpt2")


@pytest.mark.slow
def test_real_words_come_from_the_held_out_turns_the_training_dialogs_and_the_judge(language_model, folder):
    backbone = LstmBackbone.load(folder / "supervised.npz")
    backbone.lexicon.learn(["Jazzier."])
    real = real_words(["Try the gnocchi."], language_model, [backbone])
    assert {"gnocchi", "jazzier", "harbour"} <= real
    assert real.isdisjoint({"trainates", "saladed", "ates"})


@pytest.mark.slow
def test_the_judge_puts_real_replies_above_unrelated_ones_and_those_above_gibberish(language_model):
    dialogs = [
        ("My dog ran away this morning.", "Have you looked for your dog in the park?"),
        ("I am learning to play the piano.", "How often do you practise the piano?"),
        ("We are flying to Rome tomorrow.", "I hope you have a good flight to Italy."),
        ("I have a terrible headache.", "You should take an aspirin and lie down."),
        ("My sister had a baby last night.", "Congratulations! Is it a boy or a girl?"),
        ("I burned the dinner again.", "Then let me do the cooking tonight."),
    ]
    judge = Judge(language_model, [turn for d in dialogs for turn in d])
    real, unrelated, *gibberish = (judge.coherence(c, 0)["coherence"] for c in controls(dialogs, 0).values())
    assert real > unrelated > max(gibberish)
