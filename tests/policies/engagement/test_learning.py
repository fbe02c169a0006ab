"""What the default learner must pick up."""

from collections import Counter, deque

import numpy as np
import pytest

from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Answer, Fact

WORDS = ["jazz", "ramen", "park", "tea"]


def likes(word):
    return lambda item: item.startswith(word)


@pytest.mark.parametrize(("low", "span"), [(0, 1), (-1e9, 1e6), (5e-9, 1e-9)])
def test_the_best_item_flips_with_the_context_on_any_scale(trial, low, span):
    for turn in range(200):
        weather, word = [("rain", "tea"), ("sun", "park")][turn % 2]
        noise = trial.rng.normal(0, 0.1)
        trial.play(
            lambda item, w=word, e=noise: low + span * (likes(w)(item) + e), context={"weather": weather}
        )
    assert [trial.best(context={"weather": weather}) for weather in ("rain", "sun")] == ["tea", "park"]


def test_an_answer_counts_at_once_and_doubt_narrows(new_trial):
    trial = new_trial(background=True)
    before = trial.weigh()
    trial.tell("u", "ramen0", 1)
    after = trial.weigh()
    assert (
        trial.best() == "ramen" and after.means[1] > before.means[1] and after.spreads[1] < before.spreads[1]
    )


def test_newcomers_start_from_others_like_them_and_new_items_from_their_words(trial):
    for n in range(120):
        trial.bandit.put_profile(f"u{n}", {"age": ["young", "old"][n % 2]})
        for _ in range(4):
            trial.play(likes(["jazz", "tea"][n % 2]), f"u{n}")
    for age, word in (("young", "jazz"), ("old", "tea")):
        trial.bandit.put_profile(age, {"age": age})
        assert trial.best(age) == word
    trial.bandit.put_items([Item("new", keywords=("tea",)), Item("other", keywords=("park",))])
    assert trial.weigh("old", ["other", "new"]).probabilities[1] > 0.9


@pytest.mark.parametrize(("model", "remembers"), [("camn", True), ("csmn", True), ("fcnn", False)])
def test_memory_learns_an_order_of_visits(new_trial, model, remembers):
    trial, due, earned = new_trial(model=model), Counter(), []
    for user in trial.rng.integers(10, size=600):
        earned.append(trial.play(likes(WORDS[due[user] % 4]), f"u{user}"))
        due[user] += int(earned[-1])
    assert (np.mean(earned[-200:]) > 0.9) == remembers


@pytest.mark.slow
def test_memory_that_was_dropped_comes_back_when_it_begins_to_matter(trial):
    due, earned = Counter(), []
    for user in trial.rng.integers(100, size=4500):
        trial.play(lambda item: trial.rng.random() < 0.5, f"early{user}")
    assert not trial.bandit.trainer.posterior.recalling
    for user in trial.rng.integers(100, size=7500):
        earned.append(trial.play(likes(WORDS[due[user] % 4]), f"u{user}"))
        due[user] += int(earned[-1])
    assert np.mean(earned[-200:]) > 0.9


def test_one_refusal_does_not_rule_out_that_others_accept(trial):
    trial.tell("first", "jazz0", -0.3)
    reasons = trial.weigh("second", ["tea0"])
    assert reasons.means[0] + 1.645 * reasons.spreads[0] > 1


def test_a_context_event_is_remembered_and_named_as_a_reason(trial):
    for n in range(300):
        event, word = [("ran", "ramen"), ("slept", "park")][n % 2]
        trial.bandit.notice(f"u{n}", {"just": event}, trial.query().at)
        trial.play(likes(word), f"u{n}")
    for event, word in (("ran", "ramen"), ("slept", "park")):
        trial.bandit.notice(event, {"just": event}, trial.query().at)
        assert trial.best(event) == word
        reason = trial.weigh(event, [f"{word}0"]).memories[0]
        assert (reason.kind, reason.about) == ("context", f"just={event}") and reason.weight > 0


def test_a_stated_taste_reaches_items_through_a_hierarchy(trial):
    trial.bandit.put_facts([Fact("ramen", "is a", "japanese"), Fact("fan", "likes", "japanese")])
    trial.bandit.put_profile("fan", {})
    assert trial.best("fan") == "ramen"
    assert trial.bandit.tastes("fan")[0].label == "japanese"


def test_a_change_of_taste_is_followed(trial):
    def rating(word):
        return lambda item: likes(word)(item) + trial.rng.normal(0, 0.2)

    for turn in range(900):
        trial.play(rating(WORDS[turn % 4]), f"u{turn % 4}")
    earned = [trial.play(rating("park"), "u0") for _ in range(40)]
    assert np.mean(earned[-15:]) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_bad_start_does_not_silence_it_for_good(new_trial, seed):
    trial = new_trial(seed)
    early = [trial.play(lambda _: -1, silent=True) for _ in range(100)]
    assert np.count_nonzero(early[50:]) < 10, "it should have stopped nagging"
    later = [trial.play(lambda item: 1 if likes("tea")(item) else -1, silent=True) for _ in range(1500)]
    assert np.mean(later[-100:]) > 0.8


@pytest.mark.parametrize("losses", [[-0.3, -0.3, -0.1, -0.3], [-0.3, -0.31, -0.29, -0.32], [-1, 0] * 10])
def test_a_start_of_nothing_but_losses_does_not_silence_it_for_good(trial, losses):
    for number, reward in enumerate(losses):
        trial.tell(f"first{number}", "jazz0", reward)
    earned = [trial.play(lambda _: 1, f"u{n % 20}", silent=True) for n in range(150)]
    assert np.mean(earned[-50:]) > 0.9


def test_a_few_unlucky_answers_do_not_keep_it_from_speaking_to_a_crowd(trial):
    def context():
        return {f"key{key}": f"word{word}" for key, word in enumerate(trial.rng.integers(3, size=20))}

    for number, reward in enumerate([-1, -1, -1, 1, -1, -1, -1, -1]):
        trial.tell(f"first{number}", "jazz0", reward, context())
    earned = [trial.play(lambda _: 1, f"u{n}", ["jazz0"], context(), silent=True) for n in range(150)]
    assert np.mean(earned[-50:]) > 0.9


def test_answers_may_be_hundreds_of_decisions_late_or_never_come(trial):
    waiting, hits = deque(), []
    for turn in range(1500):
        query = trial.query(f"u{turn % 4}")
        hits.append(likes(WORDS[turn % 4])(trial.bandit.decide([query])[0].item))
        waiting.append(Answer(query.number, 1.0 * hits[-1], query.at))
        if len(waiting) > 300 and (answer := waiting.popleft()) and trial.rng.random() < 0.5:
            trial.bandit.learn([answer])
    assert np.mean(hits[-200:]) > 0.9


@pytest.mark.slow
def test_the_network_learns_what_no_sum_of_effects_can(trial):
    earned = []
    for a, b in trial.rng.integers(2, size=(3000, 2)).tolist():
        context = {"a": bool(a), "b": bool(b)}
        earned.append(trial.play(likes(WORDS[a ^ b]), f"u{len(earned)}", trial.ids[:2], context))
    assert np.mean(earned[-300:]) > 0.9


@pytest.mark.parametrize("ratings", [True, False])
def test_90_percent_intervals_cover_about_90_percent(trial, ratings):
    rng, users = trial.rng, [f"u{n}" for n in range(150)]
    scores = np.tile(rng.normal(0, 1, (len(users), 4)), 2) + rng.normal(0, 0.3, (len(users), 8))
    truth = scores if ratings else 1 / (1 + np.exp(-scores))
    for user, item in rng.integers([len(users), 8], size=(3000, 2)):
        mean = truth[user, item]
        trial.tell(users[user], trial.ids[item], mean + rng.normal() if ratings else rng.random() < mean)
    means, spreads = np.array([(r.means, r.spreads) for r in map(trial.weigh, users)]).transpose(1, 0, 2)
    assert np.mean(np.abs(truth - means) < 1.645 * spreads) == pytest.approx(0.9, abs=0.05)


def test_logged_probabilities_match_frequencies(new_trial):
    trial = new_trial(explorer={"name": "thompson", "width": 1}, background=True)
    trial.tell("someone", "jazz0", 1)
    queries = [trial.query(f"u{n}", silent=True)._replace(at=1.8e9) for n in range(4000)]
    choices = trial.bandit.decide(queries)
    seen = Counter(choice.item for choice in choices)
    logged = {choice.item: choice.probability for choice in choices}
    assert len(seen) >= 8
    assert {item: count / 4000 for item, count in seen.items()} == pytest.approx(logged, abs=0.03)
