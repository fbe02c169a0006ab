import random

import pytest

from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Answer, Query
from betimes.plugins.errors import InputError
from betimes.plugins.vowpal import vowpal

pytest.importorskip("vowpalwabbit")


def query(number, candidates, context=None, user="ann", silent=False):
    return Query(number, user, candidates, context or {}, 1.8e9 + number, silent)


def teach(learner, make_query, reward_of, rounds=300):
    rewards = []
    for number in range(rounds):
        asked = make_query(number)
        (choice,) = learner.decide([asked])
        rewards.append(reward_of(asked, choice.item) if choice.item else 0.0)
        learner.learn([Answer(number, rewards[-1], asked.at)] if choice.item else [])
    return sum(rewards[-100:]) / 100


def knowing(*ids, **settings):
    learner = vowpal(**settings)
    learner.put_items([Item(each) for each in ids])
    return learner


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_it_learns_from_unscaled_numbers_and_rewards(scale):
    rng = random.Random(0)
    late = teach(
        knowing("bus", "walk"),
        lambda number: query(number, ["bus", "walk"], {"metres": rng.uniform(0, 9000)}),
        lambda asked, item: scale * ((item == "bus") == (asked.context["metres"] > 4500)),
    )
    assert late / scale > 0.85


def test_it_learns_to_stay_silent():
    assert teach(knowing("ad"), lambda number: query(number, ["ad"], silent=True), lambda *_: -1.0) > -0.05


def test_text_that_looks_like_its_syntax_stays_text():
    ids = ["a |U b:1e9", "0:-9:1 |A\nshared", "shared"]
    context = {"|C x:nan": "y:inf |A"}
    late = teach(
        knowing(*ids), lambda n: query(n, ids, context, "| :"), lambda _, item: float(item == ids[1])
    )
    assert late > 0.9


def test_a_test_user_teaches_nothing_and_a_forgotten_one_leaves_no_name():
    learner = knowing("a", "b")
    learner.put_profile("ann", {}, test=True)
    teach(learner, lambda number: query(number, ["a", "b"]), lambda _, item: float(item == "a"), rounds=20)
    assert learner.assess([query(99, ["a", "b"], user="bob")])[0].means == [0, 0]
    learner.forget("ann")
    assert b"ann" not in learner.save()["vowpal"]


def test_bad_arguments_and_foreign_state_are_refused():
    with pytest.raises(InputError, match="--squarecbb"):
        vowpal(arguments="--squarecbb")
    state = knowing("a").save()
    for learner, broken in [
        (vowpal(arguments="--epsilon 0.1"), state),
        (vowpal(), {**state, "weights": state["weights"][:-3]}),
        (vowpal(), {}),
    ]:
        with pytest.raises(InputError):
            learner.load(broken)
