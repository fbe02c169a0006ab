"""Refits, test users, erasure, parking and sharing."""

import pickle

import numpy as np
import pytest

from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.plugins.posteriors.hierarchical.posterior import Hierarchical
from betimes.policies.engagement import learning


def teach(trial, answers, users=("ann", "bob")):
    """The first user likes jazz, and any other tea."""
    for turn in range(answers):
        user, item = users[turn % len(users)], trial.rng.choice(trial.ids)
        liked = item.startswith("jazz" if user == users[0] else "tea")
        trial.tell(user, item, liked + trial.rng.normal(0, 0.1))


def test_a_refit_runs_on_a_copy_and_takes_in_what_came_meanwhile(new_trial):
    trial = new_trial(background=True)
    teach(trial, 100)
    job = pickle.loads(pickle.dumps(trial.bandit.take_refit()))
    assert trial.bandit.take_refit() is None
    teach(trial, 40, ["cy"])
    trial.bandit.put_items([Item("late", keywords=("jazz",))])
    trial.bandit.forget("bob")
    assert trial.bandit.finish_refit(job())
    assert trial.bandit.decide([trial.query()])[0].version == 1
    assert trial.weigh("cy", ["late"]).means[0] > 0.7
    assert trial.weigh("bob").means == pytest.approx(trial.weigh("stranger").means, abs=1e-3)


def test_a_refit_that_predicts_worse_is_discarded(new_trial):
    trial = new_trial(background=True)
    teach(trial, 400)
    job = trial.bandit.take_refit()
    assert job() is not None
    job.log.rewards[:360] *= -1
    before = trial.weigh("ann").means
    assert not trial.bandit.finish_refit(job())
    assert trial.weigh("ann").means == pytest.approx(before, abs=1e-3)


def test_a_refit_that_fails_is_logged_and_learning_goes_on(trial, monkeypatch, caplog):
    monkeypatch.setattr(Hierarchical, "fit", lambda *_: 1 / 0)
    teach(trial, 60)
    assert "A refit failed" in caplog.text
    assert [trial.best("ann"), trial.best("bob")] == ["jazz", "tea"]


def test_a_test_user_teaches_only_their_own_head(new_trial):
    trials = with_tester, _ = new_trial(), new_trial()
    with_tester.bandit.put_profile("tester", {}, test=True)
    for trial in trials:
        for _ in range(30):
            trial.tell("tester", "park0", 1) if trial is with_tester else trial.query()
        teach(trial, 80)
    assert np.array_equal(*(trial.weigh("stranger").means for trial in trials))
    assert with_tester.best("tester") == "park"


def test_a_forgotten_user_leaves_no_name_and_no_taste_to_whoever_takes_their_place(trial):
    trial.bandit.put_profile("ann", {"diet": "kosher"})
    trial.bandit.notice("ann", {"clinic": "north"}, 1.8e9)
    teach(trial, 60)
    assert b"clinic" in b"".join(trial.bandit.save().values())
    trial.bandit.forget("ann")
    saved = b"".join(trial.bandit.save().values())
    assert b'"ann"' not in saved and b"clinic" not in saved
    trial.bandit.put_profile("heir", {})
    assert trial.weigh("heir").means == pytest.approx(trial.weigh("stranger").means, abs=1e-3)


def test_an_item_is_erased_with_its_present_owner_alone(trial):
    trial.bandit.put_items([Item("note", keywords=("dentist",), user="ann"), Item("gift", user="ann")])
    trial.bandit.put_items([Item("gift"), Item("tea0", keywords=("secret",), user="ann")])
    trial.bandit.forget("ann")
    assert trial.bandit.decide([trial.query("bob", ["gift"])])[0].item == "gift"
    assert not any(word in trial.bandit.save()["items"] for word in (b"dentist", b"secret"))


def test_a_parked_user_leaves_memory_and_comes_back_with_their_taste(trial, monkeypatch):
    monkeypatch.setattr(learning, "WINDOW", 50)
    teach(trial, 60)
    parked = trial.bandit.park("bob")
    teach(trial, 200, ["ann"])
    assert "bob" not in trial.bandit.people.rows and trial.best("bob") == "jazz"
    trial.bandit.resume("bob", parked)
    assert trial.best("bob") == "tea"


def test_a_shared_model_names_no_user_and_leaves_the_adopters_own(trial, new_trial):
    teach(trial, 200, [f"u{n}" for n in range(40)])
    shard = new_trial(background=True)
    for _ in range(20):
        shard.tell("local", "park0", 1)
        shard.tell("local", "tea0", 0)
    shard.bandit.adopt(trial.bandit.share())
    assert [shard.best("u0"), shard.best("local")] == ["tea", "park"]


def test_other_settings_and_damage_are_refused_with_the_state_untouched(trial, new_trial):
    teach(trial, 20)
    saved = trial.bandit.save()
    with pytest.raises(InputError, match="camn"):
        new_trial(model="linear").bandit.load(saved)
    with pytest.raises(InputError, match="damaged"):
        trial.bandit.load({**saved, "log": saved["log"][:100]})
    assert trial.bandit.save()["people"] == saved["people"]


@pytest.mark.parametrize(
    "settings",
    [{"explorer": {"name": "thompson", "width": 0}}, {"explorer": {"name": "epsilon", "epsilon": 0}}],
)
def test_settings_that_would_stop_exploration_are_refused(new_trial, settings):
    with pytest.raises(InputError, match="greater than 0"):
        new_trial(**settings)


@pytest.mark.parametrize("rewards", [[0.0], [1e300, -1e300, 3.0], [5e-324, 0.0, 1.0, 2.0]])
def test_odd_rewards_and_contexts_leave_the_figures_finite(trial, rewards):
    for turn in range(60):
        trial.tell("u", trial.ids[turn % 8], rewards[turn % len(rewards)], {"size": (-1e30) ** (turn % 3)})
    assert sum(trial.weigh(silent=True).probabilities) + trial.weigh(silent=True).silence == pytest.approx(1)
